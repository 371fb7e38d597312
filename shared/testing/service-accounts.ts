import { mapConcurrently } from '../base/concurrency.ts';
import { UserError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { waitFor } from '../base/wait-for.ts';
import type { InstalledReconciler } from '../config/installation.ts';
import { apiOver } from '../deploy/apply-manifests.ts';
import {
  neededRights,
  RBAC_NAMESPACE,
  type Right,
  rbacManifests,
  serviceAccountOf,
} from '../deploy/rbac.ts';
import type { Connections, KubeConnection } from '../kube/connection.ts';
import { builtInResource, ServiceAccount } from '../kube/kinds.ts';
import { connectInline } from '../kube/transport/connect.ts';
import type { TestCluster } from './test-cluster.ts';

const AccessReview = builtInResource('authorization.k8s.io/v1', 'SubjectAccessReview', {
  scope: 'Cluster',
});

const granted = new WeakMap<TestCluster, string>();

export interface TestAccess {
  /** For a reconciler's id, or `bridge`: connections under its own ServiceAccount. */
  connectionsOf(holder: string): Connections;
  close(): Promise<void>;
}

/** Applies just what `kubewake manifests rbac` prints, and waits until the server goes by it. */
export async function grantRbac(
  cluster: TestCluster,
  reconcilers: readonly InstalledReconciler[],
  name: string | readonly string[],
): Promise<void> {
  const manifests = rbacManifests(reconcilers, name);
  const text = JSON.stringify(manifests);
  // A reset deletes the namespaces of Roles, and keeps all else.
  const isDue = (namespace = 'default'): boolean =>
    granted.get(cluster) !== text || !['default', RBAC_NAMESPACE].includes(namespace);
  const rights = neededRights(reconcilers, name).filter(({ namespace }) => isDue(namespace));

  await cluster.apply(...manifests.filter((manifest) => isDue(namespaceOf(manifest))));
  // The authorizer learns of a role whole, so one right of each stands for the rest.
  const samples = new Map(rights.map((right) => [`${right.holder}/${right.namespace}`, right]));
  await mapConcurrently([...samples.values()], 8, (right) =>
    waitFor(`the roles of ${right.holder} to apply`, () => isAllowed(cluster, right)),
  );
  granted.set(cluster, text);
}

/** The text of a kubeconfig for one of the ServiceAccounts that `grantRbac` made. */
export async function kubeconfigOf(cluster: TestCluster, serviceAccount: string): Promise<string> {
  const account = { namespace: RBAC_NAMESPACE, name: serviceAccount };
  const request = {
    apiVersion: 'authentication.k8s.io/v1',
    kind: 'TokenRequest',
    spec: { expirationSeconds: 86_400 },
  };
  const answer = await cluster.kube.post(ServiceAccount, account, 'token', request);
  return cluster.controlPlane.kubeconfigFor((answer as { status: { token: string } }).status.token);
}

function namespaceOf({ metadata }: JsonObject): string | undefined {
  return (metadata as { namespace?: string }).namespace;
}

async function isAllowed(
  cluster: TestCluster,
  { holder, ...resourceAttributes }: Right,
): Promise<boolean> {
  const user = `system:serviceaccount:${RBAC_NAMESPACE}:${serviceAccountOf(holder)}`;
  const review = await apiOver(cluster.controlPlane.connection, 'test').send({
    verb: 'create',
    resource: AccessReview,
    ref: { name: 'review' },
    body: { spec: { user, resourceAttributes } },
  });
  return (review as { status: { allowed: boolean } }).status.allowed;
}

/** Gives each reconciler and the bridge only the rights that their generated roles hold. */
export async function accessUnderRbac(
  clusters: Readonly<Record<string, TestCluster>>,
  reconcilers: readonly InstalledReconciler[],
): Promise<TestAccess> {
  const open = new Map<string, KubeConnection>();

  for (const [name, cluster] of Object.entries(clusters)) {
    // A hub may be a member too, and has one set of roles for both.
    const names = Object.keys(clusters).filter((each) => clusters[each] === cluster);
    await grantRbac(cluster, reconcilers, names);
    for (const holder of new Set(neededRights(reconcilers, name).map((right) => right.holder))) {
      const kubeconfig = await kubeconfigOf(cluster, serviceAccountOf(holder));
      open.set(`${holder}/${name}`, cluster.creations.notedOn(connectInline(kubeconfig)));
    }
  }

  return {
    connectionsOf: (holder) => (cluster, member) => {
      const connection = open.get(`${holder}/${member ?? cluster}`);
      if (!connection)
        throw new UserError(`${holder} has no permission in the cluster "${cluster}"`);
      return connection;
    },
    async close() {
      await Promise.all([...open.values()].map((connection) => connection.close()));
    },
  };
}
