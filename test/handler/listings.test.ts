import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Listings } from '../../shared/handler/reads/listings.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Reads of children in a mass wake, from a server that gives every list the same answer. */
function reading(response) {
  const listings = new Listings({ now: () => Date.now() });
  const world = { kube: vi.fn(async () => response) };
  const read = (name = 'a') => {
    const get = {
      type: 'kube',
      cluster: 'default',
      verb: 'get',
      subject: { group: '', kind: 'Node', name, secretPaths: [] },
      request: { method: 'GET', path: `/api/v1/nodes/${name}` },
      listable: { labelSelector: 'ours', isOftenAbsent: true },
    };
    return listings.answer(get, { world, notBefore: 0, startedAt: Date.now(), others: 100 });
  };
  return { read, lists: world.kube };
}

it('leaves a list that has failed alone for a minute, though runs come with gaps', async () => {
  const { read, lists } = reading({ status: 403, body: {} });
  for (const [gapMs, count] of [
    [0, 1],
    [10_000, 1],
    [60_000, 2],
  ]) {
    vi.advanceTimersByTime(gapMs);
    await read();
    expect(lists).toHaveBeenCalledTimes(count);
  }
});

it('lists again where the last lists have shown many children to be absent', async () => {
  const { read } = reading({ status: 200, body: { metadata: {}, items: [] } });
  for (let index = 0; index < 20; index++) await read(`n${index}`);
  vi.setSystemTime(Date.now() + 3_001);

  expect(await read()).toMatchObject({ status: 404, listedAt: Date.now() });
});
