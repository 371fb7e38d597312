import { isBackgroundLane, type LocalQueues, type QueuedMessage } from '../backend/local/queues.ts';
import { messageOf } from '../base/errors.ts';
import { sleep } from '../base/time.ts';
import { type InstalledReconciler, isInFleet } from '../config/installation.ts';
import type { Environment } from '../handler/environment.ts';
import { type Handler, lambdaHandler } from '../handler/handler.ts';
import { runSlots, type Slots } from '../handler/run-slots.ts';
import { BATCH_SIZE, invoke } from './invoke.ts';

/** How soon it notices a message from another process, such as `kubewake wake`. */
const POLL_MS = 500;
/** For the next timer of a lane that has just given a batch. That batch's runs start first. */
const LOOK_AGAIN_MS = 5;
/** Small, as every member of a fleet may have a batch in hand. */
const MEMBER_BATCH_SIZE = 20;
/** One to fill the slots, and the next in hand. */
const BACKGROUND_BATCHES = 2;

/** Feeds one reconciler's handler from its local queue, as Lambda's event source mapping would. */
export class Poller {
  readonly #reconciler: InstalledReconciler;
  readonly #queues: LocalQueues;
  readonly #environment: Environment;
  readonly #handler: Handler;
  readonly #slots: Slots;
  readonly #invocations = new Set<Promise<void>>();
  /** The batches with runs yet to start. Only they count, so a run that hangs takes just its slot. */
  readonly #starting = new Map<readonly QueuedMessage[], string>();
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #isScheduled = false;
  /** The last look passed over a lane that had its hands full. */
  #isHeldUp = false;

  constructor(reconciler: InstalledReconciler, queues: LocalQueues, environment: Environment) {
    this.#reconciler = reconciler;
    this.#queues = queues;
    this.#environment = environment;
    const { settings } = reconciler;
    this.#slots = runSlots(settings, settings.concurrency);
    this.#handler = lambdaHandler(reconciler, environment, this.#slots);
    queues.on('message', (queue) => queue === reconciler.id && this.#pollSoon());
    this.#pollSoon();
  }

  /** What is due and has yet to start. The queue alone would count a batch until all of it has run. */
  depth(): number {
    return this.#queues.countUntaken(this.#reconciler.id) + this.#slots.waiting;
  }

  /** Takes no more messages, and waits for the invocations in progress. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    clearTimeout(this.#timer);
    await Promise.all(this.#invocations);
  }

  /** Not at once: the message's transaction is still open, and more may be on their way. */
  #pollSoon(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      this.#poll();
    });
  }

  #poll(): void {
    clearTimeout(this.#timer);
    if (this.#stopping.signal.aborted) return;

    let wait = POLL_MS;
    try {
      const dueAt = this.#startDue();
      wait = Math.max(1, Math.min(dueAt - this.#environment.clock.now(), POLL_MS));
    } catch (error) {
      this.#report('cannot read the queue', error);
    }
    this.#timer = setTimeout(() => this.#poll(), wait);
  }

  /**
   * A batch is of one lane, and a lane has only so many, so none waits behind another's backlog.
   * Returns when to look again.
   */
  #startDue(): number {
    const { id } = this.#reconciler;
    const size = isInFleet(this.#reconciler) ? MEMBER_BATCH_SIZE : BATCH_SIZE;
    const inHand = Map.groupBy(this.#starting.values(), (lane) => lane);
    const now = this.#environment.clock.now();
    let lookAt = Number.POSITIVE_INFINITY;
    this.#isHeldUp = false;
    for (const { lane, dueAt } of this.#queues.nextDueByLane(id)) {
      if ((inHand.get(lane)?.length ?? 0) >= this.#batchesFor(lane)) {
        this.#isHeldUp = true;
        continue;
      }
      if (dueAt > now) return Math.min(dueAt, lookAt);
      const messages = this.#queues.take(id, size, lane);
      this.#start(messages, lane);
      if (messages.length === size) this.#pollSoon();
      lookAt = now + LOOK_AGAIN_MS;
    }
    return lookAt;
  }

  #batchesFor(lane: string): number {
    if (isInFleet(this.#reconciler)) return 1;
    return isBackgroundLane(lane) ? BACKGROUND_BATCHES : this.#reconciler.settings.concurrency;
  }

  #start(messages: readonly QueuedMessage[], lane: string): void {
    const makeRoom = (): void => {
      if (this.#starting.delete(messages) && this.#isHeldUp) this.#pollSoon();
    };
    this.#starting.set(messages, lane);
    const invocation = this.#deliver(messages, makeRoom).finally(() => {
      this.#invocations.delete(invocation);
      makeRoom();
    });
    this.#invocations.add(invocation);
  }

  async #deliver(messages: readonly QueuedMessage[], onUnderWay: () => void): Promise<void> {
    const failed = await invoke(this.#handler, this.#reconciler, messages, onUnderWay).catch(
      (error: unknown) => {
        this.#report('an invocation failed, so its messages will come again', error);
        return messages.map(({ id }) => id);
      },
    );

    // Unsettled messages stay hidden until the next start, so this outlasts a full disk.
    do {
      try {
        return this.#queues.settle(messages, failed);
      } catch (error) {
        this.#report('cannot acknowledge messages', error);
        await sleep(POLL_MS * 4, this.#stopping.signal);
      }
    } while (!this.#stopping.signal.aborted);
  }

  #report(what: string, error: unknown): void {
    this.#environment.log.error(`${what}: ${messageOf(error)}`, {
      reconciler: this.#reconciler.id,
    });
  }
}
