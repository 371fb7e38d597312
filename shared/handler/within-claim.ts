import { setMaxListeners } from 'node:events';
import type { Permit } from '../claim/gate.ts';
import type { Deadline } from '../run/world/deadline.ts';
import { intercepted } from '../run/world/world.ts';
import type { Environment } from './environment.ts';

interface Surroundings {
  environment: Environment;
  deadline: Deadline;
}

/**
 * The surroundings of one invocation's runs. A run begins no call without its claim, and its
 * deadline comes early if that is lost.
 */
export class WithinClaims implements Disposable {
  readonly #plain: Surroundings;
  readonly #bySignal = new Map<AbortSignal, Surroundings>();
  readonly #listening = new DisposableStack();

  constructor(plain: Surroundings) {
    this.#plain = plain;
  }

  of(permit: Permit | undefined): Surroundings {
    const watch = permit?.watch;
    if (!watch) return this.#plain;
    const within = this.#bySignal.get(watch.signal) ?? this.#watching(watch);
    this.#bySignal.set(watch.signal, within);
    return within;
  }

  [Symbol.dispose](): void {
    this.#listening.dispose();
  }

  #watching(watch: NonNullable<Permit['watch']>): Surroundings {
    const { environment, deadline } = this.#plain;
    // Not `AbortSignal.any`, which would leave something of each batch on the claim's lasting signal.
    const controller = new AbortController();
    setMaxListeners(0, controller.signal);
    for (const source of [deadline.signal, watch.signal]) {
      const follow = (): void => controller.abort(source.reason);
      if (source.aborted) follow();
      source.addEventListener('abort', follow);
      this.#listening.defer(() => source.removeEventListener('abort', follow));
    }

    const openWorld: Environment['openWorld'] = (within, run) =>
      intercepted(environment.openWorld(within, run), (_call, proceed) =>
        watch.isSure() ? proceed() : watch.confirm().then(proceed),
      );
    return {
      environment: { ...environment, openWorld },
      deadline: { ...deadline, signal: controller.signal },
    };
  }
}
