import { dirname, resolve } from 'node:path';
import { UserError } from '../shared/base/errors.ts';
import { parseAddress } from '../shared/base/listen.ts';
import type { Logger } from '../shared/base/log.ts';
import { compileEarly, keepHeapSmall } from '../shared/bridge/v8-flags.ts';
import { type Installation, isInFleet, runnablesOf } from '../shared/config/installation.ts';
import { containStrayErrors } from '../shared/run/stray-errors.ts';
import { type RunnerOptions, startRunner } from '../shared/runner/runner.ts';
import { WHO_SERVES } from '../shared/runner/runner-webhooks.ts';
import { loadTracing } from '../shared/tracing/load.ts';
import { cloudFor } from './cloud.ts';
import type { LogOptions } from './logs.ts';
import type { ProjectOptions } from './project.ts';
import { codeVersionOf } from './version.ts';
import { startWatchdog } from './watchdog/watchdog.ts';

export interface RunOptions extends ProjectOptions, LogOptions {
  listen?: string;
  standby?: boolean;
  takeOver?: boolean;
  replicas?: RunnerOptions['replicas'];
}

/** How long the last spans may hold up the end of the process. */
const FLUSH_MS = 3_000;

/** Runs the operators in this process, as `run` and `dev` do. */
export async function runUntil(
  end: Promise<unknown>,
  installation: Installation,
  options: RunOptions,
  log: Logger,
  serve?: RunnerOptions['serve'],
): Promise<void> {
  const address = options.listen === undefined ? undefined : parseAddress(options.listen);
  const metrics = address && new (await import('../shared/runner/metrics.ts')).Metrics();
  const ids = installation.reconcilers.map(({ id }) => id);
  const served = serve ? installation.admissions.map(({ id }) => id) : [];
  if (ids.length + served.length === 0) {
    const fix =
      installation.admissions.length > 0
        ? `admissions are served by ${WHO_SERVES}`
        : 'check their options';
    throw new UserError(
      `the operators in ${options.config} have no reconciler, so there is nothing to run; ${fix}`,
    );
  }

  keepHeapSmall(installation.reconcilers.some(isInFleet) ? 'fleetRunner' : 'single');
  compileEarly();
  containStrayErrors();
  await using running = new AsyncDisposableStack();
  running.use(startWatchdog(runnablesOf(installation)));
  const codeVersion = await codeVersionOf(dirname(resolve(options.config)));
  const attributes = { 'service.name': 'kubewake', 'service.version': codeVersion };
  const tracer = await loadTracing({ log, attributes });
  running.defer(() => tracer?.flush(FLUSH_MS));
  const hooks = metrics?.forRunner(installation.reconcilers);
  const runner = await startRunner({
    installation,
    stateDirectory: options.stateDir,
    log,
    codeVersion,
    cloud: await cloudFor(installation.config),
    standby: options.standby,
    takeOver: options.takeOver,
    replicas: options.replicas,
    serve,
    tracer,
    ...hooks,
  });
  running.defer(runner.stop);
  hooks?.onRunning(runner);
  log.info(`running ${[...ids, ...served].join(', ')}`, { stateDir: options.stateDir });

  if (address && metrics) {
    const { startProbeServer } = await import('../shared/runner/probe-server.ts');
    const probes = await startProbeServer(
      address,
      runner.bridge.health,
      runner.claims,
      metrics,
      runner.fleets.reports,
    );
    running.defer(probes.stop);
    log.info('serving /readyz and /metrics', { url: probes.url });
  }
  const failure = await Promise.race([end.then(() => undefined), runner.ended]);
  if (failure) throw failure;
}
