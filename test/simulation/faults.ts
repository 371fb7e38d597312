export const FAULTS = [
  'duplicate',
  'delay',
  'crash',
  'lost request',
  'lost reply',
  'partial publish',
  'bus outage',
  'expired watch',
  'stalled watch',
  'lagging watch',
  'clock skew',
  'reconciler fails',
  'reconciler hangs',
  'overlapping bridges',
];

/** After this, nothing new goes wrong. */
export const FAULTS_END_MS = 90_000;
/** Between any two clocks. */
export const CLOCK_SKEW_MS = 2_000;

/** A new one each time: a shared one would keep all that ever waited for it in memory. */
const never = () => new Promise(() => {});

/** Decides when the enabled faults strike, and keeps the story of a simulation. */
export class Faults {
  readonly trace: string[] = [];
  readonly struck = new Set<string>();

  readonly time;
  readonly #enabled;

  constructor(time, enabled: string[]) {
    this.time = time;
    this.#enabled = new Set(enabled);
  }

  note(text: string) {
    this.trace.push(`${(this.time.elapsed / 1_000).toFixed(3)} ${text}`);
  }

  strikes(fault: string, chance: number, what = '') {
    const possible = this.#enabled.has(fault) && this.time.elapsed < FAULTS_END_MS;
    if (!possible || this.time.random() >= chance) return false;
    this.struck.add(fault);
    this.note(`FAULT ${fault} ${what}`);
    return true;
  }

  /** One way over the network. */
  latency() {
    return 1 + this.time.upTo(this.strikes('delay', 0.04) ? 1_500 : 15);
  }

  /** A process with a clock of its own, which can die before or after any of its calls. */
  process(name: string, onCrash = () => {}) {
    const skew = this.strikes('clock skew', 0.5, name)
      ? this.time.upTo(CLOCK_SKEW_MS) - CLOCK_SKEW_MS / 2
      : 0;
    const process = {
      isDead: false,
      diedAt: undefined,
      clock: { now: () => this.time.now() + skew },

      kill: () => {
        if (process.isDead) return;
        process.isDead = true;
        process.diedAt = this.time.elapsed;
        onCrash();
      },

      /** A remote call. Once sent, it lands even if its sender has died meanwhile. */
      call: async (what: string, perform) => {
        const survives = (when: string) => {
          if (!process.isDead && this.strikes('crash', 0.015, `${name} ${when} ${what}`))
            process.kill();
          return !process.isDead;
        };

        if (!survives('before')) return never();
        await this.time.sleep(this.latency());
        if (this.strikes('lost request', 0.03, what)) throw new Error(`${what} never arrived`);
        const result = await perform();
        await this.time.sleep(this.latency());
        if (!survives('after')) return never();
        if (this.strikes('lost reply', 0.03, what))
          throw new Error(`the reply to ${what} was lost`);
        return result;
      },

      /** The named methods of a port, as remote calls. */
      remote: (port, ...methods: string[]) =>
        Object.fromEntries(
          methods.map((method) => [
            method,
            (...args) => process.call(method, () => port[method](...args)),
          ]),
        ),
    };
    return process;
  }
}
