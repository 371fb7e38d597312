import { expect, it } from 'vitest';
import { ConfigMap, Secret } from '../../shared/index.ts';
import { exploreCrashes, testOperator } from '../../shared/testing/index.ts';
import { FINALIZER, inDefault, Widget, widget, widgetOperator } from '../support/widget.ts';

export function explorerCases(clusterOf) {
  /** Explores the creation of Widgets. `define` gets a list that stands for the outside world. */
  const explore = (define, { names = () => ['a'], ...rest } = {}) =>
    exploreCrashes({
      async setUp() {
        const cluster = clusterOf();
        await cluster.reset();
        await cluster.apply(...names().map((name) => widget(name)));
        const servers = [];
        const operator = await testOperator(widgetOperator(define(servers)), {
          cluster,
          replay: false,
        });
        return { operator, servers };
      },
      async scenario({ operator, servers }) {
        await operator.settle();
        return { servers };
      },
      ...rest,
    });

  const idempotent = () => ({
    async reconcile({ metadata }, ctx) {
      await ctx.kube.ensure(ConfigMap, { metadata: inDefault(metadata.name), data: { n: '1' } });
      await ctx.patchStatus({ message: `made at ${ctx.now().toISOString()}` });
    },
  });

  /** Does the work unless the status says that it is done, which a crash can keep it from saying. */
  const once = (work) => ({
    async reconcile(object, ctx) {
      if (object.status?.message) return;
      await work(ctx);
      await ctx.patchStatus({ message: 'done' });
    },
  });

  it('passes an idempotent reconciler, and tries each distinct crash once', async () => {
    expect(await explore(idempotent)).toEqual({
      survived: [
        'before create ConfigMap default/a (widget, write 1)',
        'after create ConfigMap default/a (widget, write 1)',
        'after patch Widget/status default/a (widget, write 2)',
      ],
      unreached: [],
    });
  });

  it('recovers the batch-mates that die in the same process', async () => {
    const { survived, unreached } = await explore(idempotent, { names: () => ['a', 'b'] });
    expect([survived.length >= 6, unreached]).toEqual([true, []]);
  });

  it('catches an effect that is repeated, and names the crash and the field', async () => {
    const define = (servers) => once((ctx) => ctx.effect('rent', null, () => servers.push('cx22')));
    await expect(explore(define)).rejects.toThrow(
      'with a crash after effect rent (widget, write 1), the end state differs (clean → crashed):\n' +
        '  outside servers: ["cx22"] → ["cx22","cx22"]\n',
    );
  });

  it('catches a second child under a new name', async () => {
    const define = () =>
      once(async (ctx) => {
        const { length } = await ctx.kube.list(ConfigMap, { namespace: 'default' });
        await ctx.kube.create(ConfigMap, { metadata: inDefault(`part-${length}`) });
      });
    await expect(explore(define)).rejects.toThrow(
      /crash after create ConfigMap default\/part-0 .*\n {2}ConfigMap default\/part-1: extra\n/,
    );
  });

  it('passes children and servers that are named after a uid', async () => {
    const define = (servers) => ({
      async reconcile({ metadata: { uid } }, ctx) {
        await ctx.effect('rent', uid, () => servers.includes(uid) || servers.push(uid));
        await ctx.kube.ensure(ConfigMap, { metadata: inDefault(`of-${uid}`) });
      },
    });
    expect((await explore(define)).survived).toHaveLength(3);
  });

  it('catches a second child under another random uid', async () => {
    const define = () =>
      once(async (ctx) => {
        const id = await ctx.effect('draw', null, () => crypto.randomUUID(), { readOnly: true });
        await ctx.kube.create(ConfigMap, { metadata: inDefault(`of-${id}`) });
      });
    await expect(explore(define)).rejects.toThrow('ConfigMap default/of-<uid> (2): extra');
  });

  it('refuses an exploration in which no play crashes', async () => {
    const names = () => [crypto.randomUUID()];
    await expect(explore(idempotent, { names })).rejects.toThrow('nothing was tried');
  });

  it('catches work that a status written too early hides', async () => {
    const define = () => ({
      async reconcile(object, ctx) {
        if (object.status?.message) return;
        await ctx.patchStatus({ message: 'done' });
        await ctx.kube.create(ConfigMap, { metadata: inDefault('a') });
      },
    });
    await expect(explore(define)).rejects.toThrow('ConfigMap default/a: missing');
  });

  it('compares a kind that only the recovery writes', async () => {
    const define = () =>
      once((ctx) =>
        ctx.kube
          .create(ConfigMap, { metadata: inDefault('a') })
          .catch(() => ctx.kube.create(Secret, { metadata: inDefault('spare') })),
      );
    await expect(explore(define)).rejects.toThrow(/:\n {2}Secret default\/spare: extra\nIf/);
  });

  it('runs no catch or finally block of a dead run, and recovers it through its lease', async () => {
    const stories = [];
    const define = (story) => ({
      async reconcile(_object, ctx) {
        try {
          await ctx.effect('work', null, () => story.push('work'));
        } catch {
          story.push('catch');
        } finally {
          story.push('finally');
        }
      },
    });
    async function scenario({ operator, servers }) {
      const runs = await operator.settle();
      stories.push([...servers, ...runs.map(({ outcome }) => outcome)].join(' '));
    }

    await explore(define, { scenario });
    expect(stories).toEqual([
      'work finally done',
      'work finally killed done',
      'work work finally killed done',
    ]);
  });

  it('names the crash after which a scenario never gets to its end', async () => {
    const define = () => ({
      finalizer: FINALIZER,
      reconcile: (_object, ctx) => ctx.kube.ensure(ConfigMap, { metadata: inDefault('a') }),
      async finalize(_object, ctx) {
        await ctx.kube.delete(ConfigMap, await ctx.kube.get(ConfigMap, inDefault('a')));
      },
    });
    async function scenario({ operator }) {
      const { kube } = clusterOf();
      await operator.settle();
      await kube.delete(Widget, inDefault('a'));
      const until = async () => !(await kube.find(Widget, inDefault('a')));
      await operator.settle({ within: '5s', until });
    }

    await expect(explore(define, { scenario, only: /delete/ })).rejects.toThrow(
      /with a crash after delete ConfigMap default\/a .*the scenario fails: .*`until` does not hold/,
    );
  });

  it("shows no Secret's value, and allows what `ignore` matches", async () => {
    const define = () => ({
      async reconcile(_object, ctx) {
        const key = await ctx.effect('draw', null, () => btoa(String(Math.random())));
        await ctx.kube.ensure(Secret, { metadata: inDefault('a'), data: { key } });
      },
    });
    await expect(explore(define)).rejects.toThrow(
      /Secret default\/a data.key: "<secret \w{8}>" → "<secret \w{8}>"/,
    );
    expect((await explore(define, { ignore: [/data\.key/] })).survived).toHaveLength(3);
  });

  it.each([
    [{ scenario: async () => {} }, 'it must call operator.settle()'],
    [{ scenario: ({ operator }) => operator.run(inDefault('a')) }, 'use settle()'],
    [{ only: /nothing/ }, 'matches none of the crash points:\n  before create ConfigMap'],
    [{ setUp: async () => {} }, 'setUp must return { operator }'],
  ])('refuses an exploration that would prove nothing: %#', async (change, message) => {
    await expect(explore(idempotent, change)).rejects.toThrow(message);
  });
}
