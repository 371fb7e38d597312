import { sleep } from '../../shared/base/time.ts';
import { apiServerRestart, etcdCompaction } from './faults.ts';
import type { Random } from './random.ts';
import type { Fault, Rig, Scene } from './rig.ts';
import type { Stragglers } from './stragglers.ts';

const ROUND_MS = 120_000;
/** The share of the rounds in which the measured processes are killed too. */
const EARLY_SHARE = 0.4;

interface Planned {
  fault: Fault;
  atMs: number;
}

export interface Injection {
  name: string;
  evidence: string | undefined;
}

/** Two tracks that run side by side. Each round has every outage once, in a random order. */
export function planFaults(
  scene: Scene,
  rig: Rig,
  stragglers: Stragglers,
  durationMs: number,
  random: Random,
): Planned[][] {
  const rounds = Math.max(1, Math.round(durationMs / ROUND_MS));
  const ofCluster = [apiServerRestart(scene), etcdCompaction(scene)].map((fault) =>
    stragglers.before(fault),
  );

  const outagesOf = (round: number): Fault[] => {
    const others = round < rounds * EARLY_SHARE ? [...rig.outages, ...rig.earlyKills] : rig.outages;
    if (round < rounds - 1) return random.shuffled([...ofCluster, ...others]);
    // A bridge that lists again wakes every object, which would mend what the other faults broke.
    return [...random.shuffled(ofCluster), ...random.shuffled(others)];
  };

  const track = (faultsOf: (round: number) => Fault[]): Planned[] =>
    Array.from({ length: rounds }, (_, round) =>
      faultsOf(round).map((fault, slot, { length }) => {
        const place = round + (slot + random.fraction() / 2) / length;
        return { fault, atMs: (place * durationMs) / rounds };
      }),
    ).flat();

  return [track(outagesOf), track(() => random.shuffled(rig.steadyKills))];
}

/** A fault that runs long delays the rest of its track, and none is left out. */
export async function injectFaults(
  tracks: Planned[][],
  signal: AbortSignal,
  say: (text: string) => void,
): Promise<Injection[]> {
  const start = performance.now();
  const injections: Injection[] = [];

  const follow = async (track: Planned[]): Promise<void> => {
    for (const { fault, atMs } of track) {
      await sleep(Math.max(0, start + atMs - performance.now()), signal);
      signal.throwIfAborted();
      const evidence = await fault.inject();
      injections.push({ name: fault.name, evidence });
      say(`${fault.name}: ${evidence ?? 'no sign that it struck'}`);
    }
  };

  // Settled, so that no fault is still at work when the clean-up begins.
  for (const result of await Promise.allSettled(tracks.map(follow))) {
    if (result.status === 'rejected') throw result.reason;
  }
  return injections;
}
