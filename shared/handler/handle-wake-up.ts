import type { Cause, FollowUp } from '../../events/index.ts';
import { newRunId } from '../../events/run-id.ts';
import type { RunSummary, StoredRun } from '../../events/run-summary.ts';
import { deadRun } from '../backend/dead-run.ts';
import {
  describeLoop,
  LEASE_MARGIN_MS,
  type Lease,
  type RunRecord,
  type RunResult,
  type RunSubject,
  type Streak,
} from '../backend/run-record.ts';
import { messageOf } from '../base/errors.ts';
import type { Logger } from '../base/log.ts';
import { formatDuration } from '../base/time.ts';
import { forMember, type InstalledReconciler } from '../config/installation.ts';
import { hasReferences } from '../config/reference-targets.ts';
import { keyOf, type Metadata } from '../kube/object.ts';
import type { ChildListener } from '../run/context/children.ts';
import { executeRun, recordSetting, reportRun } from '../run/execute-run.ts';
import { whyLeftBehind } from '../run/left-behind.ts';
import { ReferenceNotes } from '../run/reference-notes.ts';
import type { Deadline } from '../run/world/deadline.ts';
import { dated } from './dated-result.ts';
import { decide, followUpFor, resultOf } from './decisions.ts';
import { isForNewSpec, versionOf } from './echoes.ts';
import type { Environment } from './environment.ts';
import { type FinishedRun, mayStartLoop, streakAfter } from './loops.ts';
import { presenceOf } from './member-checks.ts';
import type { MayRun } from './pause-cache.ts';
import { hotReads } from './reads/hot-reads.ts';
import { listedReads } from './reads/listed-reads.ts';
import { noteChild, readAhead } from './reads/read-ahead.ts';
import type { RunKeeper } from './run-keeper.ts';
import { followUpOf, MAX_ECHOES, type WakeUp } from './wake-up.ts';
import type { WithinClaims } from './within-claim.ts';

const NEW_REFERENCE = { reason: 'requeue', summary: 'it has a new reference' } as const;
const CHANGED_CHILD = { reason: 'requeue', summary: 'its child has changed' } as const;
/** DynamoDB charges for a claim by the kilobyte. */
const MAX_EVENTS_IN_LEASE = 3;

/** What the wake-ups of one invocation share. */
export interface Invocation {
  reconciler: InstalledReconciler;
  environment: Environment;
  deadline: Deadline;
  log: Logger;
  keeper: RunKeeper;
  mayRun: MayRun;
  withinClaims: WithinClaims;
  /** How many wake-ups wait for a slot, of one member only if one is given. */
  waitingIn(member?: string): number;
  /** Resolves once the queue has stored the follow-up. */
  send(followUp: FollowUp): Promise<void>;
}

/** A wake-up whose claim has won. */
interface Turn extends Invocation {
  wakeUp: WakeUp;
  record: RunRecord;
  lease: Lease;
  /** Of the object, once a run has read it. */
  metadata?: Metadata;
  /** If the run has read from a list or a watch: it stands for no event queued after this. */
  listedAt?: number;
}

/**
 * Claim, run, record, follow up, release. When this resolves, a run that read its state after the
 * wake-up was queued has finished, or a follow-up that leads to one is stored; only then may
 * its messages be acknowledged. `onRunEnd` hears when only the last three steps are left.
 */
export async function handleWakeUp(
  wakeUp: WakeUp,
  shared: Invocation,
  onRunEnd?: () => void,
): Promise<void> {
  const invocation = { ...shared, reconciler: forMember(shared.reconciler, wakeUp.key.member) };
  const { reconciler, environment, send } = invocation;
  const { clock, backend } = environment;
  const { key, after, sentAt, cause, echoes, background } = wakeUp;

  environment.hotObjects?.hear(wakeUp);
  // Before the claim, so that a failure to find out leaves no lease behind.
  const { isPaused, permit, refusal } = await invocation.mayRun(key);
  using _permit = permit;
  const lease = newLease(invocation, cause);
  const claim = { lease, after, sentBefore: sentAt + backend.clockSkewMs, echoes, background };
  const record = await backend.runRecords.claim(reconciler.id, key, claim);

  const identity = { id: reconciler.id, kind: reconciler.definition.for.kind };
  // After the claim: a member that comes back then brings events which this turn cannot make needless.
  const isWon = record.lease?.token === lease.token;
  const presence = isWon ? await presenceOf(reconciler, environment, key.member) : undefined;
  const setting = { isPaused, refusal, presence, now: clock.now(), reconciler: identity };
  const decision = decide(wakeUp, { claim, record }, setting);
  const turn = { ...invocation, wakeUp, record, lease };
  switch (decision.action) {
    case 'drop':
      return;
    case 'queue behind':
      await send(decision.followUp);
      // Only after the send: other events trust this mark, and send nothing.
      if (after !== undefined || decision.followUp.traces || echoes) return;
      return backend.runRecords.markQueued(reconciler.id, key, record.run);
    case 'hold':
      await send(decision.followUp);
      // With no result, or a real change that is on its way would be dropped in favour of this.
      return backend.runRecords.release(reconciler.id, key, lease);
    case 'postpone':
      return release(turn, decision.result, cause);
    case 'forget':
      return forget(turn);
    case 'report killed':
      return reportKilled(turn);
    case 'run':
      return await run(Object.assign(turn, invocation.withinClaims.of(permit)), onRunEnd);
  }
}

async function run(turn: Turn, onRunEnd?: () => void): Promise<void> {
  const { reconciler, environment, deadline, send, wakeUp, record, lease } = turn;
  const { key, cause } = wakeUp;
  const references = new ReferenceNotes(reconciler, (targets) =>
    environment.backend.references.note(reconciler.id, key, targets, deadline.signal),
  );

  const made: string[] = [];
  const children: string[] = [];
  const onChild: ChildListener = {
    named: (resource, ref) => noteChild(children, key, resource, ref),
    made(child, isNew) {
      // The echo of any other update is what shows a draft that never settles.
      if (!isNew && !isForNewSpec(wakeUp, reconciler)) return;
      const version = versionOf(child.metadata);
      if (made.length < MAX_ECHOES) made.push(version);
      environment.recentWrites?.note(key, version);
    },
  };
  const listed = listedReads(turn);
  const hot = hotReads(turn);
  const ahead = hot?.child
    ? undefined
    : readAhead({ ...turn, environment: (hot ?? turn).environment });

  const { dueAt } = wakeUp;
  const takesFootprint = record.streak !== undefined || mayStartLoop(wakeUp);
  const request = { id: lease.token, key, cause, references, dueAt, onChild, takesFootprint };
  const { summary, recording, lateFailure, footprint, metadata } = await executeRun(
    reconciler,
    (listed ?? ahead ?? hot ?? turn).environment,
    request,
    deadline,
  );
  onRunEnd?.();
  // Before the release, so that a crash leaves either the run or its lease.
  await keep(turn, { summary, recording });
  if (ahead) await deadline.race(ahead.idle());

  if (summary.outcome === 'killed') {
    // It ignored its deadline and may still be acting, so its lease must run out by itself.
    return followUp(turn, {
      outcome: 'killed',
      failures: record.failures,
      nextAt: lease.expiresAt,
    });
  }
  // Any other outcome is retried, and must keep its backoff.
  if (['done', 'requeued', 'terminal'].includes(summary.outcome)) {
    // The code may have caught the conflict over a remembered child.
    const why = references.areOutdated() ? NEW_REFERENCE : hot?.child?.wasOutdated && CHANGED_CHILD;
    if (why) await send(followUpOf({ key, cause: why }, environment.clock.now()));
  }
  // Its record is all that `kubewake status` knows it by, so a timer must not mark it as gone.
  const isLeftBehind = cause.reason !== 'wake' && whyLeftBehind(reconciler, key);
  const streak = noteStreak(turn, { outcome: summary.outcome, footprint });
  const result = {
    ...resultAfter(turn, summary),
    streak,
    made: ifAny(made),
    children: ifAny(children),
  };
  const ended = { ...turn, metadata, listedAt: (listed ?? hot)?.listedAt };
  await release(ended, isLeftBehind ? { outcome: 'done', failures: 0 } : result);

  lateFailure
    ?.then((failed) => retryLate(ended, failed, streak))
    .catch((error) =>
      turn.log.warn(`cannot retry a run that failed after its end: ${messageOf(error)}`),
    );
}

function ifAny(texts: string[]): string[] | undefined {
  return texts.length > 0 ? texts : undefined;
}

/** For an object whose member has left: its timers and references end, and nothing is sent to it. */
async function forget(turn: Turn): Promise<void> {
  const { reconciler, environment, deadline, wakeUp } = turn;
  if (hasReferences(reconciler)) {
    await environment.backend.references.note(
      reconciler.id,
      wakeUp.key,
      new Set(),
      deadline.signal,
    );
  }
  await release(turn, { outcome: 'skipped', failures: 0 });
}

/** Tells of each run that leaves its object looping. */
function noteStreak(
  turn: Turn,
  end: Pick<FinishedRun, 'outcome' | 'footprint'>,
): Streak | undefined {
  const { reconciler, environment, wakeUp, record, lease, log } = turn;
  const { key, cause, traces } = wakeUp;
  const now = environment.clock.now();
  const run = { ...end, reconciler: reconciler.id, cause, traces, startedAt: lease.startedAt };
  const streak = streakAfter(record.streak, run, now);
  if (streak?.heldUntil === undefined || streak === record.streak) return streak;

  const message = `it is looping, and is slowed by ${formatDuration(streak.heldUntil - now)}: ${describeLoop(streak)}`;
  log.warn(message, { object: keyOf(key), run: lease.token });
  environment.onLooping?.(key, streak);
  return streak;
}

/** For the earlier run, which never released the lease that this turn took over. */
async function reportKilled(turn: Turn): Promise<void> {
  const { reconciler, environment, wakeUp, record } = turn;
  const lease = record.replaced ?? turn.lease;
  const subject = lease.subject ?? subjectOf(turn, wakeUp.cause);
  const summary = deadRun(reconciler.id, wakeUp.key, lease, subject);
  reportRun(environment, summary);
  await keep(turn, { summary });
  await release(turn, resultAfter(turn, summary));
}

/** This takes no lease, as Lambda may freeze the process at any step of it. */
async function retryLate(turn: Turn, failed: StoredRun, streak?: Streak): Promise<void> {
  const { reconciler, environment, record } = turn;
  await keep(turn, failed);
  const result = dated({ ...resultAfter(turn, failed.summary), streak }, turn);
  await followUp(turn, result);
  await environment.backend.runRecords.revise(reconciler.id, record.key, record.run, result);
}

/** A slow store must not use up the time that is left for the follow-up and the release. */
async function keep(turn: Turn, run: StoredRun): Promise<void> {
  const { reconciler, environment, deadline, keeper, wakeUp } = turn;
  if (recordSetting(reconciler) === 'none') return;
  const kept = keeper.keep(run, wakeUp);
  if (!environment.backend.storesInOrder) await deadline.race(kept);
}

async function release(turn: Turn, result: RunResult, cause?: Cause): Promise<void> {
  const { reconciler, environment, record, lease, listedAt } = turn;
  // Before the release: once `done` moves, every earlier follow-up is dropped in favour of this.
  await followUp(turn, result, cause);
  await environment.backend.runRecords.release(
    reconciler.id,
    record.key,
    // A change that came after the list must still get its own run.
    { ...lease, startedAt: Math.min(lease.startedAt, listedAt ?? lease.startedAt) },
    dated(result, turn),
  );
}

async function followUp({ record, send }: Turn, result: RunResult, cause?: Cause): Promise<void> {
  const next = followUpFor(record, result, cause);
  if (next) await send(next);
}

function resultAfter({ reconciler, environment, record }: Turn, run: RunSummary): RunResult {
  return resultOf(run, record, reconciler.backoff, environment.clock.now());
}

/** From now until after the invocation must have ended. */
function newLease(invocation: Invocation, cause: Cause): Lease {
  const { reconciler, environment, deadline } = invocation;
  const startedAt = environment.clock.now();
  const expiresAt = Math.ceil(startedAt + deadline.hardTimeLeft() + LEASE_MARGIN_MS);
  const subject = recordSetting(reconciler) === 'none' ? undefined : subjectOf(invocation, cause);
  return { token: newRunId(startedAt), startedAt, expiresAt, subject };
}

function subjectOf({ reconciler, environment }: Invocation, cause: Cause): RunSubject {
  const { group, kind } = reconciler.definition.for;
  const events = cause.events?.slice(-MAX_EVENTS_IN_LEASE);
  const { codeVersion } = environment;
  return { cluster: reconciler.cluster, group, kind, cause: { ...cause, events }, codeVersion };
}
