import type { Database } from './database.ts';

/** Does the work in a transaction, and resolves once that is committed. */
export type Commit = <Result>(work: () => Result) => Promise<Result>;

/** Runs then start in waves, whose requests also cost the API server less. */
const BACKLOG_WAIT_MS = 5;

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
    waiting = [];
    commit(writes);
  };

  return <Result>(work: () => Result) =>
    new Promise<Result>((resolve, failed) => {
      let result: Result;
      const write: Write = {
        work() {
          result = work();
        },
        committed: () => resolve(result),
        failed,
      };
      if (waiting.push(write) > 1) return;
      if (hasBacklog()) setTimeout(flush, BACKLOG_WAIT_MS);
      else setImmediate(flush);
    });
}
