import { EventEmitter } from 'node:events';
import type { FollowUp } from '../../../events/index.ts';
import type { Clock } from '../../base/time.ts';
import type { DeadLetter, QueueDepth, Queues } from '../ports.ts';
import type { Database } from './database.ts';

export interface QueuedMessage {
  id: number;
  sentAt: number;
  body: string;
}

interface LaneHead {
  lane: string;
  dueAt: number;
}

const REDELIVERY_MS = 1_000;
const BACKLOG_MESSAGES = 100;

const BACKGROUND_MARK = '~';

/** Each member's messages wait in a lane of their own, and its background work in another. */
export function laneOf(member = '', isBackground = false): string {
  return isBackground ? BACKGROUND_MARK + member : member;
}

export function isBackgroundLane(lane: string): boolean {
  return lane.startsWith(BACKGROUND_MARK);
}

/** Queues in SQLite. They emit `message`, with the queue's name, when this process adds one. */
export class LocalQueues extends EventEmitter<{ message: [queue: string] }> implements Queues {
  readonly #database: Database;
  readonly #clock: Clock;
  readonly #latestRunStart: () => number;
  #taken = 0;

  constructor(database: Database, clock: Clock, latestRunStart: () => number) {
    super();
    this.setMaxListeners(0);
    this.#database = database;
    this.#clock = clock;
    this.#latestRunStart = latestRunStart;
  }

  /** So many messages are being worked on that throughput matters more than a few milliseconds. */
  get hasBacklog(): boolean {
    return this.#taken >= BACKLOG_MESSAGES;
  }

  async send(queue: string, followUps: readonly FollowUp[]): Promise<void> {
    this.#database.transaction(() => {
      for (const each of followUps) {
        this.add(queue, JSON.stringify(each), each.dueAt, laneOf(each.key.member, each.background));
      }
    });
  }

  async retry(queue: string, body: string, delayMs: number, member?: string): Promise<void> {
    this.add(queue, body, this.#clock.now() + delayMs, member);
  }

  async deadLetter(queue: string, { body, reason }: DeadLetter): Promise<void> {
    const sql = 'INSERT INTO dead_letters (queue, time, reason, body) VALUES (?, ?, ?, ?)';
    this.#database.run(sql, queue, this.#clock.now(), reason, body);
  }

  async depth(queue: string): Promise<QueueDepth> {
    const depth = this.#database.get<QueueDepth>(
      `SELECT count(*) FILTER (WHERE due_at <= ?2) AS waiting,
         count(*) FILTER (WHERE due_at > ?2) AS delayed,
         (SELECT count(*) FROM dead_letters WHERE queue = ?1) AS deadLetters
       FROM messages WHERE queue = ?1`,
      queue,
      this.#clock.now(),
    );
    return { waiting: 0, delayed: 0, deadLetters: 0, ...depth };
  }

  async peekDeadLetters(queue: string): Promise<DeadLetter[]> {
    const sql = 'SELECT body, reason FROM dead_letters WHERE queue = ? ORDER BY id DESC LIMIT 10';
    return this.#database.all<DeadLetter>(sql, queue).map((letter) => ({ ...letter }));
  }

  add(queue: string, body: string, dueAt = this.#clock.now(), lane = ''): void {
    // Were the clock set back, a message could seem older than a run that never saw its change.
    const sentAt = Math.max(this.#clock.now(), this.#latestRunStart());
    const sql =
      'INSERT INTO messages (queue, due_at, sent_at, body, member) VALUES (?, ?, ?, ?, ?)';
    this.#database.run(sql, queue, Math.ceil(dueAt), sentAt, body, lane);
    this.emit('message', queue);
  }

  /** Hides up to `limit` due messages until they are settled, or a new runner starts. */
  take(queue: string, limit: number, lane?: string): QueuedMessage[] {
    // In plain steps: for a subquery or RETURNING, SQLite builds tables that cost more than the rest.
    const messages = this.#database.transaction(() => {
      const due = this.#database.all<QueuedMessage>(
        `SELECT id, sent_at AS sentAt, body FROM messages WHERE queue = ? AND taken = 0 AND due_at <= ?
         ${lane === undefined ? '' : 'AND member = ?'} ORDER BY due_at, id LIMIT ?`,
        queue,
        this.#clock.now(),
        ...(lane === undefined ? [] : [lane]),
        limit,
      );
      for (const { id } of due)
        this.#database.run('UPDATE messages SET taken = 1 WHERE id = ?', id);
      return due;
    });
    this.#taken += messages.length;
    return messages;
  }

  /** Deletes the taken messages, except the failed ones, which come again shortly. */
  settle(taken: readonly QueuedMessage[], failedIds: readonly number[]): void {
    const handled = taken.map(({ id }) => id).filter((id) => !failedIds.includes(id));
    const listed = 'taken = 1 AND id IN (SELECT value FROM json_each(?))';
    // As one step: a second try after half of it could delete new messages that reuse these ids.
    this.#database.transaction(() => {
      this.#database.run(`DELETE FROM messages WHERE ${listed}`, JSON.stringify(handled));
      if (failedIds.length === 0) return;
      const sql = `UPDATE messages SET taken = 0, due_at = ? WHERE ${listed}`;
      this.#database.run(sql, this.#clock.now() + REDELIVERY_MS, JSON.stringify(failedIds));
    });
    this.#taken -= taken.length;
  }

  countUntaken(queue: string): number {
    const sql =
      'SELECT count(*) AS count FROM messages WHERE queue = ? AND taken = 0 AND due_at <= ?';
    return this.#database.get<{ count: number }>(sql, queue, this.#clock.now())?.count ?? 0;
  }

  nextDueAt(queue: string): number | undefined {
    const sql = 'SELECT min(due_at) AS dueAt FROM messages WHERE queue = ? AND taken = 0';
    return this.#database.get<{ dueAt: number | null }>(sql, queue)?.dueAt ?? undefined;
  }

  /**
   * When each lane's next message is due, soonest first. It steps from lane to lane in the index,
   * so one's backlog costs nothing.
   */
  nextDueByLane(queue: string): LaneHead[] {
    const firstIn = (comparison: '>=' | '>', lane: string): LaneHead | undefined =>
      this.#database.get(
        `SELECT member AS lane, due_at AS dueAt FROM messages
         WHERE queue = ? AND taken = 0 AND member ${comparison} ? ORDER BY member, due_at LIMIT 1`,
        queue,
        lane,
      );
    const heads: LaneHead[] = [];
    for (let head = firstIn('>=', ''); head; head = firstIn('>', head.lane)) heads.push(head);
    return heads.sort((a, b) => a.dueAt - b.dueAt);
  }

  /** For a new runner: whoever took these is dead. */
  returnTaken(): void {
    this.#database.run('UPDATE messages SET taken = 0 WHERE taken = 1');
    this.#taken = 0;
  }
}
