import { parseJson } from '../../base/json-text.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import type { Plan } from '../../kube/converge/convergence.ts';
import { ConflictError } from '../../kube/errors.ts';
import { type Draft, keyOf } from '../../kube/object.ts';
import { comparisonIn } from '../../run/context/decisions.ts';
import { intercepted, type KubeCall, versionIn, type World } from '../../run/world/world.ts';
import { isUpdate, type WrittenChild } from './trail.ts';

/**
 * Lets `ctx.own` compare its draft with what the last run wrote, and return only once the API server
 * has borne that out. An apply does so at no cost, by requiring that version. If there is nothing to
 * apply, the child is read after all.
 */
export class TrustedChild {
  /** It had changed, and `ctx.own` has thrown. */
  wasOutdated = false;
  readonly #child: WrittenChild;
  /** The read that was not sent, until its answer is borne out. */
  #read: KubeCall | undefined;

  constructor(child: WrittenChild) {
    this.#child = child;
  }

  answer(read: KubeCall): KubeResponse | undefined {
    if (!read.listable?.isOnlyCompared || !this.#isAbout(read)) return undefined;
    this.#read = read;
    return { status: 200, body: parseJson(this.#child.json), remembered: true };
  }

  around<W extends World>(world: W): W {
    return intercepted(world, (call, proceed) => {
      const read = this.#read;
      if (!read) return proceed();
      if (isUpdate(call) && this.#isAbout(call)) return this.#applyOver(call, world);
      if (comparisonIn(call)?.uid !== this.#child.uid) return proceed();
      return proceed().then(async (plan) => {
        if ((plan as Plan).action !== 'apply') await this.#check(read, world);
        return plan;
      });
    });
  }

  async #applyOver(call: KubeCall, world: World): Promise<KubeResponse> {
    const draft = call.request.body as Draft;
    const metadata = { ...draft.metadata, resourceVersion: this.#child.version };
    const request = { ...call.request, body: { ...draft, metadata } };
    const answer = await world.kube({ ...call, request });
    // Even a refusal leaves no doubt: `ctx.own` then throws, or has found the version to be right.
    this.#read = undefined;
    this.wasOutdated = answer.status === 409;
    return answer;
  }

  async #check(read: KubeCall, world: World): Promise<void> {
    const answer = await world.kube(read);
    this.#read = undefined;
    if (versionIn(answer) === this.#child.version) return;
    this.wasOutdated = true;
    const { kind, namespace, name = '' } = read.subject ?? {};
    const message = `${kind} ${keyOf({ namespace, name })} changed while it was being reconciled`;
    throw new ConflictError(409, 'Conflict', message);
  }

  #isAbout({ cluster, request }: KubeCall): boolean {
    return cluster === this.#child.cluster && request.path === this.#child.path;
  }
}
