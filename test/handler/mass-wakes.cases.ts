import { expect, it } from 'vitest';
import { identityOf, readStatus } from '../../cli/history/status.ts';
import { followUpOf } from '../../shared/handler/wake-up.ts';
import { ConfigMap } from '../../shared/index.ts';
import { recordingSchema } from '../../shared/run/recording/recording.ts';
import { checkReplay } from '../../shared/testing/replay-recording.ts';
import { inDefault, Widget, widgetOperator } from '../support/widget.ts';
import { copying, handlerOn } from './live-rig.ts';

/** Enough to be spread over follow-ups. */
const NAMES = Array.from({ length: 24 }, (_, index) => `w${index + 10}`);
const LAST = NAMES.at(-1);

export function massWakeCases(world) {
  const admin = () => world.cluster.kube;
  const sizeOf = async (name) => (await admin().get(Widget, inDefault(name))).status?.size;
  const resize = (name, size) => admin().patch(Widget, inDefault(name), { spec: { size } });
  const setUp = (options) => handlerOn(world, NAMES, options);

  it('runs each object once, with lists for its reads, and each run replays', async () => {
    const { backend, sent, runs, deliver, wakeAll, gets } = await setUp();
    await wakeAll();
    await deliver();
    expect(gets()).toEqual([]);
    expect(runs.map(({ writes }) => writes.length)).toEqual(NAMES.map(() => 2));
    const { recording } = await backend.history.run(runs[0].id);
    const parsed = recordingSchema.parse(JSON.parse(recording));
    expect(parsed.steps.map(({ answer }) => [answer.status, 'listedAt' in answer])).toEqual([
      [200, true],
      [404, true],
      [201, false],
      [200, false],
    ]);
    await checkReplay(parsed, widgetOperator(copying));

    await wakeAll();
    await deliver();
    expect(
      runs
        .slice(NAMES.length)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(NAMES);
    expect(sent.map(({ method, query }) => `${method} ${query?.limit}`)).toEqual(
      Array(6).fill('GET 10'),
    );
  });

  it("reads a child live whose name is another's", async () => {
    const { runs, deliver, wakeAll, gets } = await setUp();
    await admin().create(ConfigMap, { metadata: inDefault(LAST), data: { theirs: 'yes' } });
    await wakeAll();
    await deliver();

    expect(gets()).toEqual([`configmaps/${LAST}`]);
    expect(runs.find(({ name }) => name === LAST).outcome).not.toBe('conflict');
  });

  it('leaves a change that came after the list its own run', async () => {
    const { backend, clock, runs, deliver, wakeAll } = await setUp();
    await wakeAll();
    await deliver();
    await wakeAll();
    await deliver(10);

    await resize(LAST, 2);
    clock.advance(1);
    // It is queued before the run begins that reads the old state, and comes after it.
    const cause = { reason: 'wake' };
    await backend.queues.send('widget', [
      followUpOf({ key: inDefault(LAST), cause }, clock.now() + 100),
    ]);
    await deliver();
    expect([runs.length, await sizeOf(LAST)]).toEqual([2 * NAMES.length, 1]);

    clock.advance(100);
    await deliver();
    expect(await sizeOf(LAST)).toBe(2);
  });

  it.each([
    ['once the list is too old', undefined, '11m'],
    ['where a watch has seen another version', () => ({ version: 'newer' }), 0],
  ])('reads the state anew %s', async (_title, watched, wait) => {
    const { clock, deliver, wakeAll, runs } = await setUp({ watched });
    await wakeAll();
    await deliver(10);
    await resize(LAST, 2);
    clock.advance(wait);
    await deliver();

    expect(await sizeOf(LAST)).toBe(2);
    expect(runs.filter(({ outcome }) => outcome !== 'done')).toEqual([]);
  });

  it('reads a child live that the run has written, or may have by an effect', async () => {
    const reconcile = async (owner, ctx) => {
      const { name } = owner.metadata;
      const create = (kube) => kube.create(ConfigMap, { metadata: inDefault(name) });
      if (name === LAST) await create(ctx.kube);
      if (name === NAMES.at(-2))
        await ctx.effect('create', name, () => create(admin()).then(() => {}));
      await ctx.own(ConfigMap, { metadata: { name } }, { adopt: true });
    };
    const { deliver, wakeAll, gets } = await setUp({ definition: { ...copying, reconcile } });
    await wakeAll();
    await deliver(10);
    await deliver();

    const lastThree = gets().filter((path) => path.split('/')[1] >= NAMES.at(-3));
    expect(lastThree.sort()).toEqual(NAMES.slice(-2).map((name) => `configmaps/${name}`));
  });

  it('tells when a run failed, and not when its list began', async () => {
    const reconcile = () => Promise.reject(new Error('broken'));
    const { reconciler, backend, clock, deliver, wakeAll, gets } = await setUp({
      definition: { reconcile },
    });
    await wakeAll();
    await deliver(10);
    clock.advance('1m');
    await deliver(NAMES.length - 10);

    const late = NAMES[15];
    expect(gets()).not.toContain(`widgets/${late}`);
    const { reconcilers } = await readStatus(backend, [identityOf(reconciler)], clock.now());
    const shown = reconcilers[0].objects.find(({ name }) => name === late);
    expect(shown).toMatchObject({ state: 'failing', ranAt: clock.now(), run: expect.any(String) });
  });

  it("reads no list for a member's only object, however many other members wait", async () => {
    const { backend, clock, sent, runs, deliver } = await setUp({ fleets: { default: {} } });
    const wake = { cause: { reason: 'deploy' }, background: true };
    const keys = NAMES.map((name) => ({ ...inDefault(name), member: name }));
    await backend.queues.send(
      'widget',
      keys.map((key) => followUpOf({ ...wake, key }, clock.now())),
    );
    await deliver();

    expect(runs.map(({ outcome }) => outcome)).toEqual(NAMES.map(() => 'done'));
    expect(sent.filter(({ query }) => query?.limit)).toEqual([]);
  });

  it('counts the runs of an event that wakes many towards a loop, unlike those of a deploy', async () => {
    const { backend, clock, deliver, wakeAll } = await setUp();
    const streaks = async () =>
      (await Array.fromAsync(backend.runRecords.list('widget'))).filter(({ streak }) => streak);
    await wakeAll();
    await deliver();
    expect(await streaks()).toEqual([]);

    await resize(LAST, 2);
    const cause = { reason: 'event', summary: 'ConfigMap default/shared updated' };
    const spread = { key: inDefault(LAST), cause, background: true };
    await backend.queues.send('widget', [followUpOf(spread, clock.now())]);
    await deliver();
    expect(await streaks()).toMatchObject([{ key: { name: LAST } }]);
  });

  it('reads one by one where a list is refused, and asks for it once', async () => {
    const isPage = ({ query }) => query?.limit === '10';
    const answer = (request) => (isPage(request) ? { status: 403, body: {} } : undefined);
    const { sent, deliver, wakeAll, gets } = await setUp({ answer });
    await wakeAll();
    await deliver();

    expect([sent.filter(isPage).length, gets().length]).toEqual([2, 2 * NAMES.length]);
    expect(await sizeOf(LAST)).toBe(1);
  });
}
