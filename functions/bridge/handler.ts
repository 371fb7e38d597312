import { hash } from 'node:crypto';
import middy from '@middy/core';
import type { Context as LambdaContext } from 'aws-lambda';
import { callBridges } from '../../shared/backend/aws/bridge-calls.ts';
import { awsCloud } from '../../shared/backend/aws/cloud.ts';
import { bridgeFunctionName } from '../../shared/backend/aws/names.ts';
import { sleep } from '../../shared/base/time.ts';
import { startBridge } from '../../shared/bridge/bridge.ts';
import { type BridgeReport, HEARTBEAT_MS, isStarting } from '../../shared/bridge/health.ts';
import { pollOnce } from '../../shared/bridge/poll.ts';
import { keepHeapSmall } from '../../shared/bridge/v8-flags.ts';
import { accessTo } from '../../shared/config/access.ts';
import { Crew, type CrewOptions, type Seat } from '../../shared/fleet/crew.ts';
import { countSilentBridges, type FleetReport } from '../../shared/fleet/fleet-report.ts';
import { pollFleets } from '../../shared/fleet/poll-fleets.ts';
import {
  PERIOD_MS,
  POLL_PAUSE_MS,
  POLL_TIMING,
  STOP_MS,
  watchTimeMs,
} from '../../shared/lambda/bridge-timing.ts';
import {
  type BundledBridge,
  deploymentOf,
  readBundledConfig,
  STACK_VARIABLE,
} from '../../shared/lambda/bundled-config.ts';
import { METRICS } from '../../shared/lambda/metric-names.ts';
import { powertoolsOf } from '../../shared/lambda/powertools.ts';
import { type Shift, untilRelieved } from '../../shared/lambda/relief.ts';
import { prepareStageBridge, type StageBridge } from '../../shared/lambda/stage-bridge.ts';

/** An invocation by hand has no event, or no time in it. */
type Tick = { time?: string; detail?: Partial<Turn> } | null | undefined;

interface Turn {
  scheduledAt: number;
  /** For a bridge that the scheduled one has called. It serves only its share of the members. */
  seat?: Seat;
}

type Work = (stage: StageBridge, crew: CrewOptions) => Promise<void>;

/** A deploy puts the watch plan beside this file's bundle. */
export const handler = bridgeFunction(import.meta.dirname);

/** Each invocation goes on from the last checkpoints. */
function bridgeFunction(directory: string): (tick: Tick, context: LambdaContext) => Promise<void> {
  const config = readBundledConfig<BundledBridge>(directory);
  keepHeapSmall(config.plan.fleets?.length ? 'fleetBridge' : 'single');
  const { log, metrics, middleware } = powertoolsOf(bridgeFunctionName(config.stack));
  const cloud = awsCloud();

  const { codeVersion, polls } = config;
  // A stage that is deployed again finds its old checkpoints, but has new queues and rules.
  const stack = hash('sha256', process.env[STACK_VARIABLE] ?? '').slice(0, 8);
  const plan = { ...config.plan, revision: `${config.plan.revision}-${stack}` };
  let published = 0;

  async function withClaims({ scheduledAt, seat }: Turn, work: Work): Promise<void> {
    // The function is frozen between invocations, so no connection is kept for the next.
    const { connections, close } = accessTo(config.clusters, cloud);
    await using _connections = { [Symbol.asyncDispose]: close };
    await using stage = await prepareStageBridge(deploymentOf(config), {
      plan,
      connections,
      log,
      claimPlans: config.claims,
      onlyMembers: seat !== undefined,
      pauseMs: polls ? POLL_PAUSE_MS : undefined,
      onEvent: () => published++,
    });
    const call = (seats: readonly Seat[]): Promise<void> =>
      callBridges(
        stage.deployment,
        seats.map((each): Turn => ({ scheduledAt, seat: each })),
      );
    await work(stage, { seat, membersEach: config.membersEach, call });
  }

  /** Only the main bridge tells of problems: the alarm goes by the least that it is told. */
  async function heartbeat(
    report: BridgeReport | undefined,
    fleets: FleetReport[],
    { singles, gatherer }: StageBridge,
  ): Promise<void> {
    if (report) {
      const { watches, claims = [] } = report;
      // A member's trouble is routine in a fleet, and its hub's is not.
      const failing = [...watches, ...fleets].filter(({ problem }) => problem !== undefined).length;
      const missing = claims.filter(({ state }) => state !== 'held').length;
      const silent = await countSilentBridges(singles.checkpoints, fleets[0]);
      const unstored = gatherer?.isFailing ? 1 : 0;
      metrics.addMetric(METRICS.problems, 'Count', failing + missing + silent + unstored);
      if (config.hasDashboard) metrics.addMetric(METRICS.failingWatches, 'Count', failing);
    }
    if (config.hasDashboard) metrics.addMetric(METRICS.events, 'Count', published);
    if (report || config.hasDashboard) metrics.publishStoredMetrics();
    published = 0;
  }

  function watching(shift: Shift): Work {
    return async (stage, crewOptions) => {
      const { singles, members, gatherer } = stage;
      const handover = { handsOver: true, successorAt: shift.scheduledAt + PERIOD_MS };
      const bridge = crewOptions.seat ? undefined : startBridge({ ...singles, ...handover });
      const crew = new Crew({ ...members, ...handover }, crewOptions);
      const { fleets } = crew;
      const gathering = gatherer?.start();
      const until = new Date(shift.endsAt).toISOString();
      log.info('watching', { until, codeVersion, ...crewOptions.seat });

      const isUp = (): boolean =>
        !bridge?.health().some(isStarting) && crew.isDealt && !fleets.reports().some(isConnecting);
      const over = new AbortController();
      const relieved = untilRelieved(isUp, singles.checkpoints, shift).finally(() => over.abort());
      try {
        while (!over.signal.aborted) {
          await sleep(HEARTBEAT_MS, over.signal);
          await heartbeat(bridge?.report(), fleets.reports(), stage);
        }
        await relieved;
      } finally {
        await Promise.all([bridge?.stop(), crew.stop(), gathering?.stop()]);
      }
    };
  }

  function polling(context: LambdaContext): Work {
    return async (stage, crew) => {
      const { singles, members, gatherer } = stage;
      const limits = {
        ...POLL_TIMING,
        listLimitMs: context.getRemainingTimeInMillis() - 2 * STOP_MS,
      };
      const polls = [
        crew.seat ? undefined : pollOnce({ ...singles, ...limits }),
        pollFleets({ ...members, ...limits }, crew),
      ] as const;
      // None may be frozen halfway for another's failure.
      await Promise.allSettled([...polls, gatherer?.round(AbortSignal.timeout(limits.limitMs))]);
      await heartbeat(...(await Promise.all(polls)), stage);
    };
  }

  async function onTick(tick: Tick, context: LambdaContext): Promise<void> {
    const startedAt = Date.now();
    const { scheduledAt = Date.parse(tick?.time ?? '') || startedAt, seat } = tick?.detail ?? {};
    const turn = { scheduledAt, seat };
    if (polls) return withClaims(turn, polling(context));

    const watchMs = watchTimeMs(scheduledAt, startedAt, context.getRemainingTimeInMillis());
    if (watchMs > 0) {
      const shift = { scheduledAt, startedAt, endsAt: startedAt + watchMs, index: seat?.index };
      return withClaims(turn, watching(shift));
    }
    log.warn('started too late to watch; the next invocation goes on', { time: tick?.time });
  }

  return middy<Tick, void>({ timeoutEarlyInMillis: 0 }).use(middleware).handler(onTick);
}

function isConnecting({ isKnown, problem, members }: FleetReport): boolean {
  return (!isKnown && !problem) || members.some(({ state }) => state === 'connecting');
}
