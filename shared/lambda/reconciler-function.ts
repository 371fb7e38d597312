import middy from '@middy/core';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { awsCloud } from '../backend/aws/cloud.ts';
import { handlerBackend } from '../backend/aws/handler-backend.ts';
import { fromBusText } from '../backend/aws/message-text.ts';
import { functionName, parameterFolder, stackName } from '../backend/aws/names.ts';
import { systemClock } from '../base/time.ts';
import { admitByGrant } from '../claim/stage-gate.ts';
import { accessTo } from '../config/access.ts';
import { claimPlansOf } from '../config/claim-plan.ts';
import { fleetsIn } from '../config/fleet.ts';
import { installOperator } from '../config/installation.ts';
import { lookUpFleets } from '../fleet/look-up.ts';
import type { Environment } from '../handler/environment.ts';
import { type Handler, lambdaHandler } from '../handler/handler.ts';
import { Listings } from '../handler/reads/listings.ts';
import type { Operator } from '../operator/operator.ts';
import { containStrayErrors } from '../run/stray-errors.ts';
import { liveWorlds } from '../run/world/live-world.ts';
import { type BundledReconciler, deploymentOf, readBundledConfig } from './bundled-config.ts';
import { METRICS } from './metric-names.ts';
import { OwnMetrics } from './own-metrics.ts';
import { metricsOf, powertoolsOf } from './powertools.ts';
import { tracingMiddleware } from './tracing.ts';

/** The handler of the bundle in `directory`, whose config names one of the operator's reconcilers. */
export function reconcilerFunction(operator: Operator, directory: string): Handler {
  const config = readBundledConfig<BundledReconciler>(directory);
  const { reconcilers } = installOperator(
    operator,
    config.instance,
    Object.keys(config.clusters),
    fleetsIn(config.clusters),
  );
  const reconciler = reconcilers.find(({ id }) => id === config.reconciler);
  if (!reconciler) {
    throw new Error(
      `${operator.name} had the reconciler "${config.reconciler}" when it was packaged, and has ` +
        'none here; make its `reconcilers` depend on its options only',
    );
  }

  const name = functionName(config.stack, reconciler.id);
  const { log, metrics, middleware } = powertoolsOf(name);
  const own = new OwnMetrics();
  const { readSecret, ...access } = accessTo(
    config.clusters,
    awsCloud({ folder: parameterFolder(config.stack, reconciler.id) }),
  );
  const { connections, fleets } = lookUpFleets(reconciler.fleets, access.connections, log);
  const stageMetrics = metricsOf(stackName(config.stack));
  const [claim] = claimPlansOf([reconciler]);
  const environment: Environment = {
    backend: handlerBackend(deploymentOf(config)),
    openWorld: liveWorlds(connections, systemClock),
    fleets,
    listings: new Listings(systemClock),
    admit: claim && admitByGrant(claim, systemClock, log),
    readSecret,
    clock: systemClock,
    log,
    codeVersion: config.codeVersion,
    onSample: (sample) => own.note(sample),
    onLooping: () => stageMetrics.addMetric(METRICS.loopingRuns, 'Count', 1).publishStoredMetrics(),
    onRun({ outcome, durationMs }) {
      if (config.hasDashboard) metrics.addMetric(METRICS.runDuration, 'Milliseconds', durationMs);
      if (outcome === 'failed' || outcome === 'killed') {
        metrics.addMetric(METRICS.failures, 'Count', 1);
      }
    },
  };
  const handler = lambdaHandler(reconciler, environment);
  // The handler has a deadline of its own, which ends only the runs that are late.
  return (
    middy<SQSEvent, SQSBatchResponse>({ timeoutEarlyInMillis: 0 })
      .before(containStrayErrors)
      .before(({ event }) => {
        for (const record of event.Records ?? []) record.body = fromBusText(record.body);
      })
      .use(middleware)
      // Ahead of the operator's own middleware.
      .before(async ({ event }) => {
        if (!event.Records?.some(({ body }) => body.includes('"probe"'))) return;
        const { answerProbes } = await import('./answer-probes.ts');
        const parts = {
          reconciler,
          deployment: deploymentOf(config),
          connections,
          readSecret,
          log,
        };
        event.Records = await answerProbes(event.Records, parts);
      })
      .use(tracingMiddleware(environment, name, (secretArn) => readSecret({ secretArn })))
      .after(() => own.publish(metrics))
      .handler(async (payload, context) => {
        if (!('outsideWatch' in payload)) return handler(payload, context);
        const { takeDelivery } = await import('./outside-delivery.ts');
        await takeDelivery(payload, reconciler, environment.backend.queues);
        return { batchItemFailures: [] };
      })
  );
}
