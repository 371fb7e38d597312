import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { linesOf } from '../../shared/bridge/watch-stream.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** How long the reader rested before each of 100 chunks, which the server sends so far apart. */
async function restsBetween(chunk: string, gapMs: number) {
  const rests = [];
  async function* body() {
    while (rests.length < 100) {
      vi.setSystemTime(Date.now() + gapMs);
      const sentAt = Date.now();
      yield Buffer.from(chunk);
      rests.push(Date.now() - sentAt);
    }
  }
  const reading = Array.fromAsync(linesOf(body(), 100_000, () => {}, Date));
  await vi.advanceTimersByTimeAsync(10_000);
  expect(await reading).toHaveLength(100);
  return rests;
}

it('lets the lines of a busy watch gather between two reads', async () => {
  expect(await restsBetween('{}\n', 5)).toContain(25);
});

it.for([
  ['a watch with a few changes a second', '{}\n', 50],
  ['one with a backlog', `${' '.repeat(20_000)}{}\n`, 5],
])('does not hold up %s', async ([, chunk, gapMs]) => {
  expect(Math.max(...(await restsBetween(chunk, gapMs)))).toBe(0);
});
