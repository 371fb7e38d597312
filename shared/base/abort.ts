const callbacks = new WeakMap<EventTarget, Set<() => void>>();

function tellAll({ target }: Event): void {
  for (const callback of (target && callbacks.get(target)) ?? []) callback();
}

/**
 * Returns the function that takes the callback off again. All share one listener, as a signal
 * searches its listeners at each change, and a batch's requests have one signal.
 */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  const waiting = callbacks.get(signal) ?? new Set();
  if (waiting.size === 0) {
    callbacks.set(signal, waiting);
    signal.addEventListener('abort', tellAll);
  }
  waiting.add(callback);
  return () => {
    if (waiting.delete(callback) && waiting.size === 0)
      signal.removeEventListener('abort', tellAll);
  };
}
