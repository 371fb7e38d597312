import type { QueueDepth } from '../../shared/backend/ports.ts';
import { formatDuration } from '../../shared/base/time.ts';
import { isSettled, OBJECTS } from './churn.ts';
import type { MemorySample } from './fleet.ts';
import type { Counter } from './operator.ts';
import type { Injection } from './schedule.ts';
import type { Stragglers } from './stragglers.ts';
import type { Witness } from './witness.ts';

const MIB = 2 ** 20;
const MAX_HEAP_GROWTH = 2 * MIB;
const MAX_RSS_GROWTH = 16 * MIB;
/** In a shorter soak, caches and compiled code are still growing. */
const MEMORY_JUDGED_FROM_MS = 8 * 60_000;

export interface Check {
  verdict: 'ok' | 'FAILED' | 'skipped';
  text: string;
}

function check(holds: boolean, text: string): Check {
  return { verdict: holds ? 'ok' : 'FAILED', text };
}

function examples(names: readonly string[]): string {
  return names.length > 0 ? ` (see ${[...new Set(names)].slice(0, 5).join(', ')})` : '';
}

export function checkGenerations(counters: readonly Counter[]): Check {
  const behind = counters.filter((each) => !isSettled(each)).map(({ metadata }) => metadata.name);
  const settled = counters.length - behind.length;
  return check(
    settled === OBJECTS,
    `${settled} of ${OBJECTS} objects are at their last generation${examples(behind)}`,
  );
}

export function checkDeletions(replaced: number): Check {
  return check(replaced > 0, `${replaced} objects were finalized and made anew`);
}

export function checkStragglers({ names, checked, longestWaitMs }: Stragglers): Check {
  return check(
    names.length === 0,
    `${names.length} of the ${checked} changes pending before a relist had no run${examples(names)}; ` +
      `the longest wait was ${formatDuration(longestWaitMs)}`,
  );
}

/** Without edits in the midst of runs, nothing would have tempted two to overlap. */
export function checkOverlaps(witness: Witness, editsDuringRun: number): Check {
  const objects = witness.overlapping().map(({ object }) => object);
  return check(
    objects.length === 0 && editsDuringRun > 0,
    `${objects.length} of ${witness.runs.length} runs overlapped${examples(objects)}; ` +
      `${editsDuringRun} edits landed during a run of their object`,
  );
}

export function checkQueue({ deadLetters, waiting, delayed }: QueueDepth): Check {
  return check(
    deadLetters + waiting + delayed === 0,
    `${deadLetters} dead letters, and ${waiting + delayed} messages left in the queue`,
  );
}

export function spanOf(samples: readonly MemorySample[]): number {
  return (samples.at(-1)?.at ?? 0) - (samples[0]?.at ?? 0);
}

/** The first third of a process's life is its warm-up. The other two are compared by medians. */
export function checkMemory(
  name: string,
  samples: readonly MemorySample[],
  durationMs: number,
): Check {
  const lifeMs = spanOf(samples);
  if (durationMs < MEMORY_JUDGED_FROM_MS) {
    const needed = formatDuration(MEMORY_JUDGED_FROM_MS);
    return { verdict: 'skipped', text: `memory of ${name}: needs a soak of ${needed} or more` };
  }

  const third = Math.floor(samples.length / 3);
  const trend = (measure: 'heap' | 'rss'): { growth: number; text: string } => {
    const values = samples.map((sample) => sample[measure]);
    const [middle, last] = [median(values.slice(third, -third)), median(values.slice(-third))];
    const text = `${(middle / MIB).toFixed(1)} to ${(last / MIB).toFixed(1)} MiB`;
    return { growth: last - middle, text };
  };
  const [heap, rss] = [trend('heap'), trend('rss')];
  return check(
    lifeMs >= durationMs / 2 && heap.growth <= MAX_HEAP_GROWTH && rss.growth <= MAX_RSS_GROWTH,
    `memory of ${name} over ${formatDuration(lifeMs)}: ` +
      `live heap ${heap.text} (may grow by ${MAX_HEAP_GROWTH / MIB}), ` +
      `resident ${rss.text} (may grow by ${MAX_RSS_GROWTH / MIB})`,
  );
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** A kill may come just after a run has ended, so each kind of fault must strike, not each try. */
export function checkFaults(injections: readonly Injection[]): Check[] {
  return [...Map.groupBy(injections, ({ name }) => name)].map(([name, tries]) => {
    const struck = tries.filter(({ evidence }) => evidence !== undefined).length;
    return check(struck > 0, `${name} struck ${struck} of ${tries.length} times`);
  });
}
