import type { Settings } from '../config/config.ts';

export const RUNS_PER_INVOCATION = 10;
/** After this long, a piece of work holds up no other. */
export const PATIENCE_MS = 1_000;
const MEMBER_SHARE = { size: 5, aside: 15 };
/** So many may go ahead of background work before it gets a slot. */
const MAX_OVERTAKES = 4;

/** It may call `leave` to give its slot to the next before it has ended. */
type Work<Result> = (leave: () => void) => Promise<Result>;

/** A limit on work in progress. Slow work steps aside for the next, as long as there is room aside. */
export class Slots {
  /** Work that waits at another limit before it comes here. */
  heldBack = 0;
  readonly #waiting: (() => void)[] = [];
  readonly #waitingBehind: (() => void)[] = [];
  /** Each moves a slow piece of work aside. */
  readonly #slow = new Set<() => void>();
  #free: number;
  #freeAside: number;
  #overtakes = 0;

  constructor(size: number, roomAside: number) {
    this.#free = size;
    this.#freeAside = roomAside;
  }

  get waiting(): number {
    return this.#waiting.length + this.#waitingBehind.length + this.heldBack;
  }

  /** In the order of the calls, but for background work, which lets most of the rest go first. */
  async run<Result>(work: Work<Result>, isBackground = false): Promise<Result> {
    const line = isBackground ? this.#waitingBehind : this.#waiting;
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => line.push(resolve));

    let isAside = false;
    const stepAside = (): void => {
      isAside = true;
      this.#passOn();
    };
    const timer = setTimeout(() => {
      this.#slow.add(stepAside);
      this.#moveAside();
    }, PATIENCE_MS);

    let hasLeft = false;
    const leave = (): void => {
      if (hasLeft) return;
      hasLeft = true;
      clearTimeout(timer);
      this.#slow.delete(stepAside);
      if (isAside) this.#freeAside++;
      else this.#passOn();
      this.#moveAside();
    };
    try {
      return await work(leave);
    } finally {
      leave();
    }
  }

  #moveAside(): void {
    const [stepAside] = this.#slow;
    if (!stepAside || this.#freeAside === 0) return;
    this.#slow.delete(stepAside);
    this.#freeAside--;
    stepAside();
  }

  #passOn(): void {
    const isContested = this.#waiting.length > 0 && this.#waitingBehind.length > 0;
    this.#overtakes = isContested ? (this.#overtakes + 1) % (MAX_OVERTAKES + 1) : 0;
    const isBehindsTurn = isContested ? this.#overtakes === 0 : this.#waiting.length === 0;
    const next = (isBehindsTurn ? this.#waitingBehind : this.#waiting).shift();
    if (next) next();
    else this.#free++;
  }
}

/** Keeps each member of a fleet to its share of a process's slots, however much work it has. */
export class MemberSlots {
  readonly #busy = new Map<string, { share: Slots; users: number }>();
  readonly #roomAside: number;

  /** Under a firm limit slow runs keep their slots, so a member may not take more of them. */
  constructor({ concurrency, maxConcurrency }: Settings) {
    this.#roomAside = maxConcurrency > concurrency ? MEMBER_SHARE.aside : 0;
  }

  /** How much of one member's work waits. Outside a fleet, that is all of it. */
  waiting(member: string | undefined, all: Slots): number {
    return member === undefined ? all.waiting : (this.#busy.get(member)?.share.waiting ?? 0);
  }

  run<Result>(
    member: string | undefined,
    all: Slots,
    work: Work<Result>,
    isBackground = false,
  ): Promise<Result> {
    if (member === undefined) return all.run(work, isBackground);
    const entry = this.#busy.get(member) ?? {
      share: new Slots(MEMBER_SHARE.size, this.#roomAside),
      users: 0,
    };
    this.#busy.set(member, entry);
    entry.users++;
    all.heldBack++;
    return entry.share
      .run((leaveShare) => {
        all.heldBack--;
        const inBoth: Work<Result> = (leave) =>
          work(() => {
            leave();
            leaveShare();
          });
        return all.run(inBoth, isBackground);
      }, isBackground)
      .finally(() => --entry.users === 0 && this.#busy.delete(member));
  }
}

/** For the runs of so many invocations in one process. */
export function runSlots({ concurrency, maxConcurrency }: Settings, invocations: number): Slots {
  const size = invocations * RUNS_PER_INVOCATION;
  return new Slots(size, size * (maxConcurrency / concurrency - 1));
}

/** Resolves when the work has ended, or has taken too long to wait for. */
export async function briefly(work: Promise<unknown>): Promise<void> {
  const timeUp = Promise.withResolvers<void>();
  const timer = setTimeout(timeUp.resolve, PATIENCE_MS);
  await Promise.race([work, timeUp.promise]).finally(() => clearTimeout(timer));
}
