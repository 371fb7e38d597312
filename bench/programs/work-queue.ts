/** As many as Kubewake has by default. */
const WORKERS = 50;

/** A peer's queue: equal keys merge, many are worked on at once, and a failure is tried again. */
export function workQueue(work: (key: string) => Promise<unknown>): (key?: string) => void {
  const waiting = new Set<string>();
  let busy = 0;

  const add = (key?: string): void => {
    if (key !== undefined) waiting.add(key);
    for (const next of waiting) {
      if (busy === WORKERS) return;
      waiting.delete(next);
      busy++;
      void work(next)
        .catch((error: unknown) => {
          console.error(error);
          setTimeout(add, 100, next);
        })
        .then(() => {
          busy--;
          add();
        });
    }
  };
  return add;
}
