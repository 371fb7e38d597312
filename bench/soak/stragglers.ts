import { isSettled } from './churn.ts';
import { Counter } from './operator.ts';
import type { Fault, Scene } from './rig.ts';
import { until } from './until.ts';

const LIMIT_MS = 300_000;

/**
 * Finds lost wake-ups in every round. A fault that makes the bridge list again wakes every object,
 * and so would mend them unseen; it therefore waits until all earlier changes have had their run.
 */
export class Stragglers {
  /** The objects that had none. */
  readonly names: string[] = [];
  checked = 0;
  longestWaitMs = 0;
  readonly #scene: Scene;

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  before({ name, inject }: Fault): Fault {
    return { name, inject: () => this.#await().then(inject) };
  }

  async #await(): Promise<void> {
    const { cluster, signal } = this.#scene;
    const start = performance.now();
    let behind = (await cluster.kube.list(Counter)).filter((each) => !isSettled(each));
    this.checked += behind.length;

    const haveRun = async (): Promise<boolean> => {
      const now = await Promise.all(behind.map((each) => cluster.kube.find(Counter, each)));
      behind = behind.filter((earlier, index) => !hasRunSince(earlier, now[index]));
      return behind.length === 0;
    };
    await until(haveRun, { signal, limitMs: LIMIT_MS, everyMs: 1_000 });
    this.names.push(...behind.map(({ metadata }) => metadata.name));
    this.longestWaitMs = Math.max(this.longestWaitMs, performance.now() - start);
  }
}

function hasRunSince({ metadata }: Counter, now: Counter | undefined): boolean {
  if (now?.metadata.uid !== metadata.uid) return true;
  if (metadata.deletionTimestamp) return false;
  return (now.status?.observedGeneration ?? 0) >= (metadata.generation ?? 1);
}
