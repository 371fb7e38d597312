import type { Cause, Trace } from '../../events/index.ts';
import type { Outcome } from '../../events/run-summary.ts';
import { isCurrent, type Streak } from '../backend/run-record.ts';
import { type FieldWrite, type Footprint, shortDigest } from '../run/world/footprint.ts';
import type { WakeUp } from './wake-up.ts';

/** So many runs in a row may change one field to no end before the object counts as looping. */
const FREE_RUNS = 20;
const FIRST_DELAY_MS = 1_000;
const MAX_LOOP_DELAY_MS = 300_000;

export interface FinishedRun {
  reconciler: string;
  cause: Cause;
  traces?: Trace[];
  outcome: Outcome;
  footprint?: Footprint;
  startedAt: number;
}

type Tally = Pick<Streak, 'runs' | 'isContested'> & { write?: FieldWrite };

/** No write brings a deploy, a relist, a resync or a first list. One that wakes many comes as follow-ups. */
export function mayStartLoop({ background, onlyEvents, cause }: WakeUp): boolean {
  return !background || (cause.reason === 'event' && !onlyEvents);
}

/**
 * The streak that a run leaves in its record. A run adds to it if it puts back a field that another
 * has changed, or if its own write woke it and it writes the same fields again though nothing that
 * it reads has changed. Work that makes progress does neither.
 */
export function streakAfter(
  earlier: Streak | undefined,
  run: FinishedRun,
  now: number,
): Streak | undefined {
  const { footprint, outcome } = run;
  if (outcome === 'skipped') return undefined;
  if (!footprint) return earlier;
  const known = earlier && continues(earlier, footprint, run.startedAt) ? earlier : undefined;

  const writes = footprint.writes.filter((write) => !known || tookEffect(write, footprint, known));
  if (writes.length === 0) {
    if (outcome === 'conflict' || outcome === 'failed') return known;
    return known?.isContested ? atRest(known, now) : undefined;
  }

  const { own, left, sent, sentAt } = footprint;
  const shape = shapeOf(writes);
  const version = writes.reduce((max, write) => Math.max(max, write.version), 0);
  const base = { uid: own.uid, generation: own.left, left, shape, sent, sentAt, version };
  const tally = tallyOf(known, run, { ...footprint, writes }, shape);
  if (!tally) return known && { ...atRest(known, now), ...base };

  const { runs, isContested, write } = tally;
  const delay = Math.min(FIRST_DELAY_MS * 2 ** (runs - FREE_RUNS), MAX_LOOP_DELAY_MS);
  const heldUntil = runs < FREE_RUNS ? undefined : now + delay;
  if (!write) return { ...base, runs, at: now };

  const { object, field, section } = write;
  const rival =
    rivalOver(write, run, isContested) ?? (isOn(known, write) ? known?.rival : undefined);
  const isRepeat = shape === known?.shape || undefined;
  return {
    ...base,
    runs,
    at: now,
    object,
    field,
    section,
    isContested,
    rival,
    heldUntil,
    isRepeat,
  };
}

/** Undefined if the run has no bearing on a contest that is under way. */
function tallyOf(
  known: Streak | undefined,
  { cause }: FinishedRun,
  { writes, found, sent }: Footprint,
  shape: string,
): Tally | undefined {
  const mayContest = (write: FieldWrite): boolean =>
    write.rival !== undefined || write.how === 'added' || isUnread(write);
  const again = writes.find((write) => isOn(known, write));

  // A timer is what the code asked for, so only its echo can make a loop.
  if (known && (cause.reason === 'event' || cause.reason === 'retry')) {
    const runs = known.runs + 1;
    const isPutBack = again && mayContest(again) && (!isUnread(again) || sent === known.sent);
    if (isPutBack && (known.isContested || again.rival)) {
      return { runs, write: again, isContested: true };
    }

    const echoes = writes.filter(({ object }) => cause.summary?.startsWith(`${object} `));
    const echo = echoes.find((write) => write === again) ?? echoes[0];
    if (found === known.left && shape === known.shape && echo) {
      return { runs: again || !known.isContested ? runs : 1, write: echo };
    }
    // As when a child's name holds the time.
    const successor = writes.find(({ field, how }) => field === '' && how === 'added');
    if (found === known.left && again?.field === '' && again.how === 'removed' && successor) {
      return { runs, write: successor };
    }
  }

  if (known && again) {
    // News explains this write. It takes a quiet run to end a loop, as news may come all the time.
    const runs = known.runs < FREE_RUNS ? Math.max(0, known.runs - 1) : known.runs;
    return { runs, write: again, isContested: mayContest(again) };
  }
  const write = writes.find(({ rival }) => rival) ?? writes.find(mayContest);
  if (known?.isContested && (known.runs > 0 || !write)) return undefined;
  return { runs: 0, write, isContested: write !== undefined };
}

/** A new spec is a fresh start, unless the spec is what is fought over. */
function continues(streak: Streak, { own }: Footprint, startedAt: number): boolean {
  const isSameSpec = streak.generation === own.found || streak.object === own.object;
  return streak.uid === own.uid && isSameSpec && isCurrent(streak, startedAt);
}

/** The other side of a contest may take its time, so the count outlasts a run that finds all well. */
function atRest({ heldUntil, ...streak }: Streak, now: number): Streak {
  return heldUntil === undefined ? streak : { ...streak, at: now };
}

function tookEffect(write: FieldWrite, { sent, sentAt }: Footprint, known: Streak): boolean {
  if (!isUnread(write)) return true;
  const isNew = write.how === 'latest' || sent !== known.sent || sentAt !== known.sentAt;
  return isNew && write.version > known.version;
}

/** A status reports on the other writes, so it counts only where there are none. */
function shapeOf(writes: FieldWrite[]): string {
  const acts = writes.filter(({ section }) => section !== 'status');
  const fields = (acts.length > 0 ? acts : writes).map(({ object, field, step = '' }) =>
    [object, field, step].join(' '),
  );
  return shortDigest([...new Set(fields)].sort());
}

/** Of an object that the run did not read, only its events tell. */
function rivalOver(write: FieldWrite, run: FinishedRun, isContested = false): string | undefined {
  if (!isUnread(write) || !isContested) return write.rival;
  const others = run.traces?.filter(({ writer }) => writer && !isOurs(writer, run.reconciler));
  return others?.findLast(({ object }) => object === write.object)?.writer;
}

/** Whether a change is only the loop going round, and so may wait. Any other must run at once. */
export function isPartOfLoop(
  trace: Trace,
  streak: Streak,
  { id, kind }: { id: string; kind: string },
): boolean {
  const { object, type, changed, writer } = trace;
  const isSeen = Number(trace.resourceVersion) <= streak.version;
  const isOurWrite = writer !== undefined && isOurs(writer, id);
  // Beside its loop an object may make progress, and the echoes of that must not wait.
  if (isSeen && isOurWrite && (streak.isRepeat || object === streak.object)) return true;

  const isSameKind = object.split(' ')[0] === streak.object?.split(' ')[0];
  if (type === 'deleted') {
    return streak.field === '' && (streak.isContested ? object === streak.object : isSameKind);
  }
  if (type === 'created') return false;

  // A child's controller answers each write, and a Deployment's does so in an annotation too.
  const isAnswer = changed.every((each) => each === 'status' || each === 'annotations');
  const isOfField = changed.some((section) => section === streak.section);
  if (!isOfField) return isAnswer && isSameKind && !object.startsWith(`${kind} `);

  if (object !== streak.object) return false;
  // managedFields name no writer for a removal, nor one of two in the same second.
  if (writer === undefined || isOurWrite) return isSeen || streak.isContested === true;
  return writer === streak.rival;
}

export function isOurs(writer: string, reconciler: string): boolean {
  return `${writer}/`.startsWith(`kubewake/${reconciler}/`);
}

function isOn(streak: Streak | undefined, { object, field }: FieldWrite): boolean {
  return streak?.object === object && streak.field === field;
}

function isUnread({ how }: FieldWrite): boolean {
  return how === 'sent' || how === 'latest';
}
