import { hash } from 'node:crypto';
import type { ObjectRef } from '../../../events/index.ts';
import { cutToBytes } from '../../base/text.ts';
import { clusterOf, type InstalledReconciler, memberAt } from '../../config/installation.ts';
import { Api } from '../../kube/api.ts';
import { type ClientOptions, KubeClient } from '../../kube/client.ts';
import { inMember, keyOf } from '../../kube/object.ts';
import type { World } from '../world/world.ts';
import { recordingDecisions } from './decisions.ts';

/** The clients of one run. Each is made once, so that it remembers what the run has read. */
export class RunClusters {
  /** The untyped API of the reconciler's own cluster. */
  readonly api: Api;
  readonly #reconciler: InstalledReconciler;
  readonly #world: World;
  readonly #key: ObjectRef | undefined;
  readonly #clients = new Map<string, KubeClient>();

  /** Without a key, the clients serve a mapper. */
  constructor(reconciler: InstalledReconciler, world: World, key?: ObjectRef) {
    this.#reconciler = reconciler;
    this.#world = world;
    this.#key = key;
    this.api = this.#connect(reconciler.cluster);
  }

  /** By the name that the definition uses; by default, the reconciler's own cluster. */
  named(name?: string): KubeClient {
    const cluster = clusterOf(this.#reconciler, name);
    const client =
      this.#clients.get(cluster) ??
      new KubeClient(this.#connect(cluster), this.#optionsIn(cluster));
    this.#clients.set(cluster, client);
    return client;
  }

  apiOf(name?: string): Api {
    return this.#connect(clusterOf(this.#reconciler, name));
  }

  fromKubeconfig(secret: ObjectRef, kubeconfig: string, timeoutMs?: number): KubeClient {
    const api = this.#connect(`secret:${keyOf(secret)}`, kubeconfig, timeoutMs);
    return new KubeClient(api, this.#optionsIn());
  }

  #optionsIn(cluster?: string): ClientOptions {
    const { id, cluster: own, member } = this.#reconciler;
    // Outside their members, as on the hub, namesakes in two members are two objects.
    const key = this.#key && inMember(this.#key, cluster === own ? undefined : member);
    return {
      // Two objects that applied one child under one manager would erase each other's fields.
      applyManager: managerName(`${id}/${key ? keyOf(key) : ''}`),
      skipUnreadable: key === undefined,
      decide: recordingDecisions(this.#world),
      lacksMark: this.#world.lacksMark,
    };
  }

  #connect(cluster: string, kubeconfig?: string, timeoutMs?: number): Api {
    const member = memberAt(this.#reconciler, cluster);
    return new Api(({ verb, subject, request, over, listable }) => {
      request.timeoutMs ??= timeoutMs;
      const call = {
        type: 'kube',
        cluster,
        member,
        kubeconfig,
        verb,
        subject,
        request,
        over,
        listable,
      } as const;
      return this.#world.kube(call);
    }, managerName(this.#reconciler.id));
  }
}

/** A field manager's name holds 128 bytes. */
function managerName(writer: string): string {
  const name = `kubewake/${writer}`;
  if (Buffer.byteLength(name) <= 128) return name;
  return `${cutToBytes(name, 111)}-${hash('sha256', name).slice(0, 16)}`;
}
