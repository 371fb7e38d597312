import type { ObjectKey } from '../../../events/index.ts';
import type { RunSummary } from '../../../events/run-summary.ts';
import type { Clock } from '../../base/time.ts';
import { keyOf } from '../../kube/object.ts';
import { deadRun } from '../dead-run.ts';
import {
  type Claim,
  canClaim,
  type Lease,
  newRunRecord,
  type RunRecord,
  type RunRecords,
  type RunResult,
} from '../run-record.ts';
import type { Database } from './database.ts';
import type { Commit } from './group-commit.ts';

/** Each step is atomic, as it reads and writes within one transaction. */
export class LocalRunRecords implements RunRecords {
  readonly #database: Database;
  readonly #commit: Commit;
  readonly #clock: Clock;
  #latestStart: number | undefined;

  constructor(database: Database, commit: Commit, clock: Clock) {
    this.#clock = clock;
    this.#database = database;
    this.#commit = commit;
  }

  claim(reconciler: string, key: ObjectKey, claim: Claim): Promise<RunRecord> {
    return this.#commit(
      () => {
        const record = this.#read(reconciler, key);
        if (!canClaim(record, claim)) return record;

        const { lease } = claim;
        this.#latestStart = Math.max(this.latestStart(), lease.startedAt);
        const held = { lease, tookOver: record.lease !== undefined, replaced: record.lease };
        return this.#write(reconciler, { ...record, run: record.run + 1, ...held });
      },
      claim.background ? 'ordinary' : 'urgent',
    );
  }

  markQueued(reconciler: string, key: ObjectKey, run: number): Promise<void> {
    return this.#commit(() => {
      const record = this.#read(reconciler, key);
      if (record.run === run) this.#write(reconciler, { ...record, queued: run });
    });
  }

  release(reconciler: string, key: ObjectKey, lease: Lease, result?: RunResult): Promise<void> {
    return this.#commit(() => {
      const { lease: held, tookOver: _, replaced: __, ...record } = this.#read(reconciler, key);
      if (held?.token !== lease.token) return;
      const { run, queued } = record;
      // Never before a run that has begun, though the clock be set back.
      const freeSince = Math.max(this.#clock.now(), this.latestStart());
      const done = { key, run, queued, done: run, doneStartedAt: lease.startedAt };
      this.#write(reconciler, result ? { ...done, ...result, freeSince } : record);
    });
  }

  revise(reconciler: string, key: ObjectKey, run: number, result: RunResult): Promise<void> {
    return this.#commit(() => {
      const { run: latest, queued, done, doneStartedAt } = this.#read(reconciler, key);
      if (latest !== run || done !== run) return;
      this.#write(reconciler, { key, run, queued, done, doneStartedAt, ...result });
    });
  }

  async *list(reconciler: string, keys?: readonly ObjectKey[]): AsyncIterable<RunRecord> {
    if (keys)
      return yield* keys.map((key) => this.#read(reconciler, key)).filter(({ run }) => run > 0);
    const sql = 'SELECT record FROM run_records WHERE reconciler = ?';
    for (const { record } of this.#database.all<{ record: string }>(sql, reconciler)) {
      yield JSON.parse(record);
    }
  }

  /** When the newest run began, by a clock that may since have been set back. */
  latestStart(): number {
    const sql = "SELECT max(record ->> 'doneStartedAt') AS time FROM run_records";
    this.#latestStart ??= this.#database.get<{ time: number | null }>(sql)?.time ?? 0;
    return this.#latestStart;
  }

  /** The runs that hold a lease, as they are to be shown if their runner is dead. */
  unfinished(): RunSummary[] {
    const sql = `SELECT reconciler, record FROM run_records WHERE instr(record, '"subject":')`;
    return this.#database.all<{ reconciler: string; record: string }>(sql).flatMap((row) => {
      const { key, lease, replaced }: RunRecord = JSON.parse(row.record);
      return [replaced, lease].flatMap((each) =>
        each?.subject ? [deadRun(row.reconciler, key, each, each.subject)] : [],
      );
    });
  }

  /** For a new runner: whoever held these leases is dead. */
  expireLeases(): void {
    this.#database.run(
      `UPDATE run_records SET record = json_replace(record, '$.lease.expiresAt', 0)
       WHERE record -> 'lease' IS NOT NULL`,
    );
  }

  /** Forgets objects that have had no run since `time` and await none. A later run starts afresh. */
  forgetIdleSince(time: number): void {
    this.#database.run(
      // A member that has left sends no more resyncs to end a wait.
      `DELETE FROM run_records WHERE coalesce(record ->> 'ranAt', record ->> 'doneStartedAt') < ?
         AND record -> 'lease' IS NULL AND record -> 'nextAt' IS NULL
         AND (record -> 'waiting' IS NULL OR record -> '$.key.member' IS NOT NULL)`,
      time,
    );
  }

  #read(reconciler: string, key: ObjectKey): RunRecord {
    const sql = 'SELECT record FROM run_records WHERE reconciler = ? AND key = ?';
    const row = this.#database.get<{ record: string }>(sql, reconciler, keyOf(key));
    return row ? JSON.parse(row.record) : newRunRecord(key);
  }

  #write(reconciler: string, record: RunRecord): RunRecord {
    const sql = 'INSERT OR REPLACE INTO run_records VALUES (?, ?, ?)';
    this.#database.run(sql, reconciler, keyOf(record.key), JSON.stringify(record));
    return record;
  }
}
