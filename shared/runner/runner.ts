import { randomUUID } from 'node:crypto';
import type { BusEvent } from '../../events/index.ts';
import {
  databaseFile,
  type LocalBackend,
  openLocalBackend,
} from '../backend/local/local-backend.ts';
import { watchForRemoval } from '../backend/local/removal.ts';
import { lockFile, lockStateDirectory } from '../backend/local/runner-lock.ts';
import { observedBus } from '../backend/observed-bus.ts';
import { messageOf } from '../base/errors.ts';
import type { Logger } from '../base/log.ts';
import { sleep, systemClock } from '../base/time.ts';
import { type Bridge, startBridge } from '../bridge/bridge.ts';
import type { ClaimHealth } from '../bridge/health.ts';
import { ClaimLease } from '../claim/claim-lease.ts';
import { accessTo, type Cloud, checkAccess } from '../config/access.ts';
import { claimPlansOf } from '../config/claim-plan.ts';
import type { HistoryConfig } from '../config/config.ts';
import { type Installation, runnablesOf } from '../config/installation.ts';
import { eventPatternsOf, watchPlanOf } from '../config/triggers.ts';
import { type FleetBridges, startFleets } from '../fleet/start-fleets.ts';
import type { Environment } from '../handler/environment.ts';
import { HotObjects } from '../handler/reads/hot-objects.ts';
import { Listings } from '../handler/reads/listings.ts';
import { liveWorlds } from '../run/world/live-world.ts';
import { NeedlessEvents } from './needless-events.ts';
import { Poller } from './poller.ts';
import { Replicas } from './replicas.ts';
import { claimFor } from './runner-claims.ts';
import { type Serve, serveRoutes } from './runner-webhooks.ts';
import { versionsWatchedBy } from './watched-versions.ts';

export interface RunnerOptions
  extends Pick<Environment, 'onRun' | 'onStart' | 'onSample' | 'tracer'> {
  installation: Installation;
  stateDirectory: string;
  log: Logger;
  /** Default: `local`. */
  codeVersion?: string;
  cloud?: Cloud;
  /** Waits for a claim that another holds, where it would end. */
  standby?: boolean;
  takeOver?: boolean;
  /** It shares its fleets' members with the runners that name the same Lease. Default: serves all. */
  replicas?: { cluster: string; lease: string };
  /** Hosts the webhooks, from before the first watch until after the last run. */
  serve?: Serve;
  /** Hears of each event once the bus has it. */
  onEvent?(event: BusEvent): void;
}

export interface Runner {
  readonly backend: LocalBackend;
  readonly bridge: Bridge;
  readonly fleets: FleetBridges;
  claims(): ClaimHealth[];
  /** How many of a reconciler's wake-ups are due, and wait for their turn. */
  depthOf(reconciler: string): number;
  /** Resolves if the state directory is taken away, or a claim is. Call `stop` then. */
  readonly ended: Promise<Error>;
  /** Finishes the runs in progress, saves the checkpoints, and frees the claims and the directory. */
  stop(): Promise<void>;
}

const PRUNE_EVERY_MS = 60_000;

/** Runs the bridge and every handler in this process, on the local backend. */
export async function startRunner(options: RunnerOptions): Promise<Runner> {
  const { installation, stateDirectory, log, codeVersion = 'local', onEvent, onRun } = options;
  const { config, reconcilers } = installation;
  for (const warning of installation.operators.flatMap((each) => each.warnings)) log.warn(warning);

  // Whatever has been set up is undone in reverse: by `stop`, or here if the start fails.
  await using setUp = new AsyncDisposableStack();
  const access = accessTo(config.clusters, options.cloud);
  setUp.defer(access.close);
  checkAccess(runnablesOf(installation), access);

  setUp.defer(lockStateDirectory(stateDirectory));
  const needless = new Map(reconcilers.map((each) => [each.id, new NeedlessEvents(each)]));
  const backend = openLocalBackend({
    directory: stateDirectory,
    rules: eventPatternsOf(reconcilers),
    isNeedless: (queue, event) => needless.get(queue)?.has(event) === true,
  });
  setUp.defer(backend.close);
  const { removed } = setUp.use(
    watchForRemoval(databaseFile(stateDirectory), lockFile(stateDirectory)),
  );
  backend.recover();
  setUp.defer(keepPruning(backend, config.history, log));

  const { connections, readSecret } = access;
  const withoutFleets: Environment = {
    backend,
    openWorld: liveWorlds(connections, systemClock),
    readSecret,
    clock: systemClock,
    log,
    codeVersion,
    onRun,
    onStart(run) {
      needless.get(run.reconciler)?.noteRun();
      options.onStart?.(run);
    },
    onSample: options.onSample,
    tracer: options.tracer,
  };
  setUp.use(await serveRoutes(installation, withoutFleets, connections, options.serve));
  const token = config.cloudEvents && (await readSecret(config.cloudEvents.token));
  const claims = await claimFor(reconcilers, { ...options, backend, connections });
  const bus = observedBus(backend.bus, onEvent);
  // The code or its options may have changed while no runner ran, so each start is a deploy.
  const plan = watchPlanOf(reconcilers, randomUUID());
  const bridging = { plan, connections, bus, checkpoints: backend.checkpoints, log };
  const claimPlans = claimPlansOf(reconcilers);
  const meeting = plan.fleets?.length ? options.replicas : undefined;
  const fleets = startFleets({
    ...bridging,
    claimPlans,
    keepClaims: claims.inMembers,
    hasOwnQueues: true,
    serves: () => !meeting,
  });
  // After the pollers, whose last runs need their members.
  setUp.defer(fleets.stop);
  const replicas =
    meeting &&
    new Replicas(fleets, {
      lease: new ClaimLease(connections(meeting.cluster), meeting.lease),
      claimant: claims.claimant,
      plan,
      claimPlans,
      log,
    });

  const environment: Environment = {
    ...withoutFleets,
    openWorld: liveWorlds(fleets.connections, systemClock),
    fleets: (replicas ?? fleets).fleets,
  };
  const hot = new Map(reconcilers.map((each) => [each.id, new HotObjects(each)]));
  const bridge = startBridge({
    ...bridging,
    claims: claims.health,
    onChange(...change) {
      for (const objects of hot.values()) objects.see(...change);
    },
  });
  const pollers = reconcilers.map((each) => {
    const poller = new Poller(each, backend.queues, {
      ...environment,
      admit: claims.admitOf(each),
      recentWrites: needless.get(each.id)?.recentWrites,
      hotObjects: hot.get(each.id),
      listings: new Listings(systemClock, versionsWatchedBy(bridge)),
    });
    // Each at once, so that a standby need not wait for another reconciler's slow run.
    const stop = () => poller.stop().then(() => claims.release(each.id));
    return { id: each.id, poller, stop };
  });

  setUp.defer(async () => {
    await Promise.all([replicas, bridge, ...pollers].map((part) => part?.stop()));
  });

  if (config.cloudEvents && token !== undefined) {
    const { takeCloudEvents } = await import('./take-cloud-events.ts');
    const dealtAway = () => replicas?.dealtAway() ?? [];
    const parts = { token, reconcilers, queues: backend.queues, log };
    setUp.use(await takeCloudEvents(config.cloudEvents, parts, { claims, fleets, dealtAway }));
  }

  const running = setUp.move();
  let stopped: Promise<void> | undefined;
  const ended = Promise.race([removed, claims.refused]);
  return {
    backend,
    bridge,
    fleets,
    claims: claims.health,
    depthOf: (reconciler) => pollers.find(({ id }) => id === reconciler)?.poller.depth() ?? 0,
    ended,
    stop: () => (stopped ??= running.disposeAsync()),
  };
}

/** Returns the function that stops it. */
function keepPruning(
  backend: LocalBackend,
  limits: HistoryConfig,
  log: Logger,
): () => Promise<void> {
  const stopping = new AbortController();
  const loop = async (): Promise<void> => {
    while (!stopping.signal.aborted) {
      await backend
        .prune(limits)
        .catch((error: unknown) => log.warn(`cannot prune the history: ${messageOf(error)}`));
      await sleep(PRUNE_EVERY_MS, stopping.signal);
    }
  };
  const finished = loop();
  return () => {
    stopping.abort();
    return finished;
  };
}
