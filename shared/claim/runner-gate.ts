import { setMaxListeners } from 'node:events';
import {
  type Clocks,
  type Gate,
  type Permit,
  type Refusal,
  type Renewal,
  SILENCE_MS,
} from './gate.ts';

/** No call begins later than this after a renewal. The rest of `SILENCE_MS` is for it to land. */
const SURE_MS = 10_000;
/** For a renewal after that, as when a run has blocked the event loop. Then runs are aborted. */
const GRACE_MS = 2_000;

/** For runs in the process that renews the claim. */
export class RunnerGate implements Gate {
  readonly durationMs: number;
  readonly #sureMs: number;
  readonly #clocks: Clocks;
  /** One unbroken spell of holding the claim. */
  #tenure: AbortController | undefined;
  #latest: Renewal | undefined;
  #news = Promise.withResolvers<void>();
  #timer: NodeJS.Timeout | undefined;
  #admits = false;
  #refusal: Refusal = 'lapsed';
  #runs = 0;

  constructor(clocks: Clocks, pace = 1) {
    this.durationMs = SILENCE_MS * pace;
    this.#sureMs = SURE_MS * pace;
    this.#clocks = clocks;
  }

  readonly admit = async (): Promise<Permit | Refusal> => {
    const signal = this.#tenure?.signal;
    if (!signal) return this.#refusal;
    await this.#untilSure(signal);
    if (signal.aborted || !this.#admits) return this.#refusal;

    this.#runs++;
    const confirm = (): Promise<void> =>
      this.#untilSure(signal).then(() => signal.throwIfAborted());
    const isSure = (): boolean => !signal.aborted && this.#sureForMs() > 0;
    return { watch: { signal, isSure, confirm }, [Symbol.dispose]: () => void this.#runs-- };
  };

  async renewed(renewal: Renewal): Promise<boolean> {
    if (renewal.previous === undefined) this.#end();
    const wasShut = !this.#admits;
    if (!this.#tenure) {
      this.#tenure = new AbortController();
      setMaxListeners(0, this.#tenure.signal);
    }
    this.#latest = renewal;
    this.#admits = renewal.admits;
    this.#refusal = 'lapsed';

    clearTimeout(this.#timer);
    // In two steps, so that a process which comes to late still has its grace.
    this.#timer = setTimeout(
      () => {
        this.#timer = setTimeout(() => this.#end(), GRACE_MS);
      },
      Math.max(0, this.#sureForMs()),
    );
    this.#announce();
    return wasShut && renewal.admits;
  }

  async close(): Promise<number | 'busy'> {
    this.#admits = false;
    if (this.#runs > 0) return 'busy';
    this.#end();
    return 0;
  }

  async lost(): Promise<void> {
    this.#refusal = 'elsewhere';
    this.#end();
  }

  /** By whichever clock has run further. */
  #sureForMs(): number {
    if (!this.#latest) return 0;
    const { wall, steady } = this.#clocks;
    return (
      this.#sureMs - Math.max(wall.now() - this.#latest.wall, steady.now() - this.#latest.steady)
    );
  }

  async #untilSure(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && this.#sureForMs() <= 0) await this.#news.promise;
  }

  #end(): void {
    clearTimeout(this.#timer);
    this.#tenure?.abort(new Error('the run was stopped, as the claim was lost or not renewed'));
    this.#tenure = undefined;
    this.#admits = false;
    this.#announce();
  }

  #announce(): void {
    this.#news.resolve();
    this.#news = Promise.withResolvers();
  }
}
