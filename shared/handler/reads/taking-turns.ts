const PER_TURN = 4;

/** Returns a function whose calls resolve in order, a few in each turn of the event loop. */
export function takingTurns(): () => Promise<void> {
  const waiting: (() => void)[] = [];
  const release = (): void => {
    for (const resolve of waiting.splice(0, PER_TURN)) resolve();
    if (waiting.length > 0) setImmediate(release);
  };
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === 1) setImmediate(release);
    });
}

const WAVE = { ms: 20, size: 16 };

/**
 * Returns a function that passes values on in waves. Runs that take the same steps one after the
 * other find their code in the processor's caches.
 */
export function inWaves(): <Value>(value: Value) => Promise<Value> {
  const waiting: (() => void)[] = [];
  let timer: NodeJS.Timeout | undefined;
  const release = (): void => {
    clearTimeout(timer);
    for (const resolve of waiting.splice(0)) resolve();
  };
  return (value) =>
    new Promise((resolve) => {
      const count = waiting.push(() => resolve(value));
      if (count === 1) timer = setTimeout(release, WAVE.ms);
      if (count === WAVE.size) release();
    });
}
