import type { Database } from './database.ts';

/** How long a write may wait for others: not at all, only under a backlog, or a moment anyway. */
export type Haste = 'urgent' | 'ordinary' | 'patient';

/** Does the work in a transaction, and resolves once that is committed. */
export type Commit = <Result>(work: () => Result, haste?: Haste) => Promise<Result>;

/** Runs then start in waves, whose requests also cost the API server less. */
const BACKLOG_WAIT_MS = 25;
const PATIENT_WAIT_MS = 3;
/** More in one transaction would save little. */
const ENOUGH_WRITES = 60;

interface Write {
  work(): void;
  committed(): void;
  failed(error: unknown): void;
}

/**
 * Puts the writes of one turn of the event loop into one transaction, in order: a commit costs
 * several times as much as a small write. Under a backlog it waits a little for more of them. Work
 * may be done twice, the first time rolled back.
 */
export function groupCommit(database: Database, hasBacklog = (): boolean => false): Commit {
  let waiting: Write[] = [];
  let timer: NodeJS.Timeout | undefined;
  let isDue = false;

  const commit = (writes: readonly Write[]): void => {
    let hasBegun = false;
    try {
      database.transaction(() => {
        hasBegun = true;
        for (const write of writes) write.work();
      });
    } catch (error) {
      // On a nearly full disk, a large write must not take a release down with it. But if the
      // database is locked, each write would wait for it as long again.
      const triesAlone = hasBegun && writes.length > 1;
      for (const write of writes) triesAlone ? commit([write]) : write.failed(error);
      return;
    }
    for (const write of writes) write.committed();
  };

  const flush = (): void => {
    const writes = waiting;
    clearTimeout(timer);
    [waiting, timer, isDue] = [[], undefined, false];
    commit(writes);
  };

  return <Result>(work: () => Result, haste: Haste = 'ordinary') =>
    new Promise<Result>((resolve, failed) => {
      let result: Result;
      const write: Write = {
        work() {
          result = work();
        },
        committed: () => resolve(result),
        failed,
      };
      const isBehind = hasBacklog();
      const isPatient = haste === 'patient' || (haste === 'ordinary' && isBehind);
      const mayWait = waiting.push(write) < ENOUGH_WRITES && isPatient;
      if (isDue) return;
      if (mayWait) {
        timer ??= setTimeout(flush, isBehind ? BACKLOG_WAIT_MS : PATIENT_WAIT_MS);
        return;
      }
      clearTimeout(timer);
      isDue = true;
      setImmediate(flush);
    });
}
