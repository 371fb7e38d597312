import { parseJson } from '../../base/json-text.ts';
import { ConflictError } from '../../kube/errors.ts';
import { type Draft, keyOf } from '../../kube/object.ts';
import {
  type Call,
  intercepted,
  isWrite,
  type KubeCall,
  versionIn,
  type World,
} from '../../run/world/world.ts';
import { isUpdate, type WrittenChild } from './trail.ts';

/**
 * Answers a run's read of a child with what the last run wrote, and lets nothing be done on the
 * strength of that before the API server has borne it out. The child's next apply does so by
 * requiring that version, at no cost. Any other write waits for the read after all.
 */
export class TrustedChild {
  readonly #child: WrittenChild;
  /** The read that was not sent. */
  #read: KubeCall | undefined;
  /** Whether the child was still as the run took it to be. */
  #proof: Promise<boolean> | undefined;

  constructor(child: WrittenChild) {
    this.#child = child;
  }

  around<W extends World>(world: W): W {
    return intercepted(world, (call, proceed) => {
      if (isWrite(call)) return this.#write(call, proceed, world);
      if (this.#read || this.#proof || !this.#isAbout(call) || call.request.accept)
        return proceed();
      this.#read = call;
      return Promise.resolve({ status: 200, body: parseJson(this.#child.json), remembered: true });
    });
  }

  /** False if the run was given an outdated child, or that cannot be told. */
  holds(world: World): Promise<boolean> {
    this.#proof ??= this.#check(world);
    return this.#proof;
  }

  async #write(call: Call, proceed: () => Promise<unknown>, world: World): Promise<unknown> {
    if (this.#read && !this.#proof && isUpdate(call) && this.#isAbout(call)) {
      const draft = call.request.body as Draft;
      const body = {
        ...draft,
        metadata: { ...draft.metadata, resourceVersion: this.#child.version },
      };
      const answer = world.kube({ ...call, request: { ...call.request, body } });
      const check = (): Promise<boolean> => this.#check(world);
      this.#proof = answer.then(({ status }) => status < 300 || check(), check);
      return answer;
    }
    if (await this.holds(world)) return proceed();
    const { kind, namespace, name = '' } = this.#read?.subject ?? {};
    const message = `${kind} ${keyOf({ namespace, name })} may have changed since it was read`;
    throw new ConflictError(409, 'Conflict', message);
  }

  async #check(world: World): Promise<boolean> {
    if (!this.#read) return true;
    return versionIn(await world.kube(this.#read).catch(() => {})) === this.#child.version;
  }

  #isAbout(call: Call): call is KubeCall {
    const { cluster, path } = this.#child;
    return call.type === 'kube' && call.cluster === cluster && call.request.path === path;
  }
}
