import type { Grant } from '../backend/ports.ts';
import type { Clock } from '../base/time.ts';
import type { ClaimPlan } from '../config/claim-plan.ts';

/** The holder renews this often, and so hears of a request to hand over. */
export const RENEW_MS = 3_000;
/** A runner's entry lapses once others have seen it unchanged for so long. */
export const SILENCE_MS = 15_000;

/** How many times longer each of those periods is. One process may keep hundreds of members' claims. */
export function paceOf({ member }: Pick<ClaimPlan, 'member'>): number {
  return member === undefined ? 1 : 5;
}

/** `steady` is never set, but may stand still while a machine sleeps; `wall` is the other way round. */
export interface Clocks {
  wall: Clock;
  steady: Clock;
}

export const systemClocks: Clocks = { wall: Date, steady: performance };

export interface Renewal {
  /** When its request was begun, by each of the clocks. */
  wall: number;
  steady: number;
  /** When the one before it was. Absent if another may have held the claim in between. */
  previous?: number;
  /** False while the claim is being handed over: runs go on, and none starts. */
  admits: boolean;
}

/** What stands between one claim and its reconciler's runs. Each host has its own kind. */
export interface Gate {
  /** How long after a renewal runs may be in progress. */
  readonly durationMs: number;
  /** True if wake-ups may have been turned away, so that every object needs one. */
  renewed(renewal: Renewal): Promise<boolean>;
  /** Lets no run start. Tells how long those in progress can last, or that it must be asked again. */
  close(): Promise<number | 'busy'>;
  /** Another holds the claim. */
  lost(): Promise<void>;
}

/** Lets one run go ahead. */
export interface Permit extends Disposable {
  /** Absent where the claim is sure to outlast the run. */
  watch?: {
    /** Aborts when the run must stop. */
    signal: AbortSignal;
    /** Whether a call may begin now. */
    isSure(): boolean;
    /** Waits until one may, and sends no request. Rejects if the claim is gone. */
    confirm(): Promise<void>;
  };
}

/** Another holds the claim; or this installation may, but has not renewed it. */
export type Refusal = 'elsewhere' | 'lapsed';

/** A stage goes by the grant that was read with the pauses. */
export type Admit = (grant: Grant | undefined, member?: string) => Promise<Permit | Refusal>;
