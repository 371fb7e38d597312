import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { busName, DEFAULT_SERVICE } from '../../shared/backend/aws/names.ts';
import { UserError } from '../../shared/base/errors.ts';
import { parseAddress } from '../../shared/base/listen.ts';
import { startBridge } from '../../shared/bridge/bridge.ts';
import { keepHeapSmall } from '../../shared/bridge/v8-flags.ts';
import { accessTo } from '../../shared/config/access.ts';
import { claimPlansOf } from '../../shared/config/claim-plan.ts';
import { clustersBehind, fleetsIn } from '../../shared/config/fleet.ts';
import { watchPlanOf } from '../../shared/config/triggers.ts';
import { type PlanFile, REMAKE_PLAN, readPlanFile } from '../../shared/deploy/plan-file.ts';
import { startFleets } from '../../shared/fleet/start-fleets.ts';
import { createLogger, type LogOptions, logFormatOption, logLevelOption } from '../logs.ts';
import { loadProject } from '../project.ts';
import { shutdownRequested } from '../shutdown.ts';
import { type StoreOptions, stackOf, storeCommand } from '../store.ts';

interface BridgeOptions extends StoreOptions, LogOptions {
  plan?: string;
  listen?: string;
}

export function bridgeCommand(): Command {
  return storeCommand('bridge', { reachesClusters: true })
    .description("run only the bridge, to a deployed stage's EventBridge bus")
    .option('--plan <file>', 'a plan from kubewake manifests bridge, instead of the configuration')
    .option('--listen <host:port>', 'serve /readyz, /healthz and /metrics')
    .addOption(logLevelOption())
    .addOption(logFormatOption())
    .action(runBridge);
}

async function runBridge(options: BridgeOptions): Promise<void> {
  const { stage } = options;
  if (stage === undefined) {
    throw new UserError(
      'the bridge publishes to a deployed stage; pass --stage, or use kubewake run',
    );
  }
  const { service = DEFAULT_SERVICE, region } = stackOf(options);
  const log = createLogger(options);
  const address = options.listen === undefined ? undefined : parseAddress(options.listen);
  const { clusters, watches, fleets, claims: plans } = await planOf(options);
  keepHeapSmall(fleets?.length ? 'fleetBridge' : 'single');

  // Loaded here, so that other commands do not wait for the AWS SDK.
  const { prepareStageBridge } = await import('../../shared/lambda/stage-bridge.ts');
  const { awsCloud } = await import('../../shared/backend/aws/cloud.ts');
  const metrics = address && new (await import('../../shared/runner/metrics.ts')).Metrics();

  await using running = new AsyncDisposableStack();
  const { connections, close } = accessTo(clusters, awsCloud({ region }));
  running.defer(close);
  // A missing kubeconfig is told now, and not retried for ever.
  const watched = watches.map(({ cluster }) => cluster);
  for (const cluster of clustersBehind(watched, fleetsIn(clusters))) connections(cluster);

  if (!plans) log.warn(`${options.plan} names no claims, so no run can start; ${REMAKE_PLAN}`);
  const end = shutdownRequested(log);
  const prepared = await prepareStageBridge(
    { service, stage, region },
    {
      // This process cannot see the functions' code, so each start counts as a deploy.
      plan: { revision: randomUUID(), watches, fleets },
      connections,
      log,
      claimPlans: plans ?? [],
      onEvent: (event) => metrics?.countEvent(event),
    },
  );
  const { singles } = running.use(prepared);
  const bridge = startBridge(singles);
  running.defer(bridge.stop);
  // It serves all, so the reports of functions that ran before it no longer count.
  const members = startFleets({ ...prepared.members, count: () => 1 });
  running.defer(members.stop);
  if (prepared.gatherer) running.defer(prepared.gatherer.start().stop);
  log.info(`forwarding ${watches.map(({ id }) => id).join(', ')}`, {
    bus: busName({ service, stage }),
  });

  if (address && metrics) {
    const { startProbeServer } = await import('../../shared/runner/probe-server.ts');
    const probes = await startProbeServer(
      address,
      bridge.health,
      singles.claims,
      metrics,
      members.reports,
    );
    running.defer(probes.stop);
    log.info('serving /readyz and /metrics', { url: probes.url });
  }
  await end;
}

async function planOf(options: BridgeOptions): Promise<PlanFile> {
  if (options.plan !== undefined) return readPlanFile(options.plan);
  const { config, reconcilers } = await loadProject(options);
  const { watches, fleets } = watchPlanOf(reconcilers, '');
  return { clusters: config.clusters, watches, fleets, claims: claimPlansOf(reconcilers) };
}
