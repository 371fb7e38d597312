import { parseJson, stringifyJson } from '../../base/json-text.ts';
import type { Clock } from '../../base/time.ts';
import type { Connections, Endpoint, KubeConnection } from '../../kube/connection.ts';
import type { Deadline } from './deadline.ts';
import type { fetchOnce } from './fetch.ts';
import { guarded, type KubeCall, type World } from './world.ts';

export interface LiveWorld extends World {
  /** By the cluster's name under `clusters`. */
  readEndpoint(cluster: string, member?: string): Promise<Endpoint>;
  /** Refuses every later call, so that work which a run left behind cannot overlap the next. */
  close(): void;
}

/** Given by the host, so that one which needs none of it loads no HTTP client. */
interface Network {
  connections: Connections;
  connectInline(kubeconfig: string): KubeConnection;
  fetchOnce: typeof fetchOnce;
}

/** Calls that are under way abort at the deadline. */
export function worldsOver(
  { connections, connectInline, fetchOnce }: Network,
  clock: Clock,
): (deadline: Deadline) => LiveWorld {
  return ({ signal, timeLeft }) => {
    const inline = new Map<string, KubeConnection>();
    const members = new Map<string, KubeConnection>();
    let closed = false;

    const checkOpen = (): void => {
      if (closed) throw new Error('the run has ended; await every call on ctx before returning');
      signal.throwIfAborted();
    };

    /** A run keeps to the member that it began with, whichever cluster takes that one's name. */
    const connectionTo = (cluster: string, member: string | undefined): KubeConnection => {
      if (member === undefined) return connections(cluster);
      const key = `${cluster} ${member}`;
      const connection = members.get(key) ?? connections(cluster, member);
      members.set(key, connection);
      return connection;
    };

    const connectionFor = ({ cluster, member, kubeconfig }: KubeCall): KubeConnection => {
      if (kubeconfig === undefined) return connectionTo(cluster, member);
      const connection = inline.get(kubeconfig) ?? connectInline(kubeconfig);
      inline.set(kubeconfig, connection);
      return connection;
    };

    const world: LiveWorld = {
      signal,
      timeLeft,
      now: () => clock.now(),
      readEndpoint: (cluster, member) => connectionTo(cluster, member).endpoint(),
      kube: (call) => connectionFor(call).request(call.request, signal),
      fetch: (call) => fetchOnce(call, signal),

      async effect(call) {
        // A live run sees exactly what its replay will.
        const json: string | undefined = stringifyJson(await call.perform(signal));
        return json === undefined ? undefined : parseJson(json);
      },

      close() {
        closed = true;
        for (const connection of inline.values()) connection.close().catch(() => {});
      },
    };
    return guarded(world, checkOpen);
  };
}
