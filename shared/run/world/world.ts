import type { ApiCall } from '../../kube/api.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import type { LacksMark } from '../../kube/converge/convergence.ts';
import { valueAt } from '../../kube/converge/field-paths.ts';
import type { EffectOptions } from '../../operator/context.ts';

export interface KubeCall extends ApiCall {
  type: 'kube';
  /** A name under `clusters`, or `secret:<namespace>/<name>` with `kubeconfig`. */
  cluster: string;
  /** If that is a fleet. */
  member?: string;
  /** @internal A secret. Set for a cluster that is reached through a Secret. */
  kubeconfig?: string;
}

export interface FetchCall {
  type: 'fetch';
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
  ca?: string;
  redirect: 'follow' | 'manual' | 'error';
  timeoutMs: number;
  maxBytes: number;
  readOnly: boolean;
}

export interface FetchAnswer {
  status: number;
  headers: [string, string][];
  body: Uint8Array;
}

export interface EffectCall extends EffectOptions {
  type: 'effect';
  name: string;
  input: unknown;
  /** @internal */
  perform(signal: AbortSignal): unknown;
}

export type Call = KubeCall | FetchCall | EffectCall;

/**
 * All that crosses `ctx`, as plain calls and answers. Recording, replay, dry runs and tests are
 * each another world, or a layer around one; the code above it is the same for all.
 */
export interface World {
  kube(call: KubeCall): Promise<KubeResponse>;
  fetch(call: FetchCall): Promise<FetchAnswer>;
  /** The result, after a trip through JSON. */
  effect(call: EffectCall): Promise<unknown>;
  now(): number;
  timeLeft(): number;
  readonly signal: AbortSignal;
  /** @internal Only in a world that marks writes. Asked inside a decision, which is recorded. */
  readonly lacksMark?: LacksMark;
}

/** Sees each call, and returns what `proceed` does or another answer of the same type. */
export type Interceptor = (call: Call, proceed: () => Promise<unknown>) => Promise<unknown>;

export function intercepted<W extends World>(world: W, interceptor: Interceptor): W {
  const through = interceptor as <Answer>(
    call: Call,
    proceed: () => Promise<Answer>,
  ) => Promise<Answer>;
  return {
    ...world,
    kube: (call) => through(call, () => world.kube(call)),
    fetch: (call) => through(call, () => world.fetch(call)),
    effect: (call) => through(call, () => world.effect(call)),
  };
}

/** A world that makes a call only if `check` does not throw. It adds no promise to the call's own. */
export function guarded<W extends World>(world: W, check: () => void): W {
  return intercepted(world, (_call, proceed) => {
    try {
      check();
      return proceed();
    } catch (error) {
      return Promise.reject(error);
    }
  });
}

/** Whether the call may change anything. */
export function isWrite(call: Call): boolean {
  return call.type === 'kube' ? call.request.method !== 'GET' : !call.readOnly;
}

/** Whether this was an apply that the server found nothing to do for. That is no write. */
export function changedNothing(call: Call, answer: unknown): boolean {
  return call.type === 'kube' && call.over !== undefined && call.over === versionIn(answer);
}

/** The resourceVersion of the object in an API server's answer. */
export function versionIn(answer: unknown): string | undefined {
  const version = valueAt(answer, ['body', 'metadata', 'resourceVersion']);
  return typeof version === 'string' ? version : undefined;
}
