import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** The young generation's size, and by how much the old one may grow between two collections. */
const HEAPS = {
  // Room for the events that wait for the bus and the runs in progress, so that few outlive a collection.
  single: { youngMb: 24, growthPercent: 30 },
  // Members publish little at a time.
  fleetBridge: { youngMb: 6, growthPercent: 30 },
  // Each full collection holds up every member's runs.
  fleetRunner: { youngMb: 12, growthPercent: 100 },
};

const FLAGS = [
  // With so little surviving, helper threads cost more than they save.
  '--no-parallel-scavenge',
  // After one burst, V8 would take what each run allocates for long-lived, and keep all that it holds.
  '--no-allocation-site-pretenuring',
  // Most code gains less from the last of the compilers than that costs, unless it stays hot.
  '--invocation-count-for-turbofan=30000',
  // Inlining makes the middle one compile, and discard, far more than it saves.
  '--no-maglev-inlining',
  // Optimising undici's HTTP parser takes tens of megabytes, and a watch is nearly all body.
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
];

/** For before the code is loaded, which would grow the young generation past what is wanted. */
export function holdYoungGeneration(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/**
 * For a bridge or a runner; call it before connecting. Nearly all that either allocates is soon
 * garbage, and V8 would answer that by growing the heap to several times the index.
 */
export function keepHeapSmall(use: keyof typeof HEAPS = 'single'): void {
  const { youngMb, growthPercent } = HEAPS[use];
  for (const flag of [...FLAGS, `--heap-growing-percent=${growthPercent}`])
    setFlagsFromString(flag);

  // The young generation's limit is fixed once Node has started, but its rate of growth is not.
  let mayGrow: boolean | undefined;
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    const isSmall = (young?.space_size ?? 0) < youngMb * 2 ** 20;
    if (isSmall !== mayGrow) setFlagsFromString(`--semi-space-growth-factor=${isSmall ? 2 : 1}`);
    mayGrow = isSmall;
  }).observe({ type: 'gc' });
}

/**
 * Much of a runner's code is called once for each event, and V8 would optimise it only after some
 * 500 of them. This takes about 10 MB. Call it once the code is loaded, or the loader is compiled too.
 */
export function compileEarly(): void {
  setFlagsFromString('--invocation-count-for-maglev=20');
  setFlagsFromString('--minimum-invocations-after-ic-update=10');
}
