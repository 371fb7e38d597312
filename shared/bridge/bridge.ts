import type { Bus, Checkpoints } from '../backend/ports.ts';
import type { Logger } from '../base/log.ts';
import { type Clock, sleep, systemClock } from '../base/time.ts';
import type { WatchPlan } from '../config/plan.ts';
import type { Connections } from '../kube/connection.ts';
import { loadBookmarks, snapshotOfBookmarks } from './bookmarks.ts';
import { Checkpointer } from './checkpointer.ts';
import {
  type BridgeReport,
  type ClaimHealth,
  isStarting,
  reportFilter,
  type WatchHealth,
} from './health.ts';
import { Problems } from './problems.ts';
import { Publisher } from './publisher.ts';
import { DEFAULT_TUNING, type Polling, type Runtime, type Tuning } from './runtime.ts';
import { Schedule } from './schedule.ts';
import { Succession } from './succession.ts';
import { restAfterSaving } from './watch-checkpoint.ts';
import { Watcher } from './watcher.ts';

export interface BridgeOptions {
  plan: WatchPlan;
  connections: Connections;
  bus: Bus;
  checkpoints: Checkpoints;
  log: Logger;
  clock?: Clock;
  /** How long new bus rules take to apply. A deploy wakes every object once more after that. */
  rulesSettleMs?: number;
  /** A successor is already running when this one stops, so its report must be left standing. */
  handsOver?: boolean;
  /** When that successor is expected to start. */
  successorAt?: number;
  /** For its report. */
  claims?(): ClaimHealth[];
  /** False for a fleet's member, whose health is in its fleet's report. */
  isReported?: boolean;
  /** For a fleet's member: it keeps its watches' bookmarks together, as each write may be billed. */
  poolsBookmarks?: boolean;
  tuning?: Partial<Tuning>;
  polling?: Polling;
  onChange?: Runtime['onChange'];
}

export interface Bridge {
  /** Closes the watches, publishes what it can within a bound, and saves the checkpoints. */
  stop(): Promise<void>;
  health(): WatchHealth[];
  report(): BridgeReport;
  readonly watchers: readonly Watcher[];
  readonly schedule: Schedule;
  readonly runtime: Runtime;
}

/** With `handsOver`, a predecessor goes on watching for about so long after this one's start. */
export const HANDOVER_MS = 10_000;

/** Forwards the planned changes of single clusters to the bus, retrying every failure, until stopped. */
export function startBridge(options: BridgeOptions): Bridge {
  const { plan, connections, bus, checkpoints, log, clock = systemClock, rulesSettleMs } = options;
  const { polling } = options;
  const poolsBookmarks = options.poolsBookmarks && !polling;
  const tuning = { ...DEFAULT_TUNING, ...options.tuning };
  const stopping = new AbortController();
  const { signal } = stopping;

  const succession = new Succession(options.successorAt, clock);
  const problems = new Problems(log);
  const publisher = new Publisher(bus, problems, tuning);
  const checkpointer = new Checkpointer(checkpoints, problems, log, tuning.retry);
  // Apart from the checkpoints, which wait for the bus: a report must be able to say that it fails.
  const reporter = new Checkpointer(checkpoints, problems, log, tuning.retry);
  const runtime: Runtime = {
    connections,
    publisher,
    checkpointer,
    problems,
    log,
    clock,
    tuning,
    watchSeconds: () => polling?.watchSeconds ?? succession.watchSeconds(),
    bookmarks: poolsBookmarks ? loadBookmarks(checkpointer, signal) : polling?.bookmarks,
    onChange: options.onChange,
    signal,
  };

  const watchers = plan.watches
    .filter(({ cluster }) => !plan.fleets?.some(({ name }) => name === cluster))
    .map((watch) => new Watcher(watch, runtime));
  const schedule = new Schedule({ revision: plan.revision, rulesSettleMs }, watchers, runtime);
  const watching = Promise.all([...watchers, schedule].map((part) => part.run()));
  const health = (): WatchHealth[] => watchers.map((watcher) => watcher.health());

  async function saveCheckpoints(): Promise<boolean> {
    const withBookmarks = succession.takeTurn(signal.aborted);
    const snapshots = [...watchers.map(({ progress }) => progress), schedule].flatMap(
      (part) => part.snapshot(withBookmarks && !runtime.bookmarks) ?? [],
    );
    if (withBookmarks && poolsBookmarks) snapshots.push(...snapshotOfBookmarks(watchers));
    // Taken first and saved after: a checkpoint then covers no event that the bus has yet to accept.
    return (await publisher.flushed()) && checkpointer.save(snapshots);
  }

  const report = (): BridgeReport => ({
    reportedAt: clock.now(),
    revision: plan.revision,
    watches: health(),
    claims: options.claims?.(),
    ...(signal.aborted && watchers.length === 0 && { hasStopped: true }),
  });
  const handedOverAt = clock.now() + HANDOVER_MS;
  const newsIn = reportFilter();
  /** False after a report of watches that are starting, as well: that one is outdated in a moment. */
  async function saveReport(): Promise<boolean> {
    if (polling) return false;
    const isEarly = health().some(isStarting);
    // During a handover, the other bridge's report is the true one.
    if (options.handsOver && (signal.aborted || (isEarly && clock.now() < handedOverAt)))
      return false;
    return (await reporter.save(newsIn(report()))) && !isEarly;
  }

  /** Looks often, pauses after each write, and saves a last time once the watches have closed. */
  async function keepSaving(
    save: () => Promise<boolean>,
    restMs = () => tuning.checkpointMs,
    dueInMs = () => Infinity,
  ): Promise<void> {
    const pause = (ms: number): Promise<void> => sleep(Math.min(ms, dueInMs()), signal);
    const lookMs = tuning.checkpointMs / 10;
    await pause(lookMs);
    while (!signal.aborted) await pause((await save()) ? restMs() : lookMs);
    await watching;
    await save();
  }
  // At once, since the report that stands is that of an earlier bridge.
  const reporting = options.isReported !== false && saveReport().then(() => keepSaving(saveReport));
  const restMs = (): number => restAfterSaving(watchers, tuning.checkpointMs);
  const saving = keepSaving(saveCheckpoints, restMs, () => succession.saveInMs);
  const finished = Promise.all([saving, reporting]);

  async function stop(): Promise<void> {
    stopping.abort(new Error('the bridge has stopped'));
    publisher.finish();
    const patience = new AbortController();
    const inTime = await Promise.race([
      finished.then(() => true),
      sleep(tuning.stopTimeoutMs, patience.signal).then(() => false),
    ]);
    patience.abort();
    for (const part of [publisher, checkpointer, reporter]) part.close();
    if (!inTime) log.warn('stopped before all was saved; the next bridge repeats those events');
  }
  let stopped: Promise<void> | undefined;

  return { watchers, schedule, runtime, health, report, stop: () => (stopped ??= stop()) };
}
