import { envelopeOf } from '../../events/index.ts';
import { timeOfRunId } from '../../events/run-id.ts';
import { Database, IN_MEMORY } from '../../shared/backend/local/database.ts';
import { groupCommit } from '../../shared/backend/local/group-commit.ts';
import { LocalRunRecords } from '../../shared/backend/local/run-records.ts';
import { LEASE_MARGIN_MS, VISIBILITY_MARGIN_MS } from '../../shared/backend/run-record.ts';
import { compilePattern } from '../../shared/base/event-pattern.ts';
import { loggerOf, silentLogger } from '../../shared/base/log.ts';
import { startBridge } from '../../shared/bridge/bridge.ts';
import { pollOnce } from '../../shared/bridge/poll.ts';
import { installOperator } from '../../shared/config/installation.ts';
import { eventPatternOf, watchPlanOf } from '../../shared/config/triggers.ts';
import { RecentWrites } from '../../shared/handler/echoes.ts';
import { lambdaHandler } from '../../shared/handler/handler.ts';
import { ConfigMap, mapped, requeueAfter, Service } from '../../shared/index.ts';
import { liveWorlds } from '../../shared/run/world/live-world.ts';
import { intercepted, isWrite } from '../../shared/run/world/world.ts';
import { inDefault, Widget, widgetOperator } from '../support/widget.ts';
import { Cluster } from './cluster.ts';
import { CLOCK_SKEW_MS, Faults } from './faults.ts';
import {
  droppedWakeUps,
  END_MS,
  expectedMessage,
  PERIOD_MS,
  PERIODIC,
  violationsOf,
} from './guarantees.ts';
import { Queue } from './queue.ts';
import { changeChild, WitnessedHotObjects, WitnessedListings, wakeAll } from './shortcuts.ts';
import { VirtualTime } from './virtual-time.ts';

const TIMEOUT_MS = 10_000;
/** Shorter than on AWS, so that several polls fall among the faults. */
const POLL_MS = 15_000;

const database = new Database(IN_MEMORY);

/** Gives a Widget a child, and sums up both and a ConfigMap in its status, taking some time about it. */
function reconcilerFor(faults) {
  const { time } = faults;
  const work = async () => {
    await time.sleep(
      faults.strikes('reconciler hangs', 0.04)
        ? 3 * TIMEOUT_MS
        : time.upTo(time.upTo(3) ? 100 : 3_000),
    );
    if (faults.strikes('reconciler fails', 0.15)) throw new Error('boom');
  };
  const operator = widgetOperator({
    timeout: TIMEOUT_MS,
    backoff: { max: '10s' },
    // No resync may come to the rescue of a lost wake-up.
    resync: '1000w',
    owns: [Service],
    watches: [
      mapped(ConfigMap, async ({ name }, ctx) => {
        // A read, so that the mapping can fail.
        await ctx.kube.list(Widget);
        return [inDefault(name)];
      }),
    ],
    async reconcile(widget, ctx) {
      const input = await ctx.kube.find(ConfigMap, widget);
      const { name } = widget.metadata;
      const child = await ctx.own(Service, { metadata: { name }, spec: widget.spec });
      await ctx.effect('work', null, work, { readOnly: true });
      await ctx.patchStatus({ message: expectedMessage(widget, input, child) });
      return name === PERIODIC ? requeueAfter(PERIOD_MS) : undefined;
    },
  });
  const instance = {
    name: 'widget',
    options: {},
    clusters: {},
    mode: 'apply',
    reconcilers: { widget: { record: 'none' } },
  };
  return installOperator(operator, instance, ['default']).reconcilers[0];
}

/** Runs the real bridge, handler and run records through a scenario. Returns what went wrong. */
export async function simulate(
  { seed, faults: enabled, steps },
  { wrapQueues = (queues) => queues, polls = false, isLocal = false } = {},
) {
  database.run('DELETE FROM run_records');
  const time = new VirtualTime(seed);
  const faults = new Faults(time, enabled);
  const cluster = new Cluster(faults);
  const records = new LocalRunRecords(database, groupCommit(database), time);
  const reconciler = reconcilerFor(faults);
  const matches = compilePattern(eventPatternOf(reconciler));
  const checkpoints = new Map();
  const runs = [];
  const changedAt = new Map();
  const queuedAt = new Map();
  const found = new Set();
  const counts = { listed: 0, echoes: 0, early: 0, watched: 0, trusted: 0 };
  const listRevisions = new Map();
  const warm = [];
  const witnesses = { time, cluster, listRevisions, faults, found, counts };
  // As locally, where the bus can ask the handler, and the bridge shows it each change.
  const recentWrites = time.upTo(1) || isLocal ? new RecentWrites(reconciler) : undefined;
  const hotObjects = recentWrites && new WitnessedHotObjects(reconciler, witnesses);

  const queue = new Queue(faults, TIMEOUT_MS + LEASE_MARGIN_MS + VISIBILITY_MARGIN_MS, invoke);

  queue.onAcknowledged = () => {
    for (const violation of droppedWakeUps({ queue, runs, queuedAt })) found.add(violation);
  };

  /** Notes when each run began, and when its last call ended or its process died in one. */
  function watchRun(world, { id, key }, process) {
    let underWay = 0;
    let lastEnd = time.elapsed;
    const run = {
      name: key.name,
      start: time.elapsed,
      revision: cluster.revision,
      ...hotObjects?.takeGiven(key.name),
      get end() {
        return underWay > 0 ? (process.diedAt ?? time.elapsed) : lastEnd;
      },
    };
    if (!process.isDead) runs.push(run);
    faults.note(`run ${key.name}`);
    return intercepted({ ...world, run }, async (call, proceed) => {
      if (process.isDead) return proceed();
      if (call.verb === 'get' && call.subject.kind === 'Service' && !call.listable) counts.early++;
      underWay++;
      try {
        const answer = await proceed();
        if (run.isMisled && isWrite(call) && answer.status < 300) {
          found.add(`stale read: a run of ${key.name} acted on a child that had changed`);
        }
        if (call.verb === 'list' && !call.request.query.continue) {
          const list = `${call.subject.kind} ${call.request.accept ? 404 : 200} ${timeOfRunId(id)}`;
          listRevisions.set(list, Number(answer.body.metadata.resourceVersion));
        }
        return answer;
      } finally {
        if (!process.isDead) [underWay, lastEnd] = [underWay - 1, time.elapsed];
      }
    });
  }

  function invoke(event) {
    const ended = Promise.withResolvers();
    const process = faults.process('handler', ended.resolve);
    const deadline = time.elapsed + TIMEOUT_MS;
    time.after(TIMEOUT_MS, process.kill);

    const openWorld = liveWorlds(() => cluster.connectionFor(process), process.clock);
    const listings = warm.pop() ?? new WitnessedListings(witnesses);
    const runRecords = {
      ...process.remote(records, 'markQueued', 'release'),
      async claim(...args) {
        const record = await process.call('claim', () => records.claim(...args));
        if (args[2].echoes?.every((each) => record.made?.includes(each))) counts.echoes++;
        return record;
      },
    };
    const handler = lambdaHandler(reconciler, {
      listings,
      recentWrites,
      hotObjects,
      backend: {
        queues: wrapQueues(process.remote(queue.portFor(process), 'send', 'retry', 'deadLetter')),
        runRecords,
        pauses: { list: async () => [] },
        clockSkewMs: CLOCK_SKEW_MS,
      },
      clock: process.clock,
      log: silentLogger,
      codeVersion: 'simulation',
      openWorld: (within, run) =>
        run ? watchRun(openWorld(within), run, process) : openWorld(within),
      onRun: ({ name, outcome }) => faults.note(`ran ${name}: ${outcome}`),
    });
    handler(event, { getRemainingTimeInMillis: () => deadline - time.elapsed })
      .then(({ batchItemFailures }) => {
        if (!process.isDead) warm.push(listings);
        ended.resolve(batchItemFailures.map((failure) => failure.itemIdentifier));
      })
      // Lambda freezes a function that has answered.
      .finally(process.kill);
    return ended.promise;
  }

  let busDownUntil = 0;
  function publish(events) {
    if (faults.strikes('bus outage', 0.1)) busDownUntil = time.elapsed + time.upTo(15_000);
    if (time.elapsed < busDownUntil) throw new Error('the bus is down');
    const accepted = events.filter(() => !faults.strikes('partial publish', 0.15));
    for (const envelope of accepted.map(envelopeOf)) {
      faults.note(
        `event ${envelope.detail.type} ${envelope.detail.kind ?? ''} ${envelope.detail.name ?? ''}`,
      );
      const { name, resourceVersion } = envelope.detail;
      if (!matches(envelope)) continue;
      if (!recentWrites?.explain(envelope.detail)) queue.add(JSON.stringify(envelope));
      const revision = Number(resourceVersion);
      if (name && !cluster.runWrites.has(revision)) queuedAt.set(name, revision);
    }
    if (accepted.length < events.length) throw new Error('some entries were refused');
  }

  const store = {
    load: (name) => checkpoints.get(name),
    save: (name, bytes) => void checkpoints.set(name, bytes),
  };
  const partsOf = (process) => ({
    plan: watchPlanOf([reconciler], 'one'),
    connections: () => cluster.connectionFor(process),
    bus: process.remote({ publish }, 'publish'),
    checkpoints: process.remote(store, 'load', 'save'),
    clock: process.clock,
    log: silentLogger,
    onChange: (...change) => hotObjects?.see(...change),
  });

  function poll() {
    // One that has died ends by its limit, and none may outlive the simulation.
    if (time.elapsed + 3 * POLL_MS > END_MS) return;
    time.after(faults.strikes('overlapping bridges', 0.3) ? time.upTo(500) : POLL_MS, poll);
    if (faults.strikes('expired watch', 0.3, 'between two polls')) cluster.compact();
    const limits = { limitMs: POLL_MS - 3_000, listLimitMs: POLL_MS, claimMs: 0 };
    pollOnce({ ...partsOf(faults.process('bridge')), ...limits, log }).catch(() => {});
  }
  let relists = 0;
  const log = loggerOf((_level, message) => {
    if (message.includes('no longer has the changes')) relists++;
  });

  function launchBridge() {
    let isReplaced = false;
    const replace = () => {
      if (!isReplaced) time.after(time.upTo(5_000), launchBridge);
      isReplaced = true;
    };
    const process = faults.process('bridge', () => {
      replace();
      // Its calls go nowhere now; this only ends its timers.
      time.after(0, () => bridge.stop());
    });
    const bridge = startBridge({
      ...partsOf(process),
      // Nothing reads it, and packing it would take a tenth of the time.
      isReported: false,
      tuning: { idleMs: 70_000, checkpointMs: 15_000 },
    });

    // Node keeps a combined abort signal that has listeners, and with it this whole simulation.
    time.after(END_MS - time.elapsed, () => bridge.stop());

    if (faults.strikes('crash', 0.7, 'of the bridge, later'))
      time.after(time.upTo(20_000), process.kill);
    if (faults.strikes('overlapping bridges', 0.7)) {
      const lifetime = time.upTo(20_000);
      time.after(lifetime, replace);
      time.after(lifetime + 7_000, () => bridge.stop());
    }
  }

  async function play() {
    for (const { wait, action, name } of steps) {
      await time.sleep(wait);
      faults.note(`STEP ${action} ${name}`);
      const before = cluster.revision;
      if (action === 'edit') cluster.edit(name);
      // With its child, as the garbage collector would have it.
      if (action === 'delete')
        for (const each of ['widgets', 'services']) cluster.delete(each, name);
      if (action === 'edit input')
        cluster.put('configmaps', name, { data: { value: `${cluster.revision}` } });
      if (action === 'delete input') cluster.delete('configmaps', name);
      if (action.endsWith('child')) changeChild(cluster, name, action);
      if (action === 'wake all') wakeAll({ cluster, queue, time }, name);
      if (cluster.revision > before) changedAt.set(name, cluster.revision);
    }
  }

  await time.run(() => {
    (polls ? poll : launchBridge)();
    play();
  }, END_MS);

  const finalRecords = await Array.fromAsync(records.list(reconciler.id));
  const violations = violationsOf({
    cluster,
    queue,
    runs,
    changedAt,
    records: finalRecords,
  });
  return {
    violations: [...found, ...violations],
    trace: faults.trace,
    struck: faults.struck,
    runs: runs.length,
    relists,
    ...counts,
  };
}
