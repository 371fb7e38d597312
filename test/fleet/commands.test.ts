import { join } from 'node:path';
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { onOneCluster } from '../../cli/dev/throwaway.ts';
import { loadProject } from '../../cli/project.ts';
import { lockStateDirectory } from '../../shared/backend/local/runner-lock.ts';
import { silentLogger } from '../../shared/base/log.ts';
import { startBridge } from '../../shared/bridge/bridge.ts';
import { encodeCheckpoint } from '../../shared/bridge/checkpoint-format.ts';
import { watchPlanOf } from '../../shared/config/triggers.ts';
import { reportName } from '../../shared/fleet/fleet-report.ts';
import { PAUSE_CACHE_MS } from '../../shared/handler/pause-cache.ts';
import { Metrics } from '../../shared/runner/metrics.ts';
import { startProbeServer } from '../../shared/runner/probe-server.ts';
import { WIDGET_FILES } from '../cli/widget-project.ts';
import { jsonLines, makeProject } from '../support/cli.ts';
import { changeEvent, finishRun, runSummary, store, testBackend } from '../support/history.ts';
import { commandsIn } from './commands-rig.ts';
import { FROM_SECRETS } from './rig.ts';

// No handler runs here, so none has to hear of a pause.
beforeAll(() => {
  const later = setTimeout;
  vi.spyOn(globalThis, 'setTimeout').mockImplementation((work, ms, ...rest) =>
    later(work, ms === PAUSE_CACHE_MS ? 0 : ms, ...rest),
  );
});

const CONFIG = {
  clusters: { hub: { kubeconfig: './none' }, edge: { fleet: FROM_SECRETS } },
  operators: { './widget': { clusters: { default: 'edge' } } },
};
const keyIn = (member, name = 'a') => ({ namespace: 'default', name, member });
const inFleet = (member) => ({ cluster: 'edge', member });
const health = (name, state = 'up', problem) => ({ name, state, problem, since: 1, objects: 3 });
const reportOf = (members, fields) => ({
  fleet: 'edge',
  bridge: 'main',
  reportedAt: Date.now(),
  isKnown: true,
  ignored: [],
  members,
  ...fields,
});

/** A state directory as a live runner of the fleet `edge` has it. */
async function fleetOf(members = [health('europe'), health('us')]) {
  const project = makeProject({ 'kubewake.yaml': CONFIG, ...WIDGET_FILES });
  const backend = testBackend({ directory: project });
  onTestFinished(lockStateDirectory(project));
  const report = (...parts) => {
    const whole = reportOf(...parts);
    return backend.checkpoints.save(reportName('edge', whole.bridge), encodeCheckpoint(whole));
  };
  await report(members);
  const queued = () => backend.queues.take('widget', 100).map(({ body }) => JSON.parse(body).key);
  const finish = (key, result = { outcome: 'done' }) => finishRun(backend, key, Date.now(), result);
  return { project, backend, report, queued, finish, run: commandsIn(project) };
}
const failed = { outcome: 'failed', failures: 2, error: 'no quota' };

it('tells on one screen which of 500 members are bad, and why', async () => {
  const members = Array.from({ length: 500 }, (_, n) => {
    if (n < 40) return health(`m-${n}`, 'unreachable', `connect ECONNREFUSED 127.0.0.${n}:6443`);
    if (n < 43) return health(`m-${n}`, 'unauthorized', `the member "m-${n}" refuses it`);
    return health(`m-${n}`);
  });
  const { run, finish } = await fleetOf(members);
  await finish(keyIn('m-99'), failed);
  await finish(keyIn('m-100'));
  await finish(keyIn('gone'), failed);

  const { stdout, code } = await run('status');
  expect(code).toBe(2);
  expect(stdout.split('\n').length).toBeLessThan(22);
  expect(stdout).toContain('edge: 457 of 500 members up, 3 unauthorized, 40 unreachable.');
  expect(stdout).toContain('40 members (m-0, m-1, m-2, m-3, m-4 and 35 more) of edge: unreachable');
  expect(stdout).toContain('in m-40: the member "m-40" refuses it');
  expect(stdout).toContain('Objects fail in m-99 (1).');
  expect(stdout).toContain('kubewake runs widget/a -n default --member m-99');
  expect(stdout).not.toContain('gone');
  expect((await run('status --full')).stdout).toContain('ECONNREFUSED 127.0.0.39:6443');

  const lines = jsonLines((await run('status --json')).stdout);
  expect(lines.find(({ type }) => type === 'fleet').members).toMatchObject({ up: 457 });
  expect(lines.filter(({ bad }) => bad)).toHaveLength(43);
  expect(lines.find(({ type }) => type === 'object')).toMatchObject(keyIn('m-99'));

  const one = await run('status --member m-100');
  expect(one).toMatchObject({ code: 0, stdout: expect.stringMatching(/Widget +active +1 +0/) });
  expect(await run('status --member m-41')).toMatchObject({ code: 2 });
  expect((await run('status --member nothing-alike')).error).toContain('and 495 more');
});

it("goes by each member's newest report, and tells of one whose bridge is silent", async () => {
  const { run, report } = await fleetOf([health('europe')]);
  const old = { bridge: 'other', reportedAt: Date.now() - 600_000 };
  await report([health('europe', 'failing', 'old news'), health('us')], old);
  const { stdout, code } = await run('status');
  expect(stdout).toContain('1 of 2 members up, 1 unwatched');
  expect(code).toBe(2);
});

it('tells that a bridge of fleets alone has stopped, and not died', async () => {
  const { run, backend } = await fleetOf();
  const plan = { revision: '', watches: [] };
  await startBridge({ plan, ...backend, log: silentLogger }).stop();
  expect((await run('status')).stdout).toContain('The bridge stopped');
});

it('keeps the histories of namesakes apart, and sums up a list by member', async () => {
  const { run, backend } = await fleetOf([health('europe'), health('us'), health('mute')]);
  await store(backend, [
    changeEvent('a', 1, 0, { ...inFleet('us'), id: 'u1' }),
    changeEvent('a', 1, 10, { ...inFleet('gone'), id: 'g1', spec: { size: 7 } }),
    changeEvent('a', 2, 5_000, { ...inFleet('us'), id: 'u2' }),
    runSummary('a', 20, inFleet('us')),
    runSummary('a', 30, { ...inFleet('gone'), outcome: 'failed', error: 'no' }),
  ]);

  const [last] = jsonLines((await run('events widget/a --last 1 --json')).stdout);
  expect(last.changes).toEqual([{ path: 'spec.size', before: 1, after: 2 }]);
  expect(jsonLines((await run('runs --member gone --json')).stdout)).toMatchObject([
    inFleet('gone'),
  ]);
  expect((await run('events --member us')).stdout).not.toContain('gone');
  expect((await run('events')).stderr).toContain('3 events in 2 members: us (2), gone (1).');
  expect(await run('runs')).toMatchObject({
    stdout: expect.stringContaining('Widget default/a@us'),
    stderr: expect.stringContaining('Failed: gone (1).'),
  });
  expect((await run('events --member mute')).stderr).toContain('No events match --member mute');
});

it.each([
  'status',
  'events',
  'runs',
  'replay-runs',
  'pause widget',
  'resume widget',
  'wake widget/a',
])('suggests a member to %s, and takes no empty one', async (line) => {
  const { run } = await fleetOf();
  expect((await run(`${line} --member eurpoe`)).error).toBe(
    '"eurpoe" is no member of edge; did you mean "europe"?',
  );
  expect((await run(`${line} --member=`)).error).toContain('Name a member');
});

it('wakes an object in one member, and never guesses which', async () => {
  const { run, finish, queued } = await fleetOf();
  for (const key of [keyIn('europe'), keyIn('us'), keyIn('us', 'b'), keyIn('gone', 'b')])
    await finish(key);

  expect((await run('wake widget/a')).error).toContain('pass --member with one of: europe, us');
  expect((await run('wake widget/c')).error).toContain('pass --member');
  await run('wake widget/a --member europe');
  await run('wake widget/b');
  expect(queued()).toEqual([keyIn('europe'), keyIn('us', 'b')]);
});

it('lifts the pauses of a member, of namesakes and of one object each by itself', async () => {
  const { run, backend, finish, queued, report } = await fleetOf();
  const held = { outcome: 'done', nextAt: Date.now() };
  for (const key of [keyIn('europe'), keyIn('us'), keyIn('us', 'b')]) await finish(key, held);

  expect((await run('pause widget --member us')).stdout).toContain('Paused widget in us.');
  expect((await run('resume widget')).stdout).toMatch(/was not paused.\nwidget in us stays paused/);
  expect((await run('status')).stdout).toMatch(
    /widget in us: paused .* with 2 runs held\n +kubewake resume widget --member us/,
  );
  expect((await run('resume widget widget/b --member us')).error).toContain(
    'run kubewake resume widget --member us',
  );

  expect((await run('pause widget widget/a')).stdout).toContain('default/a in every member');
  await run('resume widget --member us');
  expect(queued()).toEqual([keyIn('us', 'b')]);
  await run('pause widget widget/a --member us');
  expect((await run('resume widget widget/a')).stdout).toContain('a@us (widget) stays paused');
  expect(queued()).toEqual([keyIn('europe')]);

  await report([health('europe')]);
  await run('resume widget widget/a --member us');
  expect(await backend.pauses.list('widget')).toEqual([]);
});

it('makes the cluster of dev the only member of each fleet', async () => {
  const { project } = await fleetOf();
  const installation = await loadProject({ config: join(project, 'kubewake.yaml') });
  const { config, reconcilers } = onOneCluster(installation, 'throwaway');
  expect(watchPlanOf(reconcilers, '').fleets[0].config).toEqual({ members: ['kubewake-dev'] });
  expect(config.clusters['kubewake-dev']).toEqual({ kubeconfig: 'throwaway' });
});

it('is ready beside a bad member but not without its hub, and counts members by state', async () => {
  let report = reportOf([health('europe'), health('us', 'unreachable', 'silent')]);
  const none = () => [];
  const address = { host: '127.0.0.1', port: 0 };
  const { url, stop } = await startProbeServer(address, none, none, new Metrics(), () => [report]);
  onTestFinished(stop);

  expect((await fetch(`${url}/readyz`)).status).toBe(200);
  const metrics = await (await fetch(`${url}/metrics`)).text();
  expect(metrics).toContain('kubewake_fleet_members{fleet="edge",state="unreachable"} 1');
  expect(metrics).toContain('kubewake_fleet_members{fleet="edge",state="failing"} 0');
  report = reportOf([], { isKnown: false });
  expect((await fetch(`${url}/readyz`)).status).toBe(503);
});
