import { type Lease, loopOf, type RunRecord, type RunResult } from '../backend/run-record.ts';
import type { Metadata } from '../kube/object.ts';

export interface Dating {
  /** As it was before this result. */
  record: RunRecord;
  lease: Lease;
  /** Of the object as the run read it. Absent if there was no run, or it did not get so far. */
  metadata?: Metadata;
  /** Set if the run read from a list or a watch. */
  listedAt?: number;
}

/**
 * Adds since when the object has been failing, looping or Terminating. Each outlasts a run, and the
 * history may not reach back to its start.
 */
export function dated(result: RunResult, dating: Dating): RunResult {
  const { record: earlier, lease, metadata, listedAt } = dating;
  const { startedAt } = earlier.replaced ?? lease;
  const { failures, outcome, waiting, streak } = result;
  const failedAt = earlier.failures > 0 && (earlier.failingSince ?? earlier.doneStartedAt);
  const loopedAt = loopOf(earlier, startedAt) && earlier.loopingSince;
  const deletedAt = metadata ? Date.parse(metadata.deletionTimestamp ?? '') : earlier.deletedAt;
  const isOver = outcome === 'skipped' || (outcome === 'done' && !waiting);
  return {
    ...result,
    ranAt: listedAt === undefined ? undefined : lease.startedAt,
    failingSince: failures > 0 ? failedAt || startedAt : undefined,
    loopingSince: streak?.heldUntil === undefined ? undefined : loopedAt || startedAt,
    deletedAt: (!isOver && deletedAt) || undefined,
  };
}
