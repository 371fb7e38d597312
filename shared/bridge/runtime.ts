import type { Logger } from '../base/log.ts';
import type { Backoff, Clock } from '../base/time.ts';
import type { Watch } from '../config/plan.ts';
import type { Connections } from '../kube/connection.ts';
import type { Checkpointer } from './checkpointer.ts';
import type { Bookmarks } from './health.ts';
import type { WatchedObject } from './index-entry.ts';
import type { Problems } from './problems.ts';
import type { Publisher } from './publisher.ts';

export interface Tuning {
  /** A watch that is silent for so long is opened anew. Bookmarks come about once a minute. */
  idleMs: number;
  /** Objects per page of a list. A page is the most that the bridge holds of any kind. */
  pageSize: number;
  /** Events per call to the bus, and so the most that a watch reads before it looks for room. */
  batchSize: number;
  /** The least time between two saves of a checkpoint. Large indexes wait longer. */
  checkpointMs: number;
  /** How long `stop` waits for the bus and the checkpoint store. */
  stopTimeoutMs: number;
  /** The waits between attempts at a cluster, the bus or the checkpoint store. */
  retry: Backoff;
  /** The most memory that one watch's index may take. Absent: any. */
  indexBytes?: number;
}

export const DEFAULT_TUNING: Tuning = {
  idleMs: 100_000,
  pageSize: 200,
  batchSize: 200,
  checkpointMs: 5_000,
  stopTimeoutMs: 5_000,
  retry: { minMs: 100, maxMs: 10_000 },
};

/** For a bridge that stops once it has caught up. It writes no report itself. */
export interface Polling {
  /** When the API server is to end each watch. It sends a bookmark shortly before. */
  watchSeconds: number;
  /** From the last report. */
  bookmarks: Bookmarks;
}

/** Is shown each change on a watch before the bus is, with the length of its JSON unless it is a deletion. */
type OnChange = (watch: Watch, object: WatchedObject, characters?: number) => void;

/** What the parts of one bridge share. */
export interface Runtime {
  connections: Connections;
  publisher: Publisher;
  checkpointer: Checkpointer;
  problems: Problems;
  log: Logger;
  clock: Clock;
  tuning: Tuning;
  /** When the API server is to end a watch that opens now. Undefined leaves that to it. */
  watchSeconds(): number | undefined;
  /** Where these are kept apart, a checkpoint is saved only for changes. */
  bookmarks?: Bookmarks | Promise<Bookmarks>;
  onChange?: OnChange;
  /** Aborts when the bridge is asked to stop. */
  signal: AbortSignal;
}
