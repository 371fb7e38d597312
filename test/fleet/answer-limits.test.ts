import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { expect, it, onTestFinished, vi } from 'vitest';
import { silentLogger } from '../../shared/base/log.ts';
import { systemClock } from '../../shared/base/time.ts';
import { watchPlanOf } from '../../shared/config/triggers.ts';
import { MEMBER_LIMITS } from '../../shared/fleet/answer-limits.ts';
import { MemberConnection } from '../../shared/fleet/member-connection.ts';
import { startFleets } from '../../shared/fleet/start-fleets.ts';
import { connectWith } from '../../shared/kube/transport/connect.ts';
import { listenOnLoopback } from '../support/loopback.ts';
import { widgetOperator } from '../support/widget.ts';
import { fleetInstallation } from './rig.ts';

const object = (name) => ({ metadata: { name, uid: name, resourceVersion: '1' } });
const page = (names, next?) =>
  JSON.stringify({ metadata: { resourceVersion: '1', continue: next }, items: names.map(object) });
const some = (count, prefix) => Array.from({ length: count }, (_, n) => `${prefix}-${n}`);

function* endless(text) {
  const chunk = text.repeat(65_536 / text.length);
  for (;;) yield chunk;
}

/** A member whose lists and watches are what `answer` says. Left undefined, they are empty. */
async function memberThat(answer) {
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const query = Object.fromEntries(searchParams);
    const isProbe = request.headers.accept.includes('PartialObjectMetadata');
    const { status = 200, body } = (!isProbe && answer(query)) || {};
    response.writeHead(status, { 'content-type': 'application/json' }).flushHeaders();
    if (pathname.endsWith('/kube-system')) response.end(JSON.stringify(object('cluster')));
    else if (body) Readable.from(body).pipe(response);
    else if (!query.watch) response.end(page([]));
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  return connectWith(async () => ({ server: url }));
}

/** A bridge of that member alone. Gives a look at its health. */
async function watch(answer) {
  const connection = await memberThat(answer);
  const clusters = { odd: {}, edge: { fleet: { members: ['odd'] } } };
  const { reconcilers } = fleetInstallation(widgetOperator({}), clusters);
  const fleets = startFleets({
    plan: watchPlanOf(reconcilers, 'one'),
    connections: () => connection,
    bus: { async publish() {} },
    checkpoints: { async load() {}, async save() {}, list: async () => [] },
    claimPlans: [],
    keepClaims: async () => ({ health: () => [], async handOver() {} }),
    tuning: { indexBytes: 50_000 },
    log: silentLogger,
  });
  onTestFinished(fleets.stop);
  return expect.poll(() => fleets.reports()[0].members[0]);
}

const failing = (text) => ({ state: 'failing', problem: expect.stringContaining(text) });

it.each([
  ['a list', ({ watch }) => !watch && { body: endless('{},') }],
  ['a line of a watch', ({ watch }) => watch && { body: endless('text') }],
  ['a refusal', ({ watch }) => watch && { status: 500, body: endless('no\n ') }],
])('gives up on %s that never ends, and says so', async (_, answer) => {
  await (await watch(answer)).toMatchObject(failing('more than a member may'));
});

it('gives up on pages that never end, and recovers once the member does', async () => {
  let pages = 0;
  let isMended = false;
  const health = await watch((query) => {
    // A list that is under way stays endless, or its pages so far would count as real.
    const isReal = isMended && !query.continue;
    const body = [isReal ? page(some(150, 'real')) : page(some(50, ++pages), 'more')];
    return !query.watch && { body };
  });
  await health.toMatchObject(failing('give the bridge more memory'));
  isMended = true;
  await health.toMatchObject({ state: 'up', objects: 150 });
});

it('lists large objects in smaller pages', async () => {
  const health = await watch(
    ({ watch, limit }) => !watch && { body: limit > 10 ? endless('{},') : [page(['large'])] },
  );
  await health.toMatchObject({ state: 'up', objects: 1 });
});

it("ends a run's list whose pages never end, and leaves the next run its own allowance", async () => {
  vi.spyOn(MEMBER_LIMITS, 'run', 'get').mockReturnValue(100_000);
  const member = new MemberConnection('odd', systemClock);
  member.use(await memberThat(() => ({ body: [page(some(50, 'a'), 'more')] })));
  onTestFinished(() => Promise.all([member.close(), vi.restoreAllMocks()]));
  const next = (signal) =>
    member.request({ method: 'GET', path: '/', query: { continue: 'more' } }, signal);
  const list = async ({ signal }) => {
    for (;;) await next(signal);
  };

  await expect(list(new AbortController())).rejects.toThrow('more than a member may');
  expect(await next(new AbortController().signal)).toMatchObject({ status: 200 });
  expect(member.trouble()).toBeUndefined();
});
