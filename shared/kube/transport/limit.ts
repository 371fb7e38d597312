import { onAbort } from '../../base/abort.ts';
import { formatDuration } from '../../base/time.ts';

/** The end of one request's time. An AbortSignal for each would be slow. */
export interface Limit {
  /** Milliseconds since the epoch. */
  deadline: number;
  /** Set once the time is up, or the caller has given up. */
  ended?: { reason: unknown };
  /** Stops what is under way then. */
  cancel?(): void;
}

/** Ends at the timeout or with the caller's signal, even if `work` does not. */
export function withinLimit<Value>(
  timeoutMs: number,
  caller: AbortSignal | undefined,
  work: (limit: Limit) => Promise<Value>,
): Promise<Value> {
  if (caller?.aborted) return Promise.reject(caller.reason);
  const limit: Limit = { deadline: Date.now() + timeoutMs };
  const { promise, resolve, reject } = Promise.withResolvers<Value>();
  const settling =
    <Outcome>(settle: (outcome: Outcome) => void) =>
    (outcome: Outcome): void => {
      clearTimeout(timer);
      stopListening?.();
      settle(outcome);
    };
  const fail = settling(reject);
  const end = (reason: unknown): void => {
    limit.ended ??= { reason };
    fail(reason);
    limit.cancel?.();
  };
  const timer = setTimeout(
    () => end(new Error(`no answer within ${formatDuration(timeoutMs)}`)),
    timeoutMs,
  );
  const stopListening = caller && onAbort(caller, () => end(caller.reason));

  work(limit).then(settling(resolve), fail);
  return promise;
}

export function throwIfEnded({ ended }: Limit): void {
  if (ended) throw ended.reason;
}

/** A signal for what is under way. Once the work has answered, only the caller can abort it. */
export function signalOf(limit: Limit, caller?: AbortSignal): AbortSignal {
  const own = new AbortController();
  limit.cancel = () => own.abort(limit.ended?.reason);
  return caller ? AbortSignal.any([caller, own.signal]) : own.signal;
}
