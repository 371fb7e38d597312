import { expect, it } from 'vitest';
import { Changes } from '../../shared/bridge/changes.ts';
import { watchPlanOf } from '../../shared/config/triggers.ts';
import { Trail } from '../../shared/handler/reads/trail.ts';
import { followUpOf } from '../../shared/handler/wake-up.ts';
import { ConfigMap, defineResource, mapped } from '../../shared/index.ts';
import { recordingSchema } from '../../shared/run/recording/recording.ts';
import { checkReplay } from '../../shared/testing/replay-recording.ts';
import { inDefault, Widget, widget, widgetOperator } from '../support/widget.ts';
import { copying, handlerOn } from './live-rig.ts';

const KEY = inDefault('w');
const PATHS = {
  Widget: '/apis/test.kubewake.dev/v1/namespaces/default/widgets',
  ConfigMap: '/api/v1/namespaces/default/configmaps',
};
const BOTH = ['widgets/w', 'configmaps/w'];

export function hotObjectCases(world) {
  const admin = () => world.cluster.kube;
  const stored = async (kind, name = 'w') => {
    const request = { method: 'GET', path: `${PATHS[kind]}/${name}` };
    return (await world.cluster.controlPlane.connection.request(request)).body;
  };
  const childData = async () => (await stored('ConfigMap')).data;

  /** The Widget has had two runs, and the second changed its child. A test says what the watch shows. */
  async function afterTwoRuns(definition = copying, answer?) {
    const rig = await handlerOn(world, ['w'], { definition, answer });
    const { reconciler, backend, clock, hotObjects } = rig;
    const { watches } = watchPlanOf([reconciler], 'test');
    const events = [];
    const publisher = { push: (event) => events.push(event) };
    const changes = new Changes(watches[0], 'test.kubewake.dev/v1', new Map(), {
      publisher,
      clock,
    });

    const show = async (object) => {
      const times = object.metadata.managedFields.map(({ time }) => Date.parse(time));
      clock.advance(Math.max(0, ...times.map((time) => time - clock.now())));
      const watch = watches.find(({ kind }) => kind === object.kind);
      hotObjects.see(watch, object, JSON.stringify(object).length);
      if (object.kind === 'Widget') changes.see(object, 'changed');
      await backend.bus.publish(events.splice(0));
    };
    const edit = async (spec) => {
      await admin().patch(Widget, KEY, { spec });
      return stored('Widget');
    };
    const wake = (key = KEY) =>
      backend.queues.send('widget', [followUpOf({ key, cause: { reason: 'wake' } }, clock.now())]);
    /** Returns the reads. */
    const run = async (limit?) => {
      rig.sent.length = 0;
      await rig.deliver(limit);
      return rig.gets();
    };
    const change = async (spec) => {
      await show(await edit(spec));
      return run();
    };

    await show(await stored('Widget'));
    await run();
    await change({ size: 2 });
    return { ...rig, show, edit, wake, run, change };
  }

  it('reads nothing, and the run replays', async () => {
    const { change, backend, runs } = await afterTwoRuns();

    expect(await change({ size: 3 })).toEqual([]);
    expect(await change({ size: 4 })).toEqual([]);

    expect(await childData()).toEqual({ size: '4' });
    expect((await stored('Widget')).status).toEqual({ size: 4 });
    const { recording } = await backend.history.run(runs.at(-1).id);
    expect(recording.match(/"remembered":true/g)).toHaveLength(2);
    await checkReplay(recordingSchema.parse(JSON.parse(recording)), widgetOperator(copying));
  });

  it.for([
    ['the watch lags', ({ clock }) => clock.advance(2_001)],
    [
      'the watch has a later state',
      async ({ show }) => {
        await admin().patch(Widget, KEY, { metadata: { annotations: { later: 'yes' } } });
        await show(await stored('Widget'));
      },
    ],
    ['the run is for another wake-up too', ({ wake }) => wake()],
  ])('reads the object if %s', async ([, meanwhile]) => {
    const rig = await afterTwoRuns();
    await rig.show(await rig.edit({ size: 3 }));
    await meanwhile(rig);

    expect(await rig.run()).toEqual(BOTH);
  });

  it('does not go back behind what a run has read', async () => {
    const { edit, show, wake, run } = await afterTwoRuns();
    const outdated = await edit({ size: 3 });
    await edit({ size: 4 });
    await wake();
    await run();
    await show(outdated);

    expect(await run()).toEqual(BOTH);
    expect(await childData()).toEqual({ size: '4' });
  });

  it.for([
    ['had an effect', (ctx) => ctx.effect('anything', null, () => {})],
    ['deleted something', (ctx) => ctx.kube.delete(ConfigMap, inDefault('absent'))],
  ])('reads the object after a run that %s', async ([, act]) => {
    const reconcile = async (object, ctx) => {
      await copying.reconcile(object, ctx);
      await act(ctx);
    };
    const { change } = await afterTwoRuns({ ...copying, reconcile });

    expect(await change({ size: 3 })).toEqual(BOTH);
  });

  it('does as well after a run that lists, fetches a path or finds nothing', async () => {
    const reconcile = async (object, ctx) => {
      await ctx.kube.list(ConfigMap, { namespace: 'default' });
      await ctx.kube.find(Widget, inDefault('absent'));
      await ctx.kube.getPath('/version');
      await ctx.patchStatus({ size: object.spec.size });
    };
    const { change, runs } = await afterTwoRuns({ reconcile });

    expect(await change({ size: 3 })).not.toContain('widgets/w');
    expect(runs.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'done']);
  });

  it('does not go by a run that wrote to another cluster, which may be this one', async () => {
    const write = { type: 'kube', cluster: 'alias', request: { method: 'PATCH' } };
    const trail = new Trail(1, 'default');
    const world = trail.around({
      kube: async () => ({ body: { metadata: { resourceVersion: '4' } } }),
    });

    await world.kube({ type: 'kube', cluster: 'default', request: { method: 'GET' } });
    expect(trail.precedes('5')).toBe(true);
    await world.kube(write);
    expect(trail.precedes('5')).toBe(false);
  });

  it('reads an object that is too large to keep', async () => {
    const { change } = await afterTwoRuns();
    expect(await change({ colour: 'x'.repeat(20_000) })).toEqual(BOTH);
  });

  it('keeps only the last hundred objects', async () => {
    const { hotObjects, change } = await afterTwoRuns();
    for (let index = 0; index < 99; index++) hotObjects.follow(inDefault(`other-${index}`), 1);
    expect(await change({ size: 3 })).toEqual([]);
    for (let index = 0; index < 100; index++) hotObjects.follow(inDefault(`later-${index}`), 1);
    expect(await change({ size: 4 })).toEqual(BOTH);
  });

  it('leaves a wake-up that was queued before it a run of its own', async () => {
    const { edit, show, wake, run, runs, clock } = await afterTwoRuns();
    await show(await edit({ size: 3 }));
    clock.advance(1);
    await wake();

    expect(await run(1)).toEqual([]);
    expect(await run(1)).toEqual(BOTH);
    expect(runs.at(-1).cause.reason).toBe('wake');
  });

  it('reads the object if a wake-up has come to wait for the next run', async () => {
    let gate;
    const { edit, show, wake, run, deliver, sent } = await afterTwoRuns(
      copying,
      () => gate?.promise,
    );
    await show(await edit({ size: 3 }));
    gate = Promise.withResolvers();
    const running = run();
    await expect.poll(() => sent.length, { interval: 5 }).toBe(1);
    await wake();
    await deliver();
    gate.resolve();
    await running;

    await show(await edit({ size: 4 }));
    expect(await run(1)).toEqual(BOTH);
  });

  const scribble = () => admin().patch(ConfigMap, KEY, { data: { size: 'other' } });

  it('reads a child that the watch has seen another change', async () => {
    const { show, change, runs } = await afterTwoRuns();
    await scribble();
    await show(await stored('ConfigMap'));

    expect(await change({ size: 3 })).toEqual(['configmaps/w']);
    expect(runs.at(-1).outcome).toBe('done');
  });

  it('does not write a child that another has taken, unseen by the watch', async () => {
    const { change, run, runs } = await afterTwoRuns();
    const [{ metadata }] = await world.cluster.apply(widget('other'));
    const [owner] = (await stored('ConfigMap')).metadata.ownerReferences;
    const ownerReferences = [{ ...owner, name: 'other', uid: metadata.uid }];
    await admin().patch(ConfigMap, KEY, { metadata: { ownerReferences } });

    await change({ size: 3 });
    await run();

    expect(runs.slice(2).map(({ outcome }) => outcome)).toEqual(['conflict', 'failed']);
    expect(await childData()).toEqual({ size: '2' });
  });

  it('returns no child that has changed, though the draft needs no write', async () => {
    const { change, run, runs, backend } = await afterTwoRuns();
    await scribble();

    expect(await change({ colour: 'red' })).toEqual(['configmaps/w']);
    expect(runs.at(-1)).toMatchObject({
      outcome: 'conflict',
      error: expect.stringContaining('ConfigMap default/w changed'),
    });
    const { recording } = await backend.history.run(runs.at(-1).id);
    await checkReplay(recordingSchema.parse(JSON.parse(recording)), widgetOperator(copying));

    expect(await run()).toEqual(BOTH);
    expect(await childData()).toEqual({ size: '2' });
  });

  it.for([
    [{ size: 3 }, '3'],
    [{ colour: 'red' }, '2'],
  ])('runs again if the code catches that conflict, after a change to %j', async ([spec, size]) => {
    const reconcile = (object, ctx) => copying.reconcile(object, ctx).catch(() => {});
    const { change, run, runs } = await afterTwoRuns({ ...copying, reconcile });
    await scribble();
    await change(spec);

    expect(await run()).toEqual(BOTH);
    expect(runs.at(-1).cause.summary).toBe('its child has changed');
    expect(await childData()).toEqual({ size });
  });

  it.for([
    ['the code reads it', (ctx) => ctx.kube.get(ConfigMap, KEY)],
    ['it is owned only once', (ctx) => ctx.ownOnce(ConfigMap, KEY, () => ({}))],
  ])('gives the child as it is if %s', async ([, read]) => {
    let seen;
    const reconcile = async (object, ctx) => {
      if (object.spec.size < 3) return copying.reconcile(object, ctx);
      seen = (await read(ctx)).data;
    };
    const { change, runs } = await afterTwoRuns({ ...copying, reconcile });
    await scribble();
    await change({ size: 3 });

    expect([seen, runs.at(-1).outcome]).toEqual([{ size: 'other' }, 'done']);
  });

  it('reads a child that the last run went on to patch', async () => {
    const reconcile = async (object, ctx) => {
      await copying.reconcile(object, ctx);
      await ctx.kube.patch(ConfigMap, KEY, { data: { more: `${object.spec.size}` } });
    };
    const { change, runs } = await afterTwoRuns({ ...copying, reconcile });

    expect(await change({ size: 3 })).toEqual(['configmaps/w']);
    expect(runs.at(-1).outcome).toBe('done');
  });

  it("reads the object if another group's kind has its name", async () => {
    const namesake = defineResource({ ...Widget.definition, group: 'other.kubewake.dev' });
    const { change } = await afterTwoRuns({ ...copying, watches: [mapped(namesake, () => [KEY])] });

    expect(await change({ size: 3 })).toEqual(BOTH);
  });

  it('goes on if such a child has not changed', async () => {
    const reconcile = async (object, ctx) => {
      await copying.reconcile(object, ctx);
      await ctx.patchStatus({ message: object.spec.colour });
    };
    const { change, run } = await afterTwoRuns({ ...copying, reconcile });

    expect(await change({ colour: 'red' })).toEqual(['configmaps/w']);
    expect((await stored('Widget')).status.message).toBe('red');
    expect(await run()).toEqual([]);
  });
}
