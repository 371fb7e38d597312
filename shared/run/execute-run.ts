import type { Cause, ObjectKey } from '../../events/index.ts';
import { timeOfRunId } from '../../events/run-id.ts';
import { RUN_SUMMARY_VERSION, type RunSummary, type StoredRun } from '../../events/run-summary.ts';
import { messageOf } from '../base/errors.ts';
import { stringifyJson } from '../base/json-text.ts';
import type { Settings } from '../config/config.ts';
import { forMember, type InstalledReconciler } from '../config/installation.ts';
import { remedyFor } from '../kube/errors.ts';
import type { KubeObject, Metadata } from '../kube/object.ts';
import type { ChildListener } from './context/children.ts';
import { writeFailureEvent } from './context/kube-event.ts';
import type { RunEnvironment } from './environment.ts';
import { maskRecording } from './recording/mask-recording.ts';
import { isSampled } from './recording/quiet-sample.ts';
import { Recorder } from './recording/recorder.ts';
import type { ReferenceNotes } from './reference-notes.ts';
import { logSummary, runLog } from './run-log.ts';
import { startRun, type Work } from './start-run.ts';
import { type Deadline, deadlineOf } from './world/deadline.ts';
import { type Footprint, FootprintWatch } from './world/footprint.ts';

export interface RunRequest {
  id: string;
  key: ObjectKey;
  cause: Cause;
  /** Only for a run that holds its object's lease. */
  references?: ReferenceNotes;
  /** Since when its wake-up has been due. */
  dueAt?: number;
  work?: Work;
  onChild?: ChildListener;
  takesFootprint?: boolean;
}

/** The time for the Kubernetes Event of a failure that comes after its invocation. */
const LATE_EVENT_MS = 10_000;

/** What a dry run would have changed is known only from its recording. */
export function recordSetting({ instance, settings }: InstalledReconciler): Settings['record'] {
  return instance.mode === 'observe' ? 'all' : settings.record;
}

/**
 * Runs the reconciler once against the live world, and reports the run. Never throws. If the run
 * ended well and work that it left behind throws, `lateFailure` resolves with it as failed.
 */
export async function executeRun(
  installed: InstalledReconciler,
  environment: RunEnvironment,
  { id, key, cause, references, dueAt, work, onChild, takesFootprint }: RunRequest,
  deadline: Deadline,
): Promise<
  StoredRun & { lateFailure?: Promise<StoredRun>; footprint?: Footprint; metadata?: Metadata }
> {
  const { clock, codeVersion, readSecret, onSample, fleets } = environment;
  const reconciler = forMember(installed, key.member);
  const { cluster, definition } = reconciler;
  const { group, kind } = definition.for;
  const untraced = {
    version: RUN_SUMMARY_VERSION,
    id,
    reconciler: reconciler.id,
    cluster,
    group,
    kind,
    ...key,
    // From its id, so that every account of the run has the same time.
    time: new Date(timeOfRunId(id) ?? clock.now()).toISOString(),
    durationMs: 0,
    cause,
    codeVersion,
  } as const;
  const waitedMs = dueAt === undefined ? 0 : Math.max(0, clock.now() - dueAt);
  const trace = environment.tracer?.startRun(untraced, waitedMs);
  const head = trace?.traceId ? { ...untraced, traceId: trace.traceId } : untraced;
  const log = runLog(environment.log, head);
  const record = recordSetting(reconciler);
  const recorder = record === 'none' ? undefined : new Recorder(deadline.signal);
  const started = performance.now();

  let object: KubeObject | undefined;
  const onRead = (read: KubeObject): void => {
    object = read;
  };
  const world = environment.openWorld(deadline, { id, reconciler: reconciler.id, key });
  const { readEndpoint } = world;
  const scope = {
    reconciler,
    world,
    log,
    readSecret,
    readEndpoint,
    fleets,
    references,
    onRead,
    onChild,
    onSample,
    work,
  };
  const watch = takesFootprint ? new FootprintWatch() : undefined;
  const run = startRun(scope, head, { deadline, recorder, footprint: watch, trace });
  environment.onStart?.({ id, reconciler: reconciler.id, waitedMs });
  const end = (await deadline.race(run.end)) ?? {
    outcome: 'killed',
    error: deadline.signal.reason,
  };
  world.close();
  // Node tells of a forgotten promise's rejection only at the end of this turn.
  await new Promise((resolve) => setImmediate(resolve));

  const durationMs = Math.round(performance.now() - started);
  const summary = await conclude(deadline);
  trace?.end(summary, (text) => run.secrets.scrub(text));
  const endedWell = summary.outcome === 'done' || summary.outcome === 'requeued';
  const lateFailure = endedWell ? run.strayed.then(failLate) : undefined;
  const footprint = watch?.footprint((text) => run.secrets.scrub(text));
  const isKept = record === 'all' || recorder?.triedWrites || summary.error !== undefined;
  const told = isKept ? summary : { ...summary, quiet: true };
  const isRecorded = isKept || (recorder && isSampled(definition, summary, recorder.extent));
  return {
    summary: told,
    ...(isRecorded && { recording: recordingOf(told) }),
    lateFailure,
    footprint,
    metadata: object?.metadata,
  };

  async function conclude(within: Deadline): Promise<RunSummary> {
    const told = { ...run.summarize(end), durationMs };
    if (told.outcome === 'failed' && object && told.error && !told.dryRun) {
      // A world of its own, as the run's is closed to the work that it left behind.
      const world = environment.openWorld(within);
      await writeFailureEvent({ reconciler, world, log }, object, told.error);
    }
    reportRun(environment, told, remedyFor(end.error));
    return told;
  }

  async function failLate(): Promise<StoredRun> {
    const within = deadlineOf(LATE_EVENT_MS);
    // The recording keeps the end that the code came to, as that is what a replay can reach.
    return {
      summary: await conclude(within).finally(within.clear),
      recording: recordingOf(summary),
    };
  }

  function recordingOf(told: RunSummary): string | undefined {
    if (!recorder || references?.hasFailed) return undefined;
    try {
      const plain = run.secrets.confidential().length === 0 && recorder.plainText(reconciler, told);
      return (
        plain || stringifyJson(maskRecording(recorder.unmasked(reconciler, told), run.secrets))
      );
    } catch (error) {
      log.warn(`cannot record the run: ${run.secrets.scrub(messageOf(error))}`);
      return undefined;
    }
  }
}

/** Logs and counts a run. */
export function reportRun({ log, onRun }: RunEnvironment, run: RunSummary, remedy?: string): void {
  logSummary(runLog(log, run), run, remedy);
  onRun?.(run);
}
