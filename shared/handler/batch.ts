import { isBackground } from '../../events/index.ts';
import { chunks } from '../base/concurrency.ts';
import { messageOf } from '../base/errors.ts';
import { type Logger, withFields } from '../base/log.ts';
import { backoffDelay, formatDuration } from '../base/time.ts';
import type { InstalledReconciler } from '../config/installation.ts';
import { KindNotServedError, remedyFor } from '../kube/errors.ts';
import { qualifiedName } from '../kube/paths.ts';
import { SecretValues } from '../kube/redaction/secret-values.ts';
import { scrubbingLogger } from '../run/run-log.ts';
import { onBehalfOf } from '../run/stray-errors.ts';
import type { Deadline } from '../run/world/deadline.ts';
import { learningSecrets } from '../run/world/learn-secrets.ts';
import { echoIn } from './echoes.ts';
import type { Environment } from './environment.ts';
import { handleWakeUp, type Invocation } from './handle-wake-up.ts';
import { causeOf, EventMapper, tracesOf } from './map-event.ts';
import { AbsentMemberError, checkingMembers, copyToMembers } from './member-checks.ts';
import {
  bodyOf,
  type EventMessage,
  type FollowUpMessage,
  type Message,
  type OutsideMessage,
} from './message.ts';
import { outboxOf } from './outbox.ts';
import { wakeUpsFromOutside } from './outside-message.ts';
import type { MayRun } from './pause-cache.ts';
import { RunKeeper } from './run-keeper.ts';
import { briefly, type MemberSlots, type Slots } from './run-slots.ts';
import { EARLY_MS, followUpOf, mergeWakeUps, type WakeUp } from './wake-up.ts';
import { WithinClaims } from './within-claim.ts';

/** An event that names more objects than this spreads them over other invocations. */
const MAX_FAN_OUT = 20;
/** Between two such sends, other work gets its turn. */
const SPREAD_AT_ONCE = 250;

/** What the invocations of one reconciler in one process have in common. */
export interface Shared {
  mayRun: MayRun;
  slots: Slots;
  memberSlots: MemberSlots;
  /** Runs that may kill the process take turns. */
  suspects: Slots;
}

/** One invocation's work on its messages. */
export class Batch {
  readonly #invocation: Invocation;
  readonly #shared: Shared;
  readonly #failed = new Set<string>();

  constructor(
    reconciler: InstalledReconciler,
    environment: Environment,
    deadline: Deadline,
    shared: Shared,
  ) {
    const log = withFields(environment.log, { reconciler: reconciler.id });
    const keeper = new RunKeeper(environment.backend, log);
    const send = outboxOf(environment.backend.queues, reconciler.id);
    const { mayRun, slots, memberSlots } = shared;
    const waitingIn = (member?: string): number => memberSlots.waiting(member, slots);
    const own = { reconciler, environment, deadline, log, keeper, send };
    const withinClaims = new WithinClaims({ environment, deadline });
    this.#invocation = { ...own, mayRun, withinClaims, waitingIn };
    this.#shared = shared;
  }

  /** Returns the ids of the messages that must come again, since the backend failed on them. */
  async handle(messages: readonly Message[], onUnderWay?: () => void): Promise<Set<string>> {
    using _listening = this.#invocation.withinClaims;
    // A mapper that hangs on one event holds up no other for long.
    const found: WakeUp[][] = [];
    const mapped = this.#map(messages, found);
    await briefly(mapped);
    await Promise.all([
      this.#work(found.splice(0).flat(), onUnderWay),
      mapped.then(() => this.#work(found.flat())),
    ]);
    await this.#invocation.keeper.idle();
    return this.#failed;
  }

  /** Calls `onUnderWay` once no ordinary wake-up is left to wait for a slot. */
  async #work(found: WakeUp[], onUnderWay?: () => void): Promise<void> {
    const { deadline, keeper } = this.#invocation;
    const { slots, memberSlots, suspects } = this.#shared;
    const wakeUps = mergeWakeUps(found);
    const ordinary = wakeUps.filter(({ alone }) => !alone);
    let unstarted = ordinary.length;
    const inSlot = (wakeUp: WakeUp, leave: () => void): Promise<unknown> => {
      if (!wakeUp.alone && --unstarted === 0) onUnderWay?.();
      return this.#guarded(wakeUp.messageIds, () =>
        deadline.canStartRun()
          ? keeper.expecting(wakeUp, () => handleWakeUp(wakeUp, this.#invocation, leave))
          : this.#putBack(wakeUp),
      );
    };
    const start = (wakeUp: WakeUp): Promise<unknown> =>
      memberSlots.run(
        wakeUp.key.member,
        slots,
        (leave) => inSlot(wakeUp, leave),
        wakeUp.background,
      );

    if (ordinary.length === 0) onUnderWay?.();
    const finished = Promise.all(ordinary.map(start));
    const alone = wakeUps.filter(({ alone }) => alone);
    if (alone.length > 0) await briefly(finished);
    await Promise.all([finished, ...alone.map((wakeUp) => suspects.run(() => start(wakeUp)))]);
  }

  /** Puts each message's wake-ups at its place in `found`, as soon as they are known. */
  async #map(messages: readonly Message[], found: WakeUp[][]): Promise<void> {
    const { reconciler, environment, deadline } = this.#invocation;
    const secrets = new SecretValues();
    const log = scrubbingLogger(this.#invocation.log, secrets);
    const world = environment.openWorld(deadline);
    const mapper = new EventMapper(
      reconciler,
      learningSecrets(checkingMembers(world, reconciler, environment), secrets),
      log,
      environment.backend.references,
    );

    const mapOne = (message: Message, index: number): Promise<unknown> =>
      this.#guarded([message.id], async () => {
        if (message.type === 'follow-up') found[index] = await this.#fromFollowUp(message);
        else {
          const wakeUps = await (message.type === 'event'
            ? this.#fromEvent(message, mapper, log)
            : wakeUpsFromOutside(message, this.#invocation, { mapper, log, secrets }));
          found[index] = await this.#spread(wakeUps, message);
        }
      });
    const owner = { reconciler, log };
    await onBehalfOf(owner, () => Promise.all(messages.map(mapOne)));
    world.close();
  }

  async #fromFollowUp({ id, sentAt, followUp }: FollowUpMessage): Promise<WakeUp[]> {
    const { key, after, cause, dueAt, traces, echoes, background, alone = false } = followUp;
    if (dueAt - this.#invocation.environment.clock.now() <= EARLY_MS) {
      const times = { sentAt: followUp.since ?? sentAt, dueAt: Math.max(sentAt, dueAt) };
      const marks = { alone, traces, echoes, background, onlyEvents: false };
      return [{ key, after, cause, ...marks, ...times, messageIds: [id] }];
    }
    // A queue's delay is limited, so a long one takes several hops.
    await this.#invocation.send(followUp);
    return [];
  }

  async #fromEvent(message: EventMessage, mapper: EventMapper, log: Logger): Promise<WakeUp[]> {
    const { reconciler, environment, deadline } = this.#invocation;
    const { id, event, member, sentAt, attempts, replayed } = message;
    const cause = { ...causeOf(event), ...(replayed && { reason: 'replay' as const }) };

    const echo = !replayed && echoIn(event, reconciler);
    // Runs that go on reading from a list that is older than this wake would each need another.
    if (event.type === 'wake' && !event.objects) environment.listings?.forget(member);

    try {
      const keys = await deadline.race(mapper.keysOf(event, member));
      if (!keys) throw deadline.signal.reason;
      if (member === undefined && mapper.isForEachMember(event)) {
        await copyToMembers(reconciler, environment, (member) =>
          bodyOf({ ...message, member, attempts: 0 }),
        );
      }
      return keys.map((key) => ({
        key,
        cause,
        sentAt,
        dueAt: sentAt,
        alone: false,
        onlyEvents: true,
        traces: replayed ? undefined : tracesOf(event),
        echoes: echo ? [echo] : undefined,
        background: isBackground(event),
        messageIds: [id],
      }));
    } catch (error) {
      if (error instanceof AbsentMemberError && error.hasLeft) return [];
      const delay = backoffDelay(attempts + 1, reconciler.backoff);
      const problem = [messageOf(error), remedyFor(error)].filter(Boolean).join('; ');
      // The bridge says once that the reconciled kind is missing; every event would say it again.
      const isKnown =
        error instanceof AbsentMemberError ||
        (error instanceof KindNotServedError &&
          error.message.endsWith(qualifiedName(reconciler.definition.for)));
      log[isKnown ? 'debug' : 'error'](
        `cannot map an event to objects, next try in ${formatDuration(delay)}: ${problem}`,
        {
          cause: cause.summary ?? cause.reason,
          ...(member && { member }),
        },
      );
      const body = bodyOf({ ...message, attempts: attempts + 1 });
      await environment.backend.queues.retry(reconciler.id, body, delay, member);
      return [];
    }
  }

  async #spread(
    wakeUps: WakeUp[],
    { event, sentAt }: EventMessage | OutsideMessage,
  ): Promise<WakeUp[]> {
    const { reconciler, environment } = this.#invocation;
    const cause = wakeUps[0]?.cause;
    if (cause && cause.reason !== 'replay') {
      const times = { seenAt: Date.parse(event.time), queuedAt: sentAt };
      environment.tracer?.noteEvent(reconciler.id, cause, times);
    }
    if (wakeUps.length <= MAX_FAN_OUT) return wakeUps;
    for (const some of chunks(wakeUps, SPREAD_AT_ONCE)) {
      await Promise.all(some.map((each) => this.#putBack({ ...each, background: true }, sentAt)));
    }
    return [];
  }

  #putBack(wakeUp: WakeUp, since?: number): Promise<void> {
    const { send, environment } = this.#invocation;
    return send(followUpOf({ ...wakeUp, since }, environment.clock.now()));
  }

  async #guarded<Result>(
    messageIds: string[],
    work: () => Promise<Result>,
  ): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      this.#invocation.log.error(
        `the backend failed, so the message will come again: ${messageOf(error)}`,
      );
      for (const id of messageIds) this.#failed.add(id);
      return undefined;
    }
  }
}
