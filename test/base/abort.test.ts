import { getEventListeners } from 'node:events';
import { expect, it } from 'vitest';
import { onAbort } from '../../shared/base/abort.ts';

it('tells each callback that is still on, and leaves no listener once all are off', () => {
  const controller = new AbortController();
  const told = [];
  const [first, ...others] = ['a', 'b', 'c'].map((name) =>
    onAbort(controller.signal, () => told.push(name)),
  );
  first();
  controller.abort();
  expect(told).toEqual(['b', 'c']);

  for (const takeOff of others) takeOff();
  expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
});
