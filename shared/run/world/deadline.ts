import { setMaxListeners } from 'node:events';
import { formatDuration } from '../../base/time.ts';
import { guarded, type World } from './world.ts';

export const TIMED_OUT = 'the run hit its timeout';

/** The end of one invocation's work. It leaves time to send follow-ups and release leases. */
export interface Deadline {
  /** Aborts when runs must stop. */
  readonly signal: AbortSignal;
  /** Until `signal` aborts. */
  timeLeft(): number;
  /** Until the platform kills the invocation. */
  hardTimeLeft(): number;
  /** Whether a run that starts now gets at least half of the timeout. */
  canStartRun(): boolean;
  throwIfPassed(): void;
  /** The work's result, or undefined if it has ignored the signal for too long. */
  race<Result>(work: Promise<Result>): Promise<Result | undefined>;
  clear(): void;
}

export function deadlineOf(timeoutMs: number, hardTimeLeft = countdown(timeoutMs)): Deadline {
  const reserve = Math.min(3_000, timeoutMs / 5);
  const timeLeft = (): number => Math.max(0, hardTimeLeft() - reserve);

  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const abort = (): void =>
    controller.abort(new Error(`${TIMED_OUT} of ${formatDuration(timeoutMs)}`));

  const givenUp = Promise.withResolvers<undefined>();
  const timers = [
    setTimeout(abort, timeLeft()),
    setTimeout(() => givenUp.resolve(undefined), timeLeft() + reserve / 2),
  ];

  return {
    signal: controller.signal,
    timeLeft,
    hardTimeLeft,
    canStartRun: () => timeLeft() >= timeoutMs / 2,
    throwIfPassed() {
      // A blocked or frozen process reaches this before its timer has fired.
      if (timeLeft() === 0) abort();
      controller.signal.throwIfAborted();
    },
    race: (work) => Promise.race([work, givenUp.promise]),
    clear() {
      for (const timer of timers) clearTimeout(timer);
    },
  };
}

/** A world that begins no call once the deadline has passed. */
export function withinDeadline(world: World, deadline: Deadline): World {
  return guarded(world, deadline.throwIfPassed);
}

function countdown(ms: number): () => number {
  const end = performance.now() + ms;
  return () => end - performance.now();
}
