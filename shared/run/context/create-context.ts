import { messageOf } from '../../base/errors.ts';
import { cloneJson, isJsonObject, type Jsonified, type JsonObject } from '../../base/json.ts';
import type { Logger } from '../../base/log.ts';
import { decodeText } from '../../base/text.ts';
import { toMilliseconds } from '../../base/time.ts';
import type { Fleets } from '../../config/fleet.ts';
import { clusterOf, type InstalledReconciler, memberAt } from '../../config/installation.ts';
import { asReason, setCondition } from '../../kube/conditions.ts';
import type { Endpoint } from '../../kube/connection.ts';
import { Secret } from '../../kube/kinds.ts';
import { type KubeObject, keyOf } from '../../kube/object.ts';
import { readObject } from '../../kube/read-object.ts';
import type { Context, FetchOptions } from '../../operator/context.ts';
import type { SecretRef } from '../../operator/options.ts';
import { markFor, markKey } from '../finalizer-mark.ts';
import type { ReferenceNotes } from '../reference-notes.ts';
import type { FetchCall, World } from '../world/world.ts';
import { type ChildListener, Children } from './children.ts';
import { configDigest } from './config-digest.ts';
import { eventSourceOf, writeKubeEvent } from './kube-event.ts';
import { type MetricScope, noteSample } from './own-metrics.ts';
import type { OwnObject } from './own-object.ts';
import type { RunClusters } from './run-clusters.ts';

/** What a run is made from. A replay gives another world, and the rest as it was. */
export interface RunScope extends Pick<MetricScope, 'onSample'> {
  reconciler: InstalledReconciler;
  world: World;
  log: Logger;
  /** Masks the secrets that the run has met so far. */
  scrub(text: string): string;
  /** Only ever called inside an effect. */
  readSecret(option: SecretRef): Promise<string>;
  /** By its name under `clusters`. Only ever called inside an effect. */
  readEndpoint(cluster: string, member?: string): Promise<Endpoint>;
  /** Only ever asked inside an effect. */
  fleets?: Fleets;
  /** Outside the world, as it is the runtime's own state. A replay has none. */
  references?: Pick<ReferenceNotes, 'note'>;
  onRead?(object: KubeObject): void;
  onChild?: ChildListener;
}

/** A copy for the reconciler to keep or change as it likes. */
export function currentObject(scope: RunScope, own: OwnObject): KubeObject {
  return readObject(scope.reconciler.definition.for, cloneJson(own.stored));
}

export function setFinalizer(
  { reconciler }: RunScope,
  own: OwnObject,
  present: boolean,
): Promise<void> {
  const { definition } = reconciler;
  if (!definition.finalizer) {
    throw new TypeError(
      `the reconciler "${definition.name}" must declare a \`finalizer\` to use one`,
    );
  }
  return own.setFinalizer(definition.finalizer, present, {
    key: markKey(definition),
    valueFor: (metadata) => markFor(reconciler, metadata),
  });
}

/** `read` gives what a write to the object returns. */
export function createContext(
  scope: RunScope,
  clusters: RunClusters,
  own: OwnObject,
  read = (): KubeObject => currentObject(scope, own),
): Context {
  const { reconciler, world, log, scrub } = scope;
  const { definition } = reconciler;
  const kube = clusters.named();
  kube.remember(definition.for, own.stored);

  const children = new Children(scope, clusters.api, kube, own);

  const written = async (write: Promise<void>): Promise<KubeObject> => {
    await write;
    kube.remember(definition.for, own.stored);
    return read();
  };

  // Masking a stored message that is only passed on would fight the reconciler that wrote it.
  const scrubIfNew = (text: string): string => {
    const clean = scrub(text);
    if (clean === text) return text;
    return JSON.stringify(own.stored.status ?? {}).includes(JSON.stringify(text)) ? text : clean;
  };

  const ctx: Context = {
    kube,
    clusterName: reconciler.member ?? reconciler.cluster,
    log,
    signal: world.signal,
    cluster: (name) => clusters.named(name),
    now: () => new Date(world.now()),
    timeLeft: () => world.timeLeft(),
    count: (counter, amount, ...[labels]) => noteSample(scope, 'counter', counter, amount, labels),
    gauge: (gauge, value, ...[labels]) => noteSample(scope, 'gauge', gauge, value, labels),

    patchStatus: (status) => written(own.patchStatus(scrubMessages({ ...status }, scrubIfNew))),
    patch: (patch) => written(own.patch(patch)),
    addFinalizer: async () => written(setFinalizer(scope, own, true)),
    removeFinalizer: async () => written(setFinalizer(scope, own, false)),

    condition(type, holds, reason, message = '') {
      const condition = {
        type,
        status: holds === 'Unknown' ? holds : holds ? 'True' : 'False',
        reason: asReason(reason),
        message: scrubIfNew(message),
        observedGeneration: own.stored.metadata.generation,
      } as const;
      const now = ctx.now();
      return written(own.setConditions((list) => setCondition(list, condition, now)));
    },

    own: (resource, draft, options) => children.own(resource, draft, options),
    ownOnce: (resource, metadata, make, options) =>
      children.ownOnce(resource, metadata, make, options),
    prune: () => children.prune(),
    digest: (...objects) => configDigest(objects, ctx),

    async event(type, reason, message) {
      const source = eventSourceOf(reconciler);
      const report = {
        type,
        reason: scrub(reason),
        message: scrub(message),
        source,
        time: ctx.now(),
      };
      await writeKubeEvent(clusters.api, own.stored, report).catch((error: unknown) =>
        log.warn(`cannot record the Event ${reason}: ${messageOf(error)}`),
      );
    },

    async clusterFromSecret(ref, { key = 'value', timeout } = {}) {
      const encoded = (await kube.get(Secret, ref)).data?.[key];
      if (!encoded) throw new Error(`the Secret ${keyOf(ref)} has no kubeconfig under "${key}"`);
      const timeoutMs = timeout === undefined ? undefined : toMilliseconds(timeout);
      return clusters.fromKubeconfig(ref, decodeText(Buffer.from(encoded, 'base64')), timeoutMs);
    },

    endpoint(name) {
      const cluster = clusterOf(reconciler, name);
      const read = () => scope.readEndpoint(cluster, memberAt(reconciler, cluster));
      return ctx.effect('kubewake.endpoint', cluster, read, { readOnly: true });
    },

    members() {
      const cluster = clusterOf(reconciler, definition.membersOf);
      const read = () => scope.fleets?.(cluster)?.names() ?? [cluster];
      return ctx.effect('kubewake.members', cluster, read, { readOnly: true });
    },

    async fetch(url, options = {}) {
      const { status, headers, body } = await world.fetch(fetchCallOf(url, options));
      // Response refuses a body, even an empty one, with a status such as 204.
      return new Response(body.length > 0 ? body : null, { status, headers });
    },

    effect<Result>(
      name: string,
      input: unknown,
      perform: (signal: AbortSignal) => unknown,
      options = {},
    ) {
      // The world returns what `perform` did, now or when the run was recorded.
      const result = world.effect({ ...options, type: 'effect', name, input, perform });
      return result as Promise<Jsonified<Result>>;
    },

    secret: (option) =>
      ctx.effect('kubewake.secret', option, () => scope.readSecret(option), {
        readOnly: true,
        secret: true,
      }),
  };
  return ctx;
}

function fetchCallOf(url: string | URL, options: FetchOptions): FetchCall {
  const { method = 'GET', headers = {}, body, ca, redirect = 'follow', readOnly = false } = options;
  const limits = {
    timeoutMs: toMilliseconds(options.timeout ?? '30s'),
    maxBytes: options.maxBytes ?? 10 * 2 ** 20,
  };
  return {
    type: 'fetch',
    url: String(url),
    method,
    headers,
    body,
    ca,
    redirect,
    readOnly,
    ...limits,
  };
}

/**
 * Status is published on the bus, and its messages often quote errors, which may quote a secret.
 * Other fields are written as they are, and marked: masking what a program reads would corrupt it.
 */
function scrubMessages(object: JsonObject, scrub: (text: string) => string): JsonObject {
  const clean = (key: string, value: unknown): unknown => {
    if (typeof value === 'string')
      return /(message|description|error)$/i.test(key) ? scrub(value) : value;
    if (Array.isArray(value)) return value.map((item) => clean(key, item));
    if (value instanceof Date) return value.toISOString();
    return isJsonObject(value) ? scrubMessages(value, scrub) : value;
  };
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, clean(key, value)]));
}
