import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { SECTIONS } from '../../../events/index.ts';
import { caughtUp } from '../../../shared/testing/caught-up.ts';
import { Creations } from '../../../shared/testing/creations.ts';
import { startFaultProxy } from '../../support/fault-proxy.ts';
import {
  configMaps,
  createNamespace,
  namespace,
  plane,
  pods,
  secrets,
  widgetKind,
} from '../cluster.ts';
import { inShort, POD, reconciles, rigOf, SECRET, watches, watchOf } from '../rig.ts';

const owner = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', uid: 'u1' };

export function eventScenarios() {
  it('gives listed and watched objects alike their kind, redacted and without managedFields', async () => {
    await pods.create('listed');
    const rig = rigOf([watchOf({ ...POD, secretPaths: ['spec.containers[].image'] })]);
    const bridge = rig.start();
    await caughtUp(bridge);
    await pods.create('watched');
    await caughtUp(bridge);

    const events = rig.take();
    expect(events.map(inShort)).toEqual(['created listed', 'created watched']);
    for (const event of events) {
      const type = { apiVersion: 'v1', kind: 'Pod' };
      expect(event).toMatchObject({
        ...type,
        group: '',
        namespace,
        changed: SECTIONS,
        object: type,
      });
      expect(event.object.metadata.managedFields).toBeUndefined();
      expect(event.object.spec.containers[0].image).toBe('[redacted]');
      expect(JSON.stringify(event)).not.toContain('hunter2');
    }
  });

  it('names the one section that each write changed, and its writer', async () => {
    await pods.create('web');
    const rig = rigOf([watchOf(POD)]);
    const bridge = await rig.settled();

    await pods.patch('web', { spec: { activeDeadlineSeconds: 600 } }, 'kubewake');
    await pods.patch('web/status', { status: { message: 'fine' } }, 'kubelet');
    await pods.patch('web', { metadata: { labels: { tier: 'web' } } }, 'b');
    await pods.patch('web', { metadata: { annotations: { note: 'x' } } }, 'c');
    await pods.patch('web', { metadata: { finalizers: ['example.com/hold'] } }, 'd');
    await pods.patch('web', { metadata: { ownerReferences: [owner] } }, 'e');
    await caughtUp(bridge);

    expect(rig.take().map(({ changed, writer }) => `${changed} by ${writer}`)).toEqual([
      'spec by kubewake',
      'status by kubelet',
      'labels by b',
      'annotations by c',
      'finalizers by d',
      'owners by e',
    ]);
  });

  it('marks the start of a deletion alone, and its end as every section', async () => {
    await configMaps.create('held', { metadata: { finalizers: ['example.com/hold'] } });
    const rig = rigOf();
    const bridge = await rig.settled();

    await configMaps.delete('held');
    await configMaps.patch('held', { metadata: { finalizers: null } });
    await caughtUp(bridge);

    expect(rig.take()).toMatchObject([
      { type: 'updated', changed: ['deletion'] },
      { type: 'deleted', changed: SECTIONS, object: { metadata: { name: 'held' } } },
    ]);
  });

  it('carries the previous labels and owners only when they changed', async () => {
    await configMaps.create('a', { metadata: { labels: { v: '1' }, ownerReferences: [owner] } });
    const rig = rigOf();
    const bridge = await rig.settled();

    await configMaps.patch('a', { data: { key: 'value' } });
    await configMaps.patch('a', { metadata: { labels: null, ownerReferences: null } });
    await caughtUp(bridge);

    const [edited, orphaned] = rig.take();
    expect(edited).toMatchObject({ changed: ['spec'], labels: { v: '1' }, owners: [owner] });
    expect(Object.keys(edited).filter((key) => key.startsWith('previous'))).toEqual([]);
    expect(orphaned).toMatchObject({ previousLabels: { v: '1' }, previousOwners: [owner] });
    expect([orphaned.labels, orphaned.owners]).toEqual([{}, []]);
  });

  it('wakes nobody for a change of managedFields alone', async () => {
    const created = await configMaps.create('a', { data: { key: 'value' } });
    const rig = rigOf();
    const bridge = await rig.settled();

    const patched = await configMaps.patch('a', { metadata: { managedFields: [{}] } });
    await caughtUp(bridge);

    expect(patched.metadata.resourceVersion).not.toBe(created.metadata.resourceVersion);
    expect(rig.take()).toEqual([]);
  });

  it("never asks for a Secret's data, and takes any new version for a change of it", async () => {
    const proxy = await startFaultProxy(plane);
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'first-password' };
    await secrets.create('a', { metadata: { annotations }, stringData: { key: 'first-password' } });
    const rig = rigOf([watchOf(SECRET)], proxy.connection);
    const bridge = rig.start();
    await caughtUp(bridge);
    await secrets.patch('a', { stringData: { key: 'second-password' } });
    await caughtUp(bridge);
    await bridge.stop();

    const events = rig.take();
    const type = { apiVersion: 'v1', kind: 'Secret' };
    expect(events).toMatchObject([
      { ...type, type: 'created', object: type },
      { ...type, type: 'updated', changed: ['spec'], object: type },
    ]);
    expect(events.map(({ object }) => object.data)).toEqual([undefined, undefined]);
    const stored = [...rig.stored.values()].map((bytes) => gunzipSync(bytes));
    expect(JSON.stringify(events) + stored.join()).not.toContain('password');
    expect(proxy.requests.filter(({ accept }) => !accept.includes('Metadata'))).toEqual([]);
  });

  it('publishes of a kind that is only watched what a trigger wants, deletions always', async () => {
    const trigger = watches('parent', {
      on: ['spec', 'deletion'],
      owner: { group: 'apps', kind: 'Deployment' },
    });
    const rig = rigOf([watchOf({ triggers: [trigger] })]);
    const bridge = await rig.settled();

    await configMaps.create('stranger');
    await configMaps.create('child', { metadata: { ownerReferences: [owner] } });
    await configMaps.patch('child', { metadata: { annotations: { note: 'x' } } });
    await caughtUp(bridge);
    await configMaps.delete('child');
    await caughtUp(bridge);

    expect(rig.take().map(inShort)).toEqual(['created child', 'deleted child']);
  });

  it('keeps to the namespaces of a reconciler when the watch spans the cluster', async () => {
    const other = `${namespace}-other`;
    await createNamespace(other);
    await configMaps.create('ours');
    await configMaps.create('theirs', { metadata: { namespace: other } });
    const triggers = [reconciles('main', { namespaces: [namespace, 'elsewhere'] })];

    const rig = rigOf([watchOf({ namespace: undefined, triggers })]);
    expect(await rig.runOnce()).toEqual(['created ours']);
  });

  it('watches a cluster-scoped kind', async () => {
    const scope = { kind: 'Namespace', plural: 'namespaces', namespaced: false };
    const rig = rigOf([watchOf({ ...scope, namespace: undefined })]);
    const bridge = await rig.settled();
    await createNamespace(`${namespace}-new`);
    await caughtUp(bridge);

    const [event] = rig.take();
    expect(event.name).toBe(`${namespace}-new`);
    expect(event).not.toHaveProperty('namespace');
  });

  it('falls back to the first version that is served', async () => {
    const widgets = widgetKind();
    await widgets.install();
    const rig = rigOf([watchOf({ ...widgets.watch, versions: ['v2', 'v1', 'v1beta1'] })]);
    const bridge = await rig.settled();
    await widgets.create('a');
    await caughtUp(bridge);

    const { group } = widgets.watch;
    expect(rig.take()).toMatchObject([{ group, apiVersion: `${group}/v1`, kind: 'Widget' }]);
    expect(rig.lines).toEqual([]);
  });

  it('delivers multi-byte text whole, and leaves out an object of too many bytes', async () => {
    const rig = rigOf();
    const bridge = await rig.settled();
    await configMaps.create('fits', { data: { text: '日🙂'.repeat(27_000) } });
    await configMaps.create('too-large', { data: { text: '日'.repeat(70_000) } });
    await caughtUp(bridge);

    const [fits, tooLarge] = rig.take();
    expect(fits.object.data.text === '日🙂'.repeat(27_000)).toBe(true);
    expect(tooLarge).toMatchObject({ name: 'too-large', omitted: 'oversize' });
    expect(tooLarge.object).toBeUndefined();
  });

  it('wakes every object when the labels alone would make an event too large', async () => {
    const rig = rigOf([watchOf({ triggers: [watches('mapper')] })]);
    const bridge = await rig.settled();
    const entries = Array.from({ length: 3_000 }, (_, index) => [`key-${index}`, 'v'.repeat(63)]);
    await configMaps.create('a', { metadata: { labels: Object.fromEntries(entries) } });
    await caughtUp(bridge);

    const events = rig.take();
    expect(events.map(inShort)).toEqual(['created a', 'relist mapper']);
    expect(JSON.stringify(events).length).toBeLessThan(200_000);
  });

  it.each([
    ['its namespace', () => watchOf()],
    ['the cluster', () => watchOf({ namespace: undefined })],
  ])(
    'is waited for in a test until a slow watch of %s has told of what came and went',
    async (_, watch) => {
      const connection = new Creations().notedOn(plane.connection);
      connection.stream = async (...call) => {
        const { status, body } = await plane.connection.stream(...call);
        async function* slowly() {
          for await (const chunk of body) yield await sleep(100, chunk);
        }
        return { status, body: slowly() };
      };
      const rig = rigOf([watch()], connection);
      const bridge = await rig.settled();

      const path = `/api/v1/namespaces/${namespace}/configmaps`;
      await connection.request({ method: 'POST', path, body: { metadata: { name: 'brief' } } });
      await configMaps.delete('brief');
      await caughtUp(bridge);

      expect(rig.take().map(inShort)).toEqual(['created brief', 'deleted brief']);
    },
  );

  it('gives a change the same id in every bridge, and no two changes one id', async () => {
    const rigs = [rigOf(), rigOf()];
    const bridges = await Promise.all(rigs.map((rig) => rig.settled()));
    const catchUp = () => Promise.all(bridges.map((bridge) => caughtUp(bridge)));
    await configMaps.create('a');
    await configMaps.patch('a', { data: { key: 'value' } });
    await catchUp();
    await configMaps.delete('a');
    await catchUp();

    const [first, second] = rigs.map((rig) => rig.take().map(({ id }) => id));
    expect(first).toEqual(second);
    expect(new Set(first).size).toBe(3);
  });
}
