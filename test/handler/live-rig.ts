import { onTestFinished } from 'vitest';
import { openLocalBackend } from '../../shared/backend/local/local-backend.ts';
import { silentLogger } from '../../shared/base/log.ts';
import { wakeEvent } from '../../shared/bridge/event-identity.ts';
import { eventPatternsOf } from '../../shared/config/triggers.ts';
import { lambdaHandler } from '../../shared/handler/handler.ts';
import { HotObjects } from '../../shared/handler/reads/hot-objects.ts';
import { Listings } from '../../shared/handler/reads/listings.ts';
import { ConfigMap } from '../../shared/index.ts';
import { liveWorlds } from '../../shared/run/world/live-world.ts';
import { invoke } from '../../shared/runner/invoke.ts';
import { TestClock } from '../../shared/testing/index.ts';
import { installedWidget, widget } from '../support/widget.ts';

export const copying = {
  owns: [ConfigMap],
  async reconcile({ metadata: { name }, spec: { size } }, ctx) {
    await ctx.own(ConfigMap, { metadata: { name }, data: { size: `${size}` } });
    await ctx.patchStatus({ size });
  },
};

/** The handler on the real API server, with no bridge: each test says what wakes it. */
export async function handlerOn(
  world,
  names,
  { definition = copying, watched, answer, fleets = {} } = {},
) {
  await world.cluster.apply(...names.map((name) => widget(name)));
  const reconciler = { ...installedWidget(definition), fleets };
  const clock = new TestClock();
  const backend = openLocalBackend({ clock, rules: eventPatternsOf([reconciler]) });
  onTestFinished(backend.close);
  const sent = [];
  const runs = [];
  const request = async (request, signal) => {
    sent.push(request);
    return (
      (await answer?.(request)) ?? world.cluster.controlPlane.connection.request(request, signal)
    );
  };
  const hotObjects = new HotObjects(reconciler);
  const handler = lambdaHandler(reconciler, {
    backend,
    clock,
    listings: new Listings(clock, watched, { pageSize: 10, pageCost: 2, maxAgeMs: 600_000 }),
    hotObjects,
    openWorld: liveWorlds(() => ({ request }), clock),
    log: silentLogger,
    codeVersion: 'test',
    onRun: (run) => runs.push(run),
  });

  const deliver = async (limit = 100) => {
    clock.advance(1);
    const messages = backend.queues.take('widget', limit);
    backend.queues.settle(messages, await invoke(handler, reconciler, messages));
  };
  const wakeAll = async () => {
    const wake = { reconciler: 'widget', reason: 'deploy', occasion: `${clock.now()}` };
    await backend.bus.publish([wakeEvent(wake, clock.now())]);
    await deliver();
    sent.length = 0;
  };
  const gets = () =>
    sent
      .filter(({ method, query }) => method === 'GET' && !query?.limit)
      .map(({ path }) => path.split('/').slice(-2).join('/'));
  return { reconciler, backend, clock, hotObjects, sent, runs, deliver, wakeAll, gets };
}
