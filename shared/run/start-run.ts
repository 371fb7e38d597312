import type { ObjectRef } from '../../events/index.ts';
import type { RunSummary, Write } from '../../events/run-summary.ts';
import { messageOf } from '../base/errors.ts';
import { refOf } from '../kube/object.ts';
import { SecretValues } from '../kube/redaction/secret-values.ts';
import type { RunScope } from './context/create-context.ts';
import { type RunEnd, reconcileObject } from './reconcile-object.ts';
import type { Recorder } from './recording/recorder.ts';
import { scrubbingLogger } from './run-log.ts';
import { onBehalfOf } from './stray-errors.ts';
import type { RunTrace } from './tracing.ts';
import { type Deadline, withinDeadline } from './world/deadline.ts';
import { DryRun } from './world/dry-run.ts';
import type { FootprintWatch } from './world/footprint.ts';
import { learnFromOptions, learningSecrets } from './world/learn-secrets.ts';
import { markingWrites } from './world/mark-writes.ts';
import { StrayWatch } from './world/stray-watch.ts';
import { trackingWrites } from './world/track-writes.ts';
import type { World } from './world/world.ts';

export const MAX_ERROR_LENGTH = 2_000;
export const MAX_WAITING_LENGTH = 500;

/** What a run does in place of reconciling. Never throws. */
export type Work = (scope: RunScope, key: ObjectRef) => Promise<RunEnd>;

export interface StartedRun {
  /** Never rejects. It may never settle either, so race it with something. */
  end: Promise<RunEnd>;
  secrets: SecretValues;
  /** Resolves if an error escapes from the run's code, which may be long after its end. */
  strayed: Promise<Error>;
  /** Free of secrets. An error that has escaped makes any end a failure. */
  summarize(end: RunEnd): RunSummary;
}

/** Starts a run in any world. A live run and its replay both begin here, so they cannot differ. */
export function startRun(
  scope: Omit<RunScope, 'scrub'> & { work?: Work },
  head: Omit<RunSummary, 'outcome' | 'writes'>,
  live?: { deadline: Deadline; recorder?: Recorder; footprint?: FootprintWatch; trace?: RunTrace },
): StartedRun {
  const { reconciler, work = reconcileObject } = scope;
  const key = refOf(head);
  const isDry = reconciler.instance.mode === 'observe';
  const secrets = new SecretValues(key);
  learnFromOptions(reconciler.instance.options, secrets);
  const writes: Write[] = [];
  const stray = new StrayWatch();
  const stop = Promise.withResolvers<RunEnd>();
  const onStop = (error: string): void => stop.resolve({ outcome: 'stopped', error });

  // A call from `ctx` passes through these from the top. A replay stands in for the last five.
  const layers: (((inner: World) => World) | undefined)[] = [
    (inner) => (isDry ? new DryRun(inner, writes, onStop).world : trackingWrites(inner, writes)),
    (inner) => learningSecrets(inner, secrets),
    (inner) => stray.around(inner),
    (inner) => live?.recorder?.around(inner) ?? inner,
    (inner) => (isDry ? undefined : live?.footprint?.around(inner)) ?? inner,
    live && ((inner) => markingWrites(inner, isDry ? undefined : secrets)),
    // Below the recorder, which must not see the header that it adds.
    live?.trace?.around,
    live && ((inner) => withinDeadline(inner, live.deadline)),
  ];
  const world = layers.reduceRight((inner: World, layer) => layer?.(inner) ?? inner, scope.world);

  const scrub = (text: string): string => secrets.scrub(text);
  const log = scrubbingLogger(live?.recorder?.logging(scope.log) ?? scope.log, secrets);
  const owner = { reconciler, log, onStray: (error: Error) => stray.note(error) };
  const own = onBehalfOf(owner, () => work({ ...scope, world, log, scrub }, key));
  const { strayed } = stray;
  const broken = strayed.then((error): RunEnd => ({ outcome: 'failed', error }));

  function summarize(reached: RunEnd): RunSummary {
    const outcome = reached.outcome === 'killed' ? 'killed' : 'failed';
    const end: RunEnd = stray.error ? { outcome, error: stray.error } : reached;
    return {
      ...head,
      outcome: end.outcome,
      requeueAfterMs: end.requeueAfterMs,
      error: 'error' in end ? scrub(messageOf(end.error)).slice(0, MAX_ERROR_LENGTH) : undefined,
      waiting: end.waiting && scrub(end.waiting).slice(0, MAX_WAITING_LENGTH).toWellFormed(),
      writes: [...writes],
      ...(isDry && { dryRun: true }),
    };
  }
  return { end: Promise.race([own, broken, stop.promise]), secrets, strayed, summarize };
}
