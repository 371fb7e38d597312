import { formatDuration, sleep } from '../../shared/base/time.ts';
import { startTestCluster } from '../../shared/testing/test-cluster.ts';
import {
  type Check,
  checkDeletions,
  checkFaults,
  checkGenerations,
  checkMemory,
  checkOverlaps,
  checkQueue,
  checkStragglers,
  spanOf,
} from './checks.ts';
import { Churn, OBJECTS } from './churn.ts';
import { Fleet } from './fleet.ts';
import { Counter } from './operator.ts';
import { Random } from './random.ts';
import type { Rig, Scene } from './rig.ts';
import { injectFaults, planFaults } from './schedule.ts';
import { Stragglers } from './stragglers.ts';
import { until } from './until.ts';

const SETTLE_LIMIT_MS = 300_000;
const MAX_OUTAGE_MS = 10_000;

export interface SoakOptions {
  openRig(scene: Scene): Promise<Rig>;
  durationMs: number;
  seed: string;
  logFile: string;
  interrupted: AbortSignal;
  say(text: string): void;
}

/** Soaks one backend on a cluster of its own. */
export async function soakBackend(options: SoakOptions): Promise<Check[]> {
  const { durationMs, seed, say } = options;
  const over = new AbortController();
  const signal = AbortSignal.any([options.interrupted, over.signal]);

  await using cluster = await startTestCluster({ crds: [Counter] });
  void cluster.controlPlane.crashed.then((error) => over.abort(error));
  // Before the fleet, so that its processes are gone when their disk and servers go.
  await using cleanUp = new AsyncDisposableStack();
  await using fleet = new Fleet(options.logFile, (error) => over.abort(error));
  const outageMs = Math.min(durationMs / 15, MAX_OUTAGE_MS);
  const scene: Scene = { cluster, fleet, cleanUp, outageMs, signal };
  await using churn = new Churn(scene);
  using _callOff = { [Symbol.dispose]: () => over.abort() };

  const rig = await options.openRig(scene);
  await churn.populate();
  rig.start();
  if (!(await settle(scene, rig))) throw new Error('the objects did not settle before any fault');
  say(`${OBJECTS} objects have settled; churn and faults begin`);

  churn.start(new Random(`${seed}/churn`));
  const stragglers = new Stragglers(scene);
  const plan = planFaults(scene, rig, stragglers, durationMs, new Random(`${seed}/faults`));
  const fullTime = sleep(durationMs, signal);
  const announce = (text: string): void => {
    fleet.note('fault', text);
    say(text);
  };
  const injections = await injectFaults(plan, signal, announce);
  await fullTime;
  // On a slow machine the last early kill comes late, so the churn goes on for longer.
  const isOldEnough = (name: string): boolean => spanOf(fleet.memoryOf(name)) >= durationMs / 2;
  await until(() => rig.measured.every(isOldEnough), { signal, limitMs: durationMs, everyMs: 500 });
  signal.throwIfAborted();

  const memory = rig.measured.map((name) => checkMemory(name, fleet.memoryOf(name), durationMs));
  const finale = rig.lastKills.map((fault) => ({ fault, atMs: 0 }));
  injections.push(...(await injectFaults([finale], signal, announce)));
  churn.stop();

  const calmSince = performance.now();
  const outcome = (await settle(scene, rig)) ? 'settled' : 'not settled';
  const { edits, editsDuringRun, replaced, refused } = churn.counts;
  say(`${edits} edits, and ${refused} refused`);
  say(`${outcome} ${formatDuration(performance.now() - calmSince)} after the churn stopped`);

  return [
    checkGenerations(await cluster.kube.list(Counter)),
    checkDeletions(replaced),
    checkStragglers(stragglers),
    checkOverlaps(fleet.witness, editsDuringRun),
    checkQueue(await rig.depth()),
    ...memory,
    ...checkFaults(injections),
  ];
}

function settle({ cluster, signal }: Scene, rig: Rig): Promise<boolean> {
  const isCalm = async (): Promise<boolean> => {
    const { waiting, delayed } = await rig.depth();
    if (waiting + delayed > 0) return false;
    if (checkGenerations(await cluster.kube.list(Counter)).verdict !== 'ok') return false;
    // The last run's message may have been taken while the objects were being listed.
    return checkQueue({ ...(await rig.depth()), deadLetters: 0 }).verdict === 'ok';
  };
  return until(isCalm, { signal, limitMs: SETTLE_LIMIT_MS, everyMs: 2_000 });
}
