import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import * as z from 'zod';
import { builtInOperators } from '../../cli/operators.ts';
import { loadProject } from '../../cli/project.ts';
import { ControllerInstallation } from '../../functions/controller-installation/index.ts';
import { Cluster as ShootCluster } from '../../functions/hcloud-worker/cluster.ts';
import { Worker } from '../../functions/hcloud-worker/worker.ts';
import { KKCluster } from '../../functions/kubekey/index.ts';
import { PodTransitionRule } from '../../functions/pod-transition-rule/index.ts';
import { Cluster } from '../../functions/prometheus-meta/resources.ts';
import { defineResource, Namespace, ownerReference } from '../../shared/index.ts';
import { startTestCluster } from '../../shared/testing/index.ts';
import { cfnLint, packageConfig } from '../deploy/package.ts';
import { bytesAtStart, GERMAN, holds } from '../deploy/start-size.ts';
import { makeProject, projectUnderRbac, startKubewake } from '../support/cli.ts';

/** No operator here gets as far as calling a service, and none could reach one. */
const NOWHERE = 'http://127.0.0.1:1';

/** This machine's, so that the helm which tests have can be packaged. */
const architecture = process.arch === 'arm64' ? 'arm64' : 'x86_64';

const configWith = (opsgenieKey) => ({
  operators: {
    'controller-installation': {
      seedName: 'seed',
      identity: 'v1.75.0',
      reconcilers: { 'controller-installation-main': { architecture } },
    },
    'hcloud-worker': { hcloudEndpoint: NOWHERE },
    kubekey: {},
    'pod-transition-rule': {},
    'prometheus-meta': {
      installation: 'golem',
      customer: 'acme',
      pipeline: 'stable',
      provider: { flavor: 'capi' },
      prometheusBaseDomain: 'prometheus.example.com',
      opsgenieBaseUrl: NOWHERE,
      opsgenieKey,
    },
  },
});

const load = (config) =>
  loadProject({ config: `${makeProject({ 'kubewake.yaml': config })}/kubewake.yaml` });

/** The operators' own CRDs, and a schemaless one for each other custom kind that they watch. */
function crdsOf({ operators, reconcilers }) {
  const anything = z.looseObject({}).optional();
  const standIns = reconcilers
    .flatMap(({ definition }) => [
      definition.for,
      ...(definition.watches ?? []).map(({ resource }) => resource),
    ])
    // A Worker's run begins by reading this.
    .concat(ShootCluster)
    .filter((resource) => resource.definition)
    .map(({ definition }) =>
      defineResource({ ...definition, fields: {}, spec: anything, status: anything }),
    );
  const all = [...standIns, ...operators.flatMap(({ operator }) => operator.resources)];
  return [...new Map(all.map((each) => [`${each.plural}.${each.group}`, each])).values()];
}

describe('with all five operators enabled', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startTestCluster();
  });
  afterAll(() => cluster?.stop());

  it('kubewake run becomes ready under the generated RBAC, and each one reconciles', async () => {
    const config = configWith({ env: 'OPSGENIE_KEY' });
    expect(Object.keys(config.operators)).toEqual(builtInOperators());
    const { kube } = cluster;
    await cluster.installCrds(crdsOf(await load(config)));
    for (const name of ['garden', 'monitoring'])
      await kube.create(Namespace, { metadata: { name } });

    const project = await projectUnderRbac({ default: cluster }, config);
    const runner = startKubewake(project, ['run', '--listen', '127.0.0.1:0'], {
      OPSGENIE_KEY: 'not-a-real-key',
    });
    await expect.poll(() => runner.output.stderr + runner.output.stdout).toContain('/readyz');
    const { url } = runner.logs().find((line) => line.url);
    await expect.poll(async () => (await fetch(`${url}/readyz`)).status).toBe(200);

    const metadata = { namespace: 'default', name: 'demo' };
    const owner = await kube.create(Cluster, { metadata, spec: {} });
    await kube.create(KKCluster, {
      metadata: { ...metadata, ownerReferences: [ownerReference(owner)] },
      spec: {
        controlPlaneLoadBalancer: { host: '127.0.0.1' },
        nodes: { auth: { password: 'not-a-real-password' }, instances: [] },
      },
    });
    await kube.create(PodTransitionRule, { metadata, spec: { selector: {} } });
    await kube.create(ShootCluster, {
      metadata: { name: metadata.namespace },
      spec: { shoot: {}, cloudProfile: {} },
    });
    await kube.create(Worker, {
      metadata: { ...metadata, annotations: { 'gardener.cloud/operation': 'reconcile' } },
      spec: { type: 'hcloud', secretRef: { name: 'absent' }, pools: [] },
    });
    await kube.create(ControllerInstallation, {
      metadata: { name: 'demo' },
      spec: { seedRef: { name: 'seed' }, registrationRef: { name: 'absent' } },
    });

    const demo = (resource) =>
      kube.get(resource, resource.namespaced ? metadata : { name: 'demo' });
    await expect.poll(() => demo(Cluster)).toHaveProperty('metadata.finalizers');
    for (const resource of [KKCluster, PodTransitionRule, Worker, ControllerInstallation]) {
      await expect.poll(() => demo(resource), { message: resource.kind }).toHaveProperty('status');
    }

    const { code, stdout, stderr } = await runner.stop();
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).not.toMatch(/forbidden/i);
  });

  it('the packaged stack passes cfn-lint, and every bundle loads, with under 1,150 kB and no locale', async () => {
    const config = configWith({
      secretArn: 'arn:aws:secretsmanager:us-east-1:123456789012:secret:opsgenie-AbCdEf',
    });
    const { functions, templateFile } = await packageConfig(config);

    const ids = (await load(config)).reconcilers.map(({ id }) => id);
    expect(Object.keys(functions).sort()).toEqual([...ids, 'bridge'].sort());
    expect(await cfnLint(templateFile)).toEqual({ code: 0, output: '' });
    for (const each of Object.values(functions)) await each.expectToLoad();
    for (const id of ids) {
      const files = new Map(Object.entries(functions[id].files));
      expect(bytesAtStart(files), id).toBeLessThan(1_150_000);
      expect(holds(files, GERMAN), id).toBe(false);
    }
  }, 300_000);
});
