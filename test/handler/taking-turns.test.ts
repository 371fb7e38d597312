import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { inWaves } from '../../shared/handler/reads/taking-turns.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

it('passes a full wave on at once, and the rest after a moment, in order', async () => {
  const wave = inWaves();
  const passed = [];
  const values = Array.from({ length: 18 }, (_, index) => index);
  for (const value of values) wave(value).then((each) => passed.push(each));

  await vi.advanceTimersByTimeAsync(0);
  expect(passed).toEqual(values.slice(0, 16));
  await vi.advanceTimersByTimeAsync(20);
  expect([passed, vi.getTimerCount()]).toEqual([values, 0]);
});
