import { sleep } from '../../shared/base/time.ts';
import type { Cluster } from './cluster.ts';
import { GREETINGS, gadget, gadgetsPath, greeting, messageFor } from './objects.ts';
import type { Program } from './program.ts';

const WARM_UPS = 30;
/** Long enough for a controller to have finished with the last change. */
export const QUIET_MS = 10;

/** A kind whose spec can be numbered, and whose status then shows the number. */
interface Subject {
  path: string;
  named(name: string): object;
  specFor(change: number): object;
  shows(status: Record<string, unknown> | undefined, change: number): boolean;
}

const GADGET: Subject = {
  path: gadgetsPath('default'),
  named: gadget,
  specFor: (size) => ({ size }),
  shows: (status, size) => status?.size === size,
};

export const GREETING: Subject = {
  path: GREETINGS,
  named: greeting,
  specFor: (change) => ({ name: `number ${change}` }),
  shows: (status, change) => status?.message === messageFor(`number ${change}`),
};

/** Times one object from sending a change of its spec until a watch shows the status that answers it. */
export class Stopwatch implements Disposable {
  readonly #cluster: Cluster;
  readonly #subject: Subject;
  #watch: Disposable | undefined;
  #change = 1;
  #shown = Promise.withResolvers<number>();

  static async start(cluster: Cluster, subject = GADGET): Promise<Stopwatch> {
    const stopwatch = new Stopwatch(cluster, subject);
    await cluster.create(subject.path, [subject.named('lone')]);
    stopwatch.#watch = await cluster.watch(subject.path, (line) => {
      const { status } = JSON.parse(line).object;
      if (subject.shows(status, stopwatch.#change)) stopwatch.#shown.resolve(performance.now());
    });
    return stopwatch;
  }

  private constructor(cluster: Cluster, subject: Subject) {
    this.#cluster = cluster;
    this.#subject = subject;
  }

  /** `then` is what else must happen, after the change, for it to be answered. */
  async timeChange(
    controller: Program,
    then?: () => Promise<void>,
    name = 'lone',
  ): Promise<number> {
    const { path, specFor } = this.#subject;
    this.#shown = Promise.withResolvers();
    const sentAt = performance.now();
    await this.#cluster.patch(`${path}/${name}`, { spec: specFor(++this.#change) });
    await then?.();
    return (await controller.achieves(this.#shown.promise)) - sentAt;
  }

  async timeChanges(controller: Program, count: number): Promise<number[]> {
    const times: number[] = [];
    while (times.length < WARM_UPS + count) {
      times.push(await this.timeChange(controller));
      await sleep(QUIET_MS);
    }
    return times.slice(WARM_UPS);
  }

  [Symbol.dispose](): void {
    this.#watch?.[Symbol.dispose]();
  }
}
