import { expect, it } from 'vitest';
import { MemberSlots, Slots } from '../../shared/handler/run-slots.ts';

it("counts what waits for a slot, and for its member's share of them", async () => {
  const all = new Slots(6, 0);
  const members = new MemberSlots({ concurrency: 5, maxConcurrency: 20 });
  const { promise, resolve } = Promise.withResolvers();
  const running = [...'aaaaaaabb'].map((member) => members.run(member, all, () => promise));
  expect(all.waiting).toBe(3);

  resolve();
  await Promise.all(running);
  expect(all.waiting).toBe(0);
});

it('lets fresh work go ahead of background work, four times in five', async () => {
  const slots = new Slots(1, 0);
  const order = [];
  const add = (mark) => slots.run(async () => order.push(mark), mark === 'b');
  await Promise.all([...'bbbbbfffffffff'].map(add));

  expect(order.join('')).toBe('bffffbffffbfbb');
});

it.for([undefined, 'member'])(
  'passes a slot on once, when its work leaves it (%s)',
  async (member) => {
    const all = new Slots(1, 0);
    const members = new MemberSlots({ concurrency: 5, maxConcurrency: 5 });
    const started = [];
    const work = Array.from({ length: 7 }, () =>
      members.run(member, all, (leave) => new Promise((end) => started.push({ leave, end }))),
    );

    for (let count = 1; count <= work.length; count++) {
      await new Promise(setImmediate);
      expect(started).toHaveLength(count);
      started.at(-1).leave();
      if (count === 3) for (const { end } of started) end();
    }
    for (const { end } of started) end();
    await Promise.all(work);
    expect(all.waiting).toBe(0);
  },
);
