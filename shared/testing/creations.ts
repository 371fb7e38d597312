import { hasMetadata } from '../bridge/kind-api.ts';
import type { Watch } from '../config/plan.ts';
import type { KubeConnection } from '../kube/connection.ts';
import { groupOf } from '../kube/object.ts';
import { isLater } from '../kube/resource-version.ts';

const byConnection = new WeakMap<KubeConnection, Creations>();

/** What a test and its operators have created in one cluster. No list shows one that is gone again. */
export class Creations {
  readonly #latest = new Map<string, string>();

  /** The resourceVersion of the last creation that a watch on this connection is to hear of. */
  static latestFor(connection: KubeConnection, watch: Watch): string | undefined {
    const creations = byConnection.get(connection);
    if (!creations) return undefined;
    return creations.#latest.get(idOf(watch.group, watch.kind, watch.namespace));
  }

  /** The same connection, whose creations count. */
  notedOn(connection: KubeConnection): KubeConnection {
    const noting: KubeConnection = {
      server: connection.server,
      endpoint: () => connection.endpoint(),
      stream: (request, signal) => connection.stream(request, signal),
      close: () => connection.close(),
      request: async (request, signal) => {
        const response = await connection.request(request, signal);
        if (response.status === 201) this.#note(response.body);
        return response;
      },
    };
    byConnection.set(noting, this);
    return noting;
  }

  #note(object: unknown): void {
    if (!hasMetadata(object)) return;
    const { namespace, resourceVersion } = object.metadata;
    const group = groupOf(String(object.apiVersion));
    for (const id of [namespace, undefined].map((each) => idOf(group, object.kind, each))) {
      if (isLater(resourceVersion, this.#latest.get(id) ?? '0'))
        this.#latest.set(id, resourceVersion);
    }
  }
}

function idOf(group: string, kind: unknown, namespace = ''): string {
  return `${group} ${kind} ${namespace}`;
}
