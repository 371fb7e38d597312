import { intercepted, type World } from './world.ts';

/** Ends one run when an error escapes from its code. */
export class StrayWatch {
  error: Error | undefined;
  readonly #strayed = Promise.withResolvers<Error>();
  #underWay = 0;

  /** Refuses every call after the error. */
  around(world: World): World {
    return intercepted(world, async (_call, proceed) => {
      if (this.error) throw this.error;
      this.#underWay++;
      try {
        return await proceed();
      } finally {
        this.#underWay--;
        this.#tellIfIdle();
      }
    });
  }

  note(error: Error): void {
    this.error ??= error;
    this.#tellIfIdle();
  }

  /** The first error, once no call is left that the next run could overlap. It may never settle. */
  get strayed(): Promise<Error> {
    return this.#strayed.promise;
  }

  #tellIfIdle(): void {
    if (this.error && this.#underWay === 0) this.#strayed.resolve(this.error);
  }
}
