import { createServer } from 'node:http';
import middy from '@middy/core';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { envelopeOf } from '../../events/envelope.ts';
import { openLocalBackend } from '../../shared/backend/local/local-backend.ts';
import { parseJson } from '../../shared/base/json-text.ts';
import { loggerOf } from '../../shared/base/log.ts';
import { systemClock } from '../../shared/base/time.ts';
import { lambdaHandler } from '../../shared/handler/handler.ts';
import { ConfigMap, defineCounter, Secret } from '../../shared/index.ts';
import { tracingMiddleware } from '../../shared/lambda/tracing.ts';
import { replay } from '../../shared/replay/replay.ts';
import { executeRun } from '../../shared/run/execute-run.ts';
import { deadlineOf } from '../../shared/run/world/deadline.ts';
import { liveWorlds } from '../../shared/run/world/live-world.ts';
import { invoke } from '../../shared/runner/invoke.ts';
import { loadTracing } from '../../shared/tracing/load.ts';
import { changeAt } from '../backend/samples.ts';
import { startCollector } from '../support/collector.ts';
import { listenOnLoopback } from '../support/loopback.ts';
import { inDefault, installedWidget, Widget, widget, widgetOperator } from '../support/widget.ts';

const EVENT_ID = '0123456789abcdef0123456789abcdef';
const PATIENT = 100_000;

export function traceCases(world) {
  afterEach(() => {
    vi.unstubAllEnvs();
    vi.useRealTimers();
  });

  /** The real handler and API server, with a collector and a Widget that `wake` sends an event of. */
  async function traced(definition, variables = {}) {
    const collector = await startCollector();
    // Only a flush sends, and no export times out.
    const never = { OTEL_BSP_SCHEDULE_DELAY: '600000', OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
    const all = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...never, ...variables };
    for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
    await world.cluster.apply(widget('a'));

    const logs = [];
    const log = loggerOf((level, message, fields) => logs.push({ level, message, ...fields }));
    const backend = openLocalBackend({});
    onTestFinished(backend.close);
    const runs = [];
    const samples = [];
    const environment = {
      backend,
      openWorld: liveWorlds(() => world.cluster.controlPlane.connection, systemClock),
      clock: systemClock,
      log,
      codeVersion: '1',
      tracer: await loadTracing({ log, attributes: { 'service.name': 'kubewake' } }),
      onRun: (run) => runs.push(run),
      onSample: (sample) => samples.push(sample),
    };
    const reconciler = installedWidget(definition);
    const handler = lambdaHandler(reconciler, environment);

    const wake = async ({ by = handler, sentAt = Date.now() } = {}) => {
      const { group, kind } = Widget;
      const event = changeAt(sentAt - 20, { id: EVENT_ID, group, kind, name: 'a' });
      const message = { id: 1, sentAt, body: JSON.stringify(envelopeOf(event)) };
      expect(await invoke(by, reconciler, [message])).toEqual([]);
      return backend.history.run(runs.at(-1).id);
    };
    const flush = (patienceMs = PATIENT) => environment.tracer.flush(patienceMs);
    return { collector, logs, runs, samples, environment, handler, wake, flush };
  }

  async function startServer() {
    const parents = [];
    const server = createServer((request, response) => {
      parents.push(request.headers.traceparent);
      response.writeHead(503).end();
    });
    return { parents, url: `http://127.0.0.1:${await listenOnLoopback(server)}` };
  }

  const AS_JSON = { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };

  it.for([
    ['kubewake.listed', { listedAt: 1 }],
    ['kubewake.remembered', { remembered: true }],
  ])('claims no request for a read with %s', async ([attribute, mark]) => {
    const { collector, environment, wake, flush } = await traced({ reconcile() {} });
    const live = environment.openWorld;
    environment.openWorld = (deadline) => {
      const world = live(deadline);
      return { ...world, kube: async (call) => ({ ...(await world.kube(call)), ...mark }) };
    };
    await wake();
    await flush();

    const { attributes } = (await collector.spans()).find(({ name }) => name === 'get Widget');
    expect(Object.keys(attributes)).toEqual(['kubewake.cluster', attribute]);
  });

  it('has the wait, the run and each call, links to the change, and replays untraced', async () => {
    const server = await startServer();
    const calls = defineCounter({ name: 'calls_total', help: 'Calls.' });
    const definition = {
      metrics: [calls],
      async reconcile(_, ctx) {
        ctx.log.info('working');
        ctx.count(calls, 1);
        await ctx.kube.ensure(ConfigMap, { metadata: inDefault('a') });
        await ctx.fetch(`${server.url}/hook`);
        await ctx.fetch(server.url, { headers: { TraceParent: 'mine' } });
        await ctx.effect('dns', null, () => Promise.reject(new Error('no such host')));
      },
    };
    const { collector, logs, samples, wake, flush } = await traced(definition);
    const sentAt = Date.now() - 5_000;
    const { summary, recording } = await wake({ sentAt });
    await flush();

    const [change, run, ...children] = await collector.spans();
    expect(collector.requests[0].path).toBe('/v1/traces');
    expect(change).toMatchObject({ name: 'wake widget', traceId: EVENT_ID });
    expect(run).toMatchObject({
      name: 'reconcile widget',
      traceId: summary.traceId,
      links: [{ traceId: EVENT_ID, spanId: change.spanId }],
      error: 'no such host',
      attributes: { 'kubewake.run.id': summary.id, 'kubewake.object.name': 'a' },
    });
    const statusOf = ({ attributes }) => attributes['http.response.status_code'];
    expect(children.map((span) => [span.name, statusOf(span), span.error])).toEqual([
      ['queue', undefined, undefined],
      ['get Widget', '200', undefined],
      ['get ConfigMap', '404', undefined],
      [expect.stringMatching(/^(apply|create) ConfigMap$/), '201', undefined],
      ['fetch GET', '503', ''],
      ['fetch GET', '503', ''],
      ['effect dns', undefined, 'no such host'],
    ]);
    const [queue, ...made] = children;
    expect(queue.endMs - queue.startMs).toBeGreaterThan(4_999);
    expect(queue.endMs).toBe(run.startMs);
    for (const span of children)
      expect([span.traceId, span.parent]).toEqual([run.traceId, run.spanId]);
    for (const { startMs, endMs } of made) {
      expect(run.startMs <= startMs && startMs <= endMs && endMs <= run.endMs).toBe(true);
    }

    expect(server.parents).toEqual([`00-${run.traceId}-${made[3].spanId}-01`, 'mine']);
    expect(logs.map((line) => line.trace_id)).toEqual([run.traceId, run.traceId]);
    expect(recording).not.toContain(made[3].spanId);

    const { divergence } = await replay(parseJson(recording), widgetOperator(definition));
    await flush();
    expect(divergence).toBeUndefined();
    expect(samples).toHaveLength(1);
    expect(collector.text().split('reconcile widget')).toHaveLength(2);
  });

  it('gives an admission no wait in a queue, and its denial no error', async () => {
    const { collector, environment, flush } = await traced({});
    const work = async () => ({ outcome: 'denied', error: 'taken' });
    const request = { id: '1', key: inDefault('a'), cause: { reason: 'admission' }, work };
    const deadline = deadlineOf(PATIENT);
    await executeRun(installedWidget({}), environment, request, deadline).finally(deadline.clear);
    await flush();
    const spans = await collector.spans();
    expect(spans.map(({ name, error }) => [name, error])).toEqual([['admit widget', undefined]]);
  });

  it('follows the variables for the protocol, the headers and the resource', async () => {
    const { collector, wake, flush } = await traced(
      {},
      {
        ...AS_JSON,
        OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20abc',
        OTEL_SERVICE_NAME: 'widgets',
        OTEL_RESOURCE_ATTRIBUTES: 'service.name=overridden,team=a%2Cb',
      },
    );
    await wake();
    await flush();
    expect(collector.requests[0].headers).toMatchObject({ authorization: 'Bearer abc' });
    expect(collector.jsonSpans()[0].resource).toMatchObject({
      'service.name': 'widgets',
      team: 'a,b',
    });
  });

  it('names no trace for a run that is not sampled, and tells the server so', async () => {
    const server = await startServer();
    const reconcile = async (_, ctx) => void (await ctx.fetch(server.url));
    const { collector, wake, flush } = await traced(
      { reconcile },
      { OTEL_TRACES_SAMPLER: 'always_off' },
    );
    const { summary } = await wake();
    await flush();
    expect([summary.traceId, collector.requests]).toEqual([undefined, []]);
    expect(server.parents).toEqual([expect.stringMatching(/^00-\w{32}-\w{16}-00$/)]);
  });

  it('runs untraced, and says why, when a variable cannot be followed', async () => {
    const { logs, wake } = await traced({}, { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
    expect((await wake()).summary).toMatchObject({ outcome: 'done' });
    expect(logs[0].message).toMatch(/^no traces are sent: OTEL_EXPORTER_OTLP_PROTOCOL is "grpc"/);
  });

  it('masks a value that shows to be a secret only later, and ends a call that is left open', async () => {
    const marker = 'marker-3c9d17ab';
    await world.cluster.kube.create(Secret, {
      metadata: inDefault('s'),
      stringData: { key: marker },
    });
    const reconcile = async (_, ctx) => {
      void ctx.effect(`open ${marker}`, null, () => new Promise(() => {}));
      await ctx.kube.get(Secret, inDefault('s'));
      for (let count = 0; count < 500; count++) await ctx.effect('step', count, () => {});
    };
    const { collector, wake, flush } = await traced({ reconcile }, AS_JSON);
    await wake();
    await flush();

    const spans = collector.jsonSpans();
    expect(collector.holds(marker)).toBe(false);
    expect(spans.find(({ name }) => name.startsWith('effect open')).error).toBe(
      'the run ended first',
    );
    expect(spans[1].attributes).toMatchObject({ 'kubewake.calls.untraced': 3 });
  });

  it('runs on while the collector hangs or refuses, and says so once', async () => {
    const { collector, logs, runs, wake, flush } = await traced({});
    const said = () => logs.filter(({ run }) => !run).map(({ message }) => message);

    for (const status of [401, 401, 200]) {
      collector.status = status;
      await wake();
      await flush();
    }
    expect(said()).toEqual([
      `spans are lost until ${collector.url} takes them: Unauthorized`,
      `${collector.url} takes spans again`,
    ]);

    collector.status = undefined;
    await wake();
    await flush(1);
    await wake();
    expect(runs.map(({ outcome }) => outcome)).toEqual(Array(5).fill('done'));
    await flush(1);
    await collector.resume(5);
  });

  it("sends a function's spans before it returns, and waits only once for a collector that hangs", async () => {
    const { collector, environment, handler, runs, wake } = await traced({});
    // Only the flush runs on a clock of the test's.
    const onOwnClock = async (...call) => {
      const answer = await handler(...call);
      vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
      return answer;
    };
    const by = middy({ timeoutEarlyInMillis: 0 })
      .use(tracingMiddleware(environment, 'widget'))
      .handler(onOwnClock);
    const invokeOnce = () => wake({ by }).finally(vi.useRealTimers);

    const { summary } = await invokeOnce();
    expect(collector.holds(Buffer.from(summary.traceId, 'hex'))).toBe(true);

    collector.status = undefined;
    const waiting = invokeOnce();
    await collector.nextRequest();
    vi.advanceTimersByTime(1_000);
    await waiting;
    await invokeOnce();
    expect(runs.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'done']);
    await collector.resume(3);
  });
}
