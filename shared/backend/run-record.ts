import type { ObjectKey, Section } from '../../events/index.ts';
import type { Outcome, RunSummary } from '../../events/run-summary.ts';

/** What the history needs to list a run that dies. */
export type RunSubject = Pick<RunSummary, 'cluster' | 'group' | 'kind' | 'cause' | 'codeVersion'>;

/** A lease outlasts its invocation by this much, for clock skew and requests still on their way. */
export const LEASE_MARGIN_MS = 10_000;
/** A message stays hidden this much longer than its lease lasts. */
export const VISIBILITY_MARGIN_MS = 5_000;

export interface Lease {
  /** The run's id. */
  token: string;
  startedAt: number;
  expiresAt: number;
  /** Absent if the reconciler keeps no history. */
  subject?: RunSubject;
}

export interface Wait {
  /** As the latest run gave it. */
  reason: string;
  /** When the first of the runs in a row that waited had ended, whatever its reason. */
  since: number;
}

/** Runs in a row that changed one field to no end. It holds paths and digests, and no value. */
export interface Streak {
  runs: number;
  /** When the last of them ended. */
  at: number;
  /** Set once the object counts as looping: the loop's own events wake it no sooner. */
  heldUntil?: number;
  /** Such as `ConfigMap default/web`. */
  object?: string;
  /** A path in that object, or nothing for the whole of it. */
  field?: string;
  section?: Section;
  /** The field was last put back after a change by someone else, who may be known as `rival`. */
  isContested?: boolean;
  rival?: string;
  /** The last run changed just the fields that the one before did. */
  isRepeat?: boolean;
  /** The rest is from the last run's footprint, to compare the next with. */
  uid: string;
  generation?: number;
  left: string;
  shape: string;
  sent: string;
  sentAt: string;
  /** The highest resourceVersion that it wrote. */
  version: number;
}

/** A streak that has had no run for this long, beyond its hold, is over. */
const STREAK_GAP_MS = 60_000;

export function isCurrent({ at, heldUntil = at }: Streak, now: number): boolean {
  return now < heldUntil + STREAK_GAP_MS;
}

/** The streak of an object that counts as looping. */
export function loopOf({ streak }: RunResult, now: number): Streak | undefined {
  return streak?.heldUntil !== undefined && isCurrent(streak, now) ? streak : undefined;
}

export function describeLoop({
  object,
  field,
  rival,
  isContested,
}: Pick<Streak, 'object' | 'field' | 'rival' | 'isContested'>): string {
  const what = field ? `${field} of ${object} keeps changing` : `${object} keeps being replaced`;
  if (rival) return `${what}; ${rival} also writes it`;
  return `${what}; ${isContested ? 'something else undoes each write' : 'each run writes it anew'}`;
}

/** What a run leaves behind for the next one, and for `kubewake status`. */
export interface RunResult {
  /** Failures in a row. */
  failures: number;
  outcome?: Outcome;
  error?: string;
  waiting?: Wait;
  /** When its follow-up is due. */
  nextAt?: number;
  /** A run was killed and none has ended since, so the next one runs beside no other. */
  alone?: boolean;
  streak?: Streak;
  /** When the run began, if it read from a list or a watch: `doneStartedAt` is then earlier. */
  ranAt?: number;
  /** When the first of the failures in a row began. */
  failingSince?: number;
  loopingSince?: number;
  /** The object's `deletionTimestamp`, while its runs have work left. */
  deletedAt?: number;
  /** Versions of its children that `ctx.own` made and returned. Their events need no run. */
  made?: string[];
  /** Children that it named, such as `configmaps web`. The next run reads them ahead. */
  children?: string[];
}

/** The state of one object under one reconciler. Times are milliseconds since the epoch. */
export interface RunRecord extends RunResult {
  key: ObjectKey;
  /** The number of the latest claim. */
  run: number;
  /** The number of the latest release. */
  done: number;
  /** When the run numbered `done` began, or the list that it read from did; 0 if there is none. */
  doneStartedAt: number;
  /** Since when no claim has found the lease of that run, if the store knows. */
  freeSince?: number;
  /** While this equals `run`, a follow-up for a run after the present one is on its way. */
  queued: number;
  lease?: Lease;
  /** The latest claim took over a lease that had expired. */
  tookOver?: boolean;
  /** That lease, until the release. */
  replaced?: Lease;
}

export interface Claim {
  lease: Lease;
  /** Do not claim if a run numbered above this has finished. */
  after?: number;
  /** Do not claim if a run that began after this time has finished. */
  sentBefore: number;
  /** Do not claim if the last run made all these versions. */
  echoes?: readonly string[];
  /** The claim may wait a little, to share a write. */
  background?: boolean;
}

export interface RunRecords {
  /**
   * One atomic step. If `canClaim` holds, it sets the lease, `tookOver` and `replaced`, and raises
   * `run` by one. Returns the record as it then is, so the caller has won if the lease has its token.
   */
  claim(reconciler: string, key: ObjectKey, claim: Claim): Promise<RunRecord>;
  /** Sets `queued` to `run`, if that is still the record's `run`. */
  markQueued(reconciler: string, key: ObjectKey, run: number): Promise<void>;
  /**
   * If the lease still has this token: drops it, sets `done` to `run` and `doneStartedAt` to its
   * start, notes `freeSince`, and replaces every field of the result. Otherwise does nothing. With
   * no result it only drops the lease, so that no wake-up is taken for seen.
   */
  release(reconciler: string, key: ObjectKey, lease: Lease, result?: RunResult): Promise<void>;
  /** Replaces the result of the run numbered `run`, if it was released and no claim has followed. */
  revise(reconciler: string, key: ObjectKey, run: number, result: RunResult): Promise<void>;
  /** With `keys`, only the records of those, which costs the same however many others there are. */
  list(reconciler: string, keys?: readonly ObjectKey[]): AsyncIterable<RunRecord>;
}

export function newRunRecord(key: ObjectKey): RunRecord {
  return { key, run: 0, done: 0, doneStartedAt: 0, queued: 0, failures: 0 };
}

/**
 * A finished run has already seen whatever the claim was meant to look at, or has left a follow-up
 * that will. A claim that was released with no run, as in a pause, always leaves one.
 */
export function isSuperseded(record: RunRecord, { after, sentBefore, echoes }: Claim): boolean {
  if (echoes?.every((version) => record.made?.includes(version))) return true;
  return (after !== undefined && record.done > after) || record.doneStartedAt > sentBefore;
}

/**
 * For a record that has just been claimed: what is read after this time holds every earlier run's
 * writes, and every change whose wake-up went to wait behind one of them.
 */
export function undisturbedSince({ run, done, freeSince }: RunRecord): number {
  if (run === 1) return 0;
  return (run === done + 1 && freeSince) || Number.POSITIVE_INFINITY;
}

export function canClaim(record: RunRecord, claim: Claim): boolean {
  const held = record.lease !== undefined && record.lease.expiresAt > claim.lease.startedAt;
  return !held && !isSuperseded(record, claim);
}
