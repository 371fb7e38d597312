import { expect, it } from 'vitest';
import { followUpOf } from '../../shared/handler/wake-up.ts';
import { ConfigMap } from '../../shared/index.ts';
import { recordingSchema } from '../../shared/run/recording/recording.ts';
import { checkReplay } from '../../shared/testing/replay-recording.ts';
import { inDefault, Widget, widgetOperator } from '../support/widget.ts';
import { copying, handlerOn } from './live-rig.ts';

const KEY = inDefault('w');
const isChildRead = ({ method, path }) => method === 'GET' && path.includes('/configmaps/');

export function readAheadCases(world) {
  const admin = () => world.cluster.kube;

  /** The Widget has had one run, and has a new size. `before` precedes the next run's `own`. */
  async function afterOneRun({ before, answer, reconcile = copying.reconcile } = {}) {
    let isFirst = true;
    const definition = {
      ...copying,
      async reconcile(object, ctx) {
        if (!isFirst && (await before?.(ctx, rig)) === 'return') return;
        await reconcile(object, ctx);
      },
    };
    const rig = await handlerOn(world, ['w'], {
      definition,
      answer: (request) => (isFirst ? undefined : answer?.(request)),
    });
    const run = async () => {
      rig.sent.length = 0;
      const wake = followUpOf({ key: KEY, cause: { reason: 'wake' } }, rig.clock.now());
      await rig.backend.queues.send('widget', [wake]);
      await rig.deliver();
    };
    await run();
    isFirst = false;
    await admin().patch(Widget, KEY, { spec: { size: 2 } });
    const record = async () => (await Array.fromAsync(rig.backend.runRecords.list('widget')))[0];
    return { ...rig, run, record };
  }

  it('asks for a child before the object has come, and the run replays', async () => {
    const asked = Promise.withResolvers();
    const answer = (request) => (isChildRead(request) ? asked.resolve() : asked.promise);
    const { backend, runs, run, gets } = await afterOneRun({ answer });
    await run();

    expect(gets()).toEqual(['widgets/w', 'configmaps/w']);
    expect((await admin().get(ConfigMap, KEY)).data).toEqual({ size: '2' });
    const { recording } = await backend.history.run(runs[1].id);
    await checkReplay(recordingSchema.parse(JSON.parse(recording)), widgetOperator(copying));
  });

  const scribble = (kube) => kube.patch(ConfigMap, KEY, { data: { size: 'other' } });
  it.for([
    ['the run has written it', (ctx) => scribble(ctx.kube)],
    ['an effect may have', (ctx) => ctx.effect('scribble', null, () => scribble(admin()))],
    ['the run was slow', (_, { clock }) => scribble(admin()).then(() => clock.advance(1_001))],
  ])('reads a child again if %s', async ([, before]) => {
    const reconcile = (_, ctx) => ctx.own(ConfigMap, { metadata: KEY, data: { size: '1' } });
    const { run, gets } = await afterOneRun({
      before,
      reconcile: async (...args) => void (await reconcile(...args)),
    });
    await run();

    expect(gets()).toEqual(['widgets/w', 'configmaps/w', 'configmaps/w']);
    expect((await admin().get(ConfigMap, KEY)).data).toEqual({ size: '1' });
  });

  it.for([
    ['is refused', () => ({ status: 500, body: {} })],
    ['gets no answer', () => Promise.reject(new Error('reset'))],
  ])('asks again if the early read %s', async ([, fail]) => {
    let failures = 0;
    const answer = (request) => (isChildRead(request) && failures++ === 0 ? fail() : undefined);
    const { runs, run } = await afterOneRun({ answer });
    await run();

    expect([failures, runs[1].outcome]).toEqual([2, 'done']);
  });

  it('keeps the lease until an unused read has ended, and does not repeat that read', async () => {
    const held = Promise.withResolvers();
    const answer = (request) => (isChildRead(request) ? held.promise : undefined);
    const { runs, run, record, gets } = await afterOneRun({ answer, before: () => 'return' });
    const running = run();
    await expect.poll(() => runs.length).toBe(2);
    expect((await record()).lease).toBeDefined();

    held.resolve();
    await running;
    await run();
    expect(gets()).toEqual(['widgets/w']);
  });

  it('notes only as many children as fit a small record', async () => {
    const names = Array.from({ length: 20 }, (_, index) => `child-${index + 10}`);
    const reconcile = async (_, ctx) => {
      for (const name of names) await ctx.own(ConfigMap, { metadata: { name } });
    };
    const { run, record, gets } = await afterOneRun({ reconcile });
    await run();

    expect((await record()).children).toEqual(
      names.slice(0, 10).map((name) => `configmaps ${name}`),
    );
    expect(gets()).toEqual(['widgets/w', ...names.map((name) => `configmaps/${name}`)]);
  });
}
