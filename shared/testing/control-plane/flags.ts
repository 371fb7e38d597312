import { generateKeyPairSync } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LOOPBACK } from './ports.ts';

export function etcdFlags(scratch: string, clientUrl: string, peerUrl: string) {
  return {
    'data-dir': join(scratch, 'etcd'),
    'listen-client-urls': clientUrl,
    'advertise-client-urls': clientUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    // A lone member need not wait a second to elect itself. A faster beat keeps an idle one busy.
    'heartbeat-interval': 60,
    'election-timeout': 300,
    // Its data is thrown away, so it need not write that down ten times a second.
    'backend-batch-interval': '5s',
  };
}

/** Writes the files that the flags name. The server makes its own certificate in `cert-dir`. */
export async function prepareApiServer(
  scratch: string,
  etcdUrl: string,
  port: number,
  adminToken: string,
) {
  const signingKey = join(scratch, 'service-account.key');
  const tokens = join(scratch, 'tokens.csv');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await writeFile(signingKey, privateKey.export({ type: 'sec1', format: 'pem' }));
  await writeFile(tokens, `${adminToken},admin,admin,system:masters\n`);

  return {
    'etcd-servers': etcdUrl,
    'cert-dir': scratch,
    'secure-port': port,
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'endpoint-reconciler-type': 'none',
    'service-account-key-file': signingKey,
    'service-account-signing-key-file': signingKey,
    'service-account-issuer': 'https://kubernetes.default.svc',
    'token-auth-file': tokens,
    'authorization-mode': 'RBAC',
    'service-cluster-ip-range': '10.0.0.0/24',
    'allow-privileged': true,
    // No controller creates the default ServiceAccount that this plugin demands of each pod.
    'disable-admission-plugins': 'ServiceAccount',
  };
}

/** It has one tenant and nobody reads its gauges. Queueing and counting take a tenth of its time. */
export const LEAN_FLAGS = {
  'enable-priority-and-fairness': false,
  'max-requests-inflight': 0,
  'max-mutating-requests-inflight': 0,
  'etcd-count-metric-poll-period': 0,
  'etcd-db-metric-poll-interval': 0,
};

export function controllerManagerFlags(kubeconfig: string) {
  return {
    kubeconfig,
    controllers: 'garbagecollector,namespace',
    'leader-elect': false,
    'secure-port': 0,
    'kube-api-qps': 1_000,
    'kube-api-burst': 1_000,
  };
}
