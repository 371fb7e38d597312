import { apiOver, applyManifests, installCrds } from '../deploy/apply-manifests.ts';
import { crdOf } from '../deploy/crd/crd.ts';
import { KubeClient } from '../kube/client.ts';
import type { Kube } from '../kube/kube.ts';
import type { KubeObject } from '../kube/object.ts';
import type { Resource } from '../kube/resource.ts';
import { conversionRoutes } from '../webhook/conversion-route.ts';
import { serveOnLoopback } from '../webhook/https-host.ts';
import {
  type ApiServer,
  type ControlPlane,
  startControlPlane,
} from './control-plane/control-plane.ts';
import { Creations } from './creations.ts';

export interface TestClusterOptions {
  /** Resources, whose CRDs are generated and whose older versions are converted, or CRD manifests. */
  crds?: readonly (Resource | object)[];
  /** Also collect garbage and finish deleting namespaces, as a whole cluster would. */
  controllerManager?: boolean;
}

/** A real etcd and kube-apiserver. Starting one takes seconds, so share it and `reset` it. */
export interface TestCluster extends AsyncDisposable {
  /** An admin's client. */
  readonly kube: Kube;
  readonly apiServer: ApiServer;
  /** @internal */
  readonly controlPlane: ControlPlane;
  /** @internal */
  readonly creations: Creations;
  /** Applies objects of any kind in order, with their status, and creates their namespaces. */
  apply(...manifests: object[]): Promise<KubeObject[]>;
  installCrds(crds: readonly (Resource | object)[]): Promise<void>;
  /** Stops the operators under test, and deletes every object but the CRDs, finalizers or not. */
  reset(): Promise<void>;
  stop(): Promise<void>;
}

const stoppers = new WeakMap<TestCluster, (() => Promise<void>)[]>();

/** Ties something to the scenario in progress on this cluster. */
export function stopOnReset(cluster: TestCluster, stop: () => Promise<void>): void {
  stoppers.set(cluster, [...(stoppers.get(cluster) ?? []), stop]);
}

export async function startTestCluster({
  crds = [],
  controllerManager,
}: TestClusterOptions = {}): Promise<TestCluster> {
  const controlPlane = await startControlPlane({ controllerManager });
  const creations = new Creations();
  const api = apiOver(creations.notedOn(controlPlane.connection), 'test');

  const converters = new AsyncDisposableStack();

  const stopOperators = async (): Promise<void> => {
    await Promise.all((stoppers.get(cluster) ?? []).map((stop) => stop()));
    stoppers.delete(cluster);
  };

  const cluster: TestCluster = {
    kube: new KubeClient(api, { applyManager: 'test', forgetful: true }),
    apiServer: controlPlane,
    controlPlane,
    creations,
    apply: (...manifests) => applyManifests(api, manifests),
    async installCrds(list) {
      const routes = new Map(conversionRoutes(list.filter(isResource)));
      const host = routes.size > 0 ? await serveOnLoopback(routes) : undefined;
      if (host) converters.defer(host.stop);
      const manifests = list.map((crd) => (isResource(crd) ? crdOf(crd, host?.address) : crd));
      await installCrds(api, manifests);
    },
    async reset() {
      await stopOperators();
      await controlPlane.reset();
    },
    async stop() {
      await stopOperators();
      await controlPlane.stop();
      await converters.disposeAsync();
    },
    [Symbol.asyncDispose]: () => cluster.stop(),
  };

  await cluster.installCrds(crds).catch(async (error: unknown) => {
    await cluster.stop();
    throw error;
  });
  return cluster;
}

function isResource(value: object): value is Resource {
  return 'plural' in value;
}
