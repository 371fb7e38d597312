import type { ObjectKey, ObjectRef } from '../../events/index.ts';
import type { Outcome, RunSummary } from '../../events/run-summary.ts';
import { NEVER_FINISHED } from '../../shared/backend/dead-run.ts';
import type { Backend, DeadLetter, History, QueueDepth } from '../../shared/backend/ports.ts';
import { describeLoop, loopOf, type RunRecord } from '../../shared/backend/run-record.ts';
import { mapConcurrently } from '../../shared/base/concurrency.ts';
import { type InstalledReconciler, isInFleet } from '../../shared/config/installation.ts';
import { keyOf } from '../../shared/kube/object.ts';
import { whyLeftBehind } from '../../shared/run/left-behind.ts';
import { type BridgeStatus, bridgeStatus } from './status-bridge.ts';
import { type FleetStatus, fleetStatus, membership, withOnly } from './status-fleet.ts';
import { type Observation, observationOf } from './status-observe.ts';
import { type PauseScope, pauseOver, scopeOf } from './status-pauses.ts';
import { depthIfAny } from './status-queue.ts';

export interface ReconcilerIdentity {
  id: string;
  cluster: string;
  group: string;
  kind: string;
  mode: 'apply' | 'observe';
  /** The fleets that it uses. If `cluster` is one, its objects are in members. */
  fleets?: string[];
  /** Whether it only observes in some members. */
  observesSome?: boolean;
  /** If it has a finalizer: its operator's name, as `kubewake release` takes it. */
  finalizerOf?: string;
  /** It is known only from its runs, so it may be an admission, or have been removed. */
  isOnlyRecorded?: boolean;
  /** Why an object that had runs gets no more, and needs a person. */
  whyLeftBehind?(key: ObjectRef): string | undefined;
}

/** In the order in which they deserve attention. */
const STATES = ['failing', 'looping', 'paused', 'running', 'waiting'] as const;

/** Times are milliseconds since the epoch. */
export interface ObjectStatus extends ObjectKey {
  state: (typeof STATES)[number];
  /** Failures in a row. */
  failures: number;
  outcome?: Outcome;
  error?: string;
  /** What its last run said that it waits for, or why it loops. Absent if it waits only for a timer. */
  reason?: string;
  waitingSince?: number;
  failingSince?: number;
  loopingSince?: number;
  /** Set while it is Terminating. */
  deletedAt?: number;
  /** When the run in progress began, or else the last one. */
  ranAt?: number;
  nextAt?: number;
  pausedAt?: number;
  /** Set if the pause is that of its whole member, or of its namesakes in every member. */
  pausedWith?: PauseScope;
  /** What keeps changing, and the field manager that also writes it, if one is known. */
  loop?: { object?: string; field?: string; otherWriter?: string; runs: number };
  /** The id of the recorded run that failed. */
  run?: string;
}

export interface ReconcilerStatus
  extends Omit<ReconcilerIdentity, 'whyLeftBehind' | 'isOnlyRecorded'> {
  /** Set while the whole reconciler is paused. */
  pausedAt?: number;
  /** The members in which all of it is paused. */
  pausedMembers: { member: string; pausedAt: number }[];
  /** Objects whose last run went well, and left nothing to wait for. */
  settled: number;
  /** All the others, the most urgent first. */
  objects: ObjectStatus[];
  queue: QueueDepth;
  /** Some of them. */
  deadLetters: DeadLetter[];
  observation?: Observation;
}

export interface Status {
  time: number;
  bridge: BridgeStatus;
  /** Set if it covers only this member. */
  member?: string;
  fleets: FleetStatus[];
  reconcilers: ReconcilerStatus[];
}

interface Narrowing {
  member?: string;
  /** The reconciler's own, if that has been read already. */
  fleet?: FleetStatus;
  /** Only the records of these objects are read, so the counts are of those alone. */
  keys?: readonly ObjectKey[];
}

/** Each costs a query, so only the first few failing objects get their run's id. */
const MAX_LINKED_RUNS = 20;
/** Without a configuration, so many of the last runs tell which reconcilers there are. */
export const RUNS_THAT_NAME_RECONCILERS = 1_000;
const DAY_MS = 86_400_000;

export function identityOf(reconciler: InstalledReconciler): ReconcilerIdentity {
  const { id, cluster, definition, instance } = reconciler;
  const { group, kind } = definition.for;
  return {
    id,
    cluster,
    group,
    kind,
    mode: instance.mode,
    fleets: Object.keys(reconciler.fleets),
    observesSome: isInFleet(reconciler) && !reconciler.member && instance.modeByName !== undefined,
    finalizerOf: definition.finalizer === undefined ? undefined : instance.name,
    whyLeftBehind: (key) => whyLeftBehind(reconciler, key),
  };
}

/** For want of a configuration: the reconcilers that have recorded a run of late. */
export async function recordedReconcilers(history: History): Promise<ReconcilerIdentity[]> {
  const found = new Map<string, ReconcilerIdentity>();
  for await (const run of history.runs({ last: RUNS_THAT_NAME_RECONCILERS })) {
    found.set(run.reconciler, reconcilerOfRun(run));
  }
  return [...found.values()];
}

export function reconcilerOfRun(run: RunSummary): ReconcilerIdentity {
  const { reconciler: id, cluster, group, kind, dryRun, member } = run;
  const fleets = member === undefined ? [] : [cluster];
  return {
    id,
    cluster,
    group,
    kind,
    fleets,
    mode: dryRun ? 'observe' : 'apply',
    isOnlyRecorded: true,
  };
}

/** How things stand, from the backend alone. With `member`, in that member only. */
export async function readStatus(
  backend: Backend,
  all: readonly ReconcilerIdentity[],
  now: number,
  member?: string,
): Promise<Status> {
  const names = new Set(all.flatMap(({ fleets = [] }) => fleets));
  const [bridge, whole] = await Promise.all([
    bridgeStatus(backend, now),
    Promise.all([...names].map((name) => fleetStatus(backend, name, now))),
  ]);
  const fleets = member === undefined ? whole : withOnly(member, whole);
  const statuses = await mapConcurrently(all, 8, async (each) => {
    const fleet = fleets.find(({ name }) => name === each.cluster);
    if (member !== undefined && !fleet) return [];
    return reconcilerStatus(backend, each, now, { member, fleet });
  });
  return { time: now, bridge, member, fleets, reconcilers: statuses.flat() };
}

export async function reconcilerStatus(
  backend: Backend,
  { whyLeftBehind: leftBehind, isOnlyRecorded, ...identity }: ReconcilerIdentity,
  now: number,
  { member, fleet, keys }: Narrowing = {},
): Promise<ReconcilerStatus> {
  const { runRecords, pauses, queues, history, hasRunner } = backend;
  const { id, cluster } = identity;
  const [stored, allPauses, queue, ownFleet] = await Promise.all([
    Array.fromAsync(runRecords.list(id, keys)),
    pauses.list(id),
    isOnlyRecorded ? depthIfAny(queues, id) : queues.depth(id),
    fleet ?? (identity.fleets?.includes(cluster) ? fleetStatus(backend, cluster, now) : undefined),
  ]);
  const isChosen = (name = member): boolean => member === undefined || name === member;
  // The records of a member that has left are kept for a while.
  const isMember = membership(ownFleet);
  const isShown = ({ key }: RunRecord): boolean => isMember(key.member) && isChosen(key.member);
  const records = stored.filter(isShown);
  const paused = allPauses.filter((each) => isChosen(each.object?.member ?? each.member));
  const pauseOn = pauseOver(paused);

  const isAbandoned = hasRunner?.() === false;
  const objects = new Map<string, ObjectStatus>();
  for (const record of records) {
    const { key, outcome, doneStartedAt, ranAt: waitingSince = doneStartedAt } = record;
    const reason = outcome !== 'skipped' && leftBehind?.(key);
    const pause = pauseOn(key);
    const status: ObjectStatus | undefined = reason
      ? { ...key, state: 'waiting', failures: 0, reason, waitingSince }
      : objectStatus(record, { pausedAt: pause?.since, isAbandoned }, now);
    const pausedWith = status?.state === 'paused' && pause && scopeOf(pause);
    if (status) objects.set(keyOf(key), pausedWith ? { ...status, pausedWith } : status);
  }
  for (const { object, since } of paused) {
    if (!object) continue;
    const { pausedWith: _, ...known } = objects.get(keyOf(object)) ?? { failures: 0 };
    objects.set(keyOf(object), { ...object, ...known, state: 'paused', pausedAt: since });
  }

  const sorted = [...objects.values()].sort(byUrgency);
  const failing = sorted.filter(({ state }) => state === 'failing').slice(0, MAX_LINKED_RUNS);
  await mapConcurrently(failing, 4, async (object) => {
    const { namespace, name, member, ranAt: since } = object;
    const query = { reconciler: id, namespace, name, member, since, last: 1 };
    for await (const run of history.runs(query)) object.run = run.died ? undefined : run.id;
  });

  const isGone = ({ outcome }: RunRecord): boolean => outcome === 'skipped';
  const present = records.filter((record) => !isGone(record));
  const observed = {
    since: present.reduce((min, each) => Math.min(min, each.doneStartedAt || min), now) - DAY_MS,
    gone: stored.filter((each) => isGone(each) || !isShown(each)).map(({ key }) => key),
    member,
  };
  return {
    ...identity,
    pausedAt: paused.find((each) => !each.object && !each.member)?.since,
    pausedMembers: paused.flatMap(({ member, since }) =>
      member ? { member, pausedAt: since } : [],
    ),
    settled: present.filter(({ key }) => !objects.has(keyOf(key))).length,
    objects: sorted,
    queue,
    deadLetters: queue.deadLetters > 0 ? await queues.peekDeadLetters(id) : [],
    observation:
      !keys && (identity.mode === 'observe' || identity.observesSome)
        ? await observationOf(history, id, observed)
        : undefined,
  };
}

/** Undefined for an object that is settled or gone. */
function objectStatus(
  record: RunRecord,
  { pausedAt, isAbandoned }: { pausedAt?: number; isAbandoned: boolean },
  now: number,
): ObjectStatus | undefined {
  const { key, failures, outcome, error, nextAt, lease, failingSince, loopingSince, deletedAt } =
    record;
  const isSettled = failures === 0 && nextAt === undefined && !lease && !record.waiting;
  if (isSettled && !record.streak) return undefined;

  const lastRanAt = record.ranAt ?? record.doneStartedAt;
  const ranAt = lease?.startedAt ?? lastRanAt;
  const { reason, since: waitingSince } = record.waiting ?? {};
  const times = { waitingSince, failingSince, loopingSince, deletedAt, ranAt, nextAt };
  const known = { ...key, failures, outcome, error, reason, ...times };

  if (lease && (isAbandoned || lease.expiresAt <= now)) {
    const killed = { failures: failures + 1, outcome: 'killed', error: NEVER_FINISHED } as const;
    return { ...known, ...killed, state: 'failing', nextAt: Math.min(lease.expiresAt, now) };
  }
  if (pausedAt !== undefined && nextAt !== undefined)
    return { ...known, state: 'paused', pausedAt };
  const streak = loopOf(record, now);
  if (streak) {
    const { object, field, rival: otherWriter, runs, heldUntil = now } = streak;
    return {
      ...known,
      state: failures > 0 && outcome !== 'conflict' ? 'failing' : 'looping',
      reason: describeLoop(streak),
      loop: { object, field, otherWriter, runs },
      nextAt: Math.min(heldUntil, nextAt ?? heldUntil),
    };
  }
  // A first conflict is routine: a fresh run is already on its way.
  if (failures > (outcome === 'conflict' ? 1 : 0)) {
    return { ...known, state: 'failing', ranAt: lastRanAt };
  }
  if (lease) return { ...known, state: 'running' };
  return nextAt === undefined && !reason ? undefined : { ...known, state: 'waiting' };
}

/** Objects that wait only for a timer come last. */
function byLongestWait(a: { waitingSince?: number }, b: { waitingSince?: number }): number {
  return (a.waitingSince ?? Number.MAX_VALUE) - (b.waitingSince ?? Number.MAX_VALUE);
}

function byUrgency(a: ObjectStatus, b: ObjectStatus): number {
  return (
    STATES.indexOf(a.state) - STATES.indexOf(b.state) ||
    b.failures - a.failures ||
    byLongestWait(a, b) ||
    keyOf(a).localeCompare(keyOf(b))
  );
}
