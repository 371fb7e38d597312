import * as fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { LocalRunRecords } from '../../shared/backend/local/run-records.ts';
import { Publisher } from '../../shared/bridge/publisher.ts';
import { RecentWrites } from '../../shared/handler/echoes.ts';
import { Listings } from '../../shared/handler/reads/listings.ts';
import { Trail } from '../../shared/handler/reads/trail.ts';
import { TrustedChild } from '../../shared/handler/reads/trusted-child.ts';
import { FAULTS } from './faults.ts';
import { simulate } from './simulate.ts';

/** Enough for every kind of fault to strike. */
const SAMPLE = 200;
const SEEDS = Number(process.env.SIMULATION_SEEDS ?? SAMPLE);
const FIRST_SEED = Number(process.env.SIMULATION_FROM ?? 1);

const EDITS = ['edit', 'edit', 'edit', 'edit input', 'edit input', 'delete', 'delete input'];
const OF_CHILDREN = ['edit child', 'strip child', 'delete child'];
const ACTIONS = [...EDITS, ...OF_CHILDREN, 'wake all', 'wake all'];

/** Where runs come to start from the watch's object, and from the last run's child. */
const AGAIN_AND_AGAIN = {
  isLocal: true,
  names: ['a'],
  waits: [20, 200, 500, 1_000, 4_000, 4_000],
  actions: [...Array(20).fill('edit'), ...ACTIONS],
};

const stepOf = ({
  actions = ACTIONS,
  names = ['a', 'a', 'b', 'c'],
  // Mostly bursts, which is where the races are.
  waits = [0, 5, 20, 60, 200, 1_000, 4_000],
}) =>
  fc.record({
    wait: fc.constantFrom(...waits),
    action: fc.constantFrom(...actions),
    name: fc.constantFrom(...names),
  });
const scenarioWith = ({ faults = FAULTS, ...steps } = {}) =>
  fc.record({
    seed: fc.noShrink(fc.integer()),
    faults: fc.subarray(faults),
    steps: fc.array(stepOf(steps), { minLength: 1, maxLength: 16, size: 'max' }),
  });

/** Tries one scenario per seed. Returns the first that fails, shrunk and with its story. */
async function firstFailure(
  seeds: number,
  { from = FIRST_SEED, only = '', ...options } = {},
  onResult = (_) => {},
) {
  let smallest;
  const property = fc.asyncProperty(fc.noBias(scenarioWith(options)), async (value) => {
    const result = await simulate(value, options);
    result.violations = result.violations.filter((each) => each.startsWith(only));
    onResult(result);
    // Shrinking only ever moves on from a failure, so the last one is the smallest.
    if (result.violations.length > 0) smallest = { scenario: value, ...result };
    return result.violations.length === 0;
  });

  for (let seed = from; seed < from + seeds; seed++) {
    try {
      await fc.assert(property, { seed, numRuns: 1 });
    } catch (error) {
      if (!smallest) throw error;
      const name = expect.getState().currentTestName.replace(/ in \d+ seeds$/, '');
      const replay = `SIMULATION_FROM=${seed} SIMULATION_SEEDS=1 npm test -- test/simulation/simulation -t "${name}"`;
      return { replay, ...smallest };
    }
  }
}

afterEach(() => vi.restoreAllMocks());

it(`loses no wake-up, overlaps no runs and ends quiet in ${SEEDS} seeds`, {
  timeout: 0,
  tags: ['long'],
}, async () => {
  const struck = new Set();
  const shortcuts = { listed: 0, echoes: 0, early: 0, watched: 0 };
  const failure = await firstFailure(SEEDS, {}, (result) => {
    for (const name of Object.keys(shortcuts)) shortcuts[name] += result[name];
    for (const fault of result.struck) struck.add(fault);
  });

  expect(failure, JSON.stringify(failure, undefined, 1)).toBeUndefined();
  if (SEEDS < SAMPLE) return;
  expect([...struck].sort()).toEqual(FAULTS.toSorted());
  expect(shortcuts.listed).toBeGreaterThan(SEEDS / 2);
  expect(shortcuts.echoes).toBeGreaterThan(SEEDS / 5);
  expect(shortcuts.watched).toBeGreaterThan(SEEDS / 50);
  expect(shortcuts.early).toBeGreaterThan(SEEDS / 2);
});

it('loses none with a bridge that polls, whose checkpoints expire between its ticks', async () => {
  let relists = 0;
  const failure = await firstFailure(SEEDS / 5, { polls: true }, (result) => {
    relists += result.relists;
  });

  expect(failure, JSON.stringify(failure, undefined, 1)).toBeUndefined();
  expect(relists).toBeGreaterThan(SEEDS / 20);
});

it('loses no wake-up that is held as part of a loop', async () => {
  const { claim, release } = LocalRunRecords.prototype;
  let holds = 0;
  // As if each Widget fought over its ConfigMap, whose changes then wait for 8 s after a run.
  vi.spyOn(LocalRunRecords.prototype, 'claim').mockImplementation(async function (...args) {
    const [, { name }] = args;
    const record = await claim.apply(this, args);
    const heldUntil = record.doneStartedAt + 8_000;
    const streak = { object: `ConfigMap default/${name}`, section: 'spec', isContested: true };
    return { ...record, streak: { ...streak, heldUntil } };
  });
  vi.spyOn(LocalRunRecords.prototype, 'release').mockImplementation(function (...args) {
    if (!args[3]) holds++;
    return release.apply(this, args);
  });

  const failure = await firstFailure(SEEDS / 4, { actions: ['edit', 'edit input'] });
  expect(failure, JSON.stringify(failure, undefined, 1)).toBeUndefined();
  expect(holds).toBeGreaterThan(10);
});

it('loses none, and acts on nothing stale, when one object changes again and again', {
  timeout: 0,
  tags: ['long'],
}, async () => {
  const shortcuts = { watched: 0, trusted: 0 };
  const failure = await firstFailure(SEEDS / 5, AGAIN_AND_AGAIN, (result) => {
    for (const name of Object.keys(shortcuts)) shortcuts[name] += result[name];
  });

  expect(failure, JSON.stringify(failure, undefined, 1)).toBeUndefined();
  if (SEEDS < SAMPLE) return;
  expect(shortcuts.watched).toBeGreaterThan(SEEDS / 20);
  expect(shortcuts.trusted).toBeGreaterThan(SEEDS / 50);
});

it('tells the same story for the same scenario', async () => {
  const [value] = await fc.sample(fc.noBias(scenarioWith()), { seed: 7, numRuns: 1 });
  const first = await simulate({ ...value, faults: FAULTS });

  expect(first.runs).toBeGreaterThan(0);
  expect((await simulate({ ...value, faults: FAULTS })).trace).toEqual(first.trace);
});

describe('a planted bug is caught, and its scenario shrunk:', () => {
  const MASS_WAKES = { faults: [], actions: ['edit', 'wake all'] };

  async function expectCaught(guarantee: string, options = {}) {
    const failure = await firstFailure(500, { actions: EDITS, ...options });
    expect(failure?.violations ?? []).toContainEqual(expect.stringMatching(`^${guarantee}`));
    expect(failure.scenario.faults.length + failure.scenario.steps.length).toBeLessThan(15);
  }

  it('a checkpoint saved before the bus has accepted its events', async () => {
    vi.spyOn(Publisher.prototype, 'flushed').mockResolvedValue(true);
    await expectCaught('lost wake-up', { faults: ['crash', 'bus outage'], from: 160 });
  });

  it('an acknowledgement before the follow-up is stored', async () => {
    const wrapQueues = (queues) => ({
      ...queues,
      send: async (...args) => void queues.send(...args).catch(() => {}),
    });
    await expectCaught('lost wake-up', { faults: ['crash', 'lost request'], wrapQueues });
  });

  it('an echo dropped although another writer came between', async () => {
    const { explain } = RecentWrites.prototype;
    vi.spyOn(RecentWrites.prototype, 'explain').mockImplementation(function (event) {
      // Any version of a child passes for the one that its uid was given with.
      const first = { type: 'created', resourceVersion: event.uid?.replace('uid-', '') };
      return explain.call(this, event.type === 'updated' ? { ...event, ...first } : event);
    });
    await expectCaught('lost wake-up', { faults: [], actions: ['edit', 'strip child'] });
  });

  it("another writer's event that relies on the follow-up of an echo", async () => {
    const { claim } = LocalRunRecords.prototype;
    vi.spyOn(LocalRunRecords.prototype, 'claim').mockImplementation(function (id, key, asked) {
      // An echo that waits behind its run may be dropped, so nothing else may count on its follow-up.
      return claim.call(this, id, key, asked).then(async (record) => {
        const isBehind = asked.echoes && record.lease && record.lease.token !== asked.lease.token;
        if (isBehind) await this.markQueued(id, key, record.run);
        return record;
      });
    });
    await expectCaught('lost wake-up', {
      faults: [],
      actions: ['edit', 'strip child', 'delete child'],
      from: 35,
    });
  });

  it('a list older than the wake-up', async () => {
    const { answer } = Listings.prototype;
    vi.spyOn(Listings.prototype, 'answer').mockImplementation(function (call, reader) {
      return answer.call(this, call, { ...reader, notBefore: 0 });
    });
    await expectCaught('lost wake-up', { ...MASS_WAKES, only: 'lost wake-up', from: 190 });
  });

  it("a list older than the object's last run", async () => {
    const { claim } = LocalRunRecords.prototype;
    vi.spyOn(LocalRunRecords.prototype, 'claim').mockImplementation(async function (...args) {
      return { ...(await claim.apply(this, args)), freeSince: 1 };
    });
    await expectCaught('stale read', {
      ...MASS_WAKES,
      actions: ['edit', 'edit input', 'wake all'],
      only: 'stale read',
      // About one scenario in 400 shows it.
      from: 1_070,
    });
  });

  it("a watch's object that is older than the last run's write", async () => {
    vi.spyOn(Trail.prototype, 'precedes').mockReturnValue(true);
    await expectCaught('stale read', {
      ...AGAIN_AND_AGAIN,
      faults: ['lagging watch'],
      actions: ['edit'],
      only: 'stale read',
    });
  });

  it('a remembered child that is written without its version', async () => {
    const { around } = TrustedChild.prototype;
    vi.spyOn(TrustedChild.prototype, 'around').mockImplementation(function (world) {
      const kube = (call) => {
        if (call.over) call.request.body.metadata.resourceVersion = undefined;
        return world.kube(call);
      };
      return around.call(this, { ...world, kube });
    });
    await expectCaught('stale read', {
      ...AGAIN_AND_AGAIN,
      faults: ['lagging watch'],
      actions: ['edit', 'edit', 'edit', 'edit child'],
      from: 75,
      only: 'stale read',
    });
  });

  it('a claim without its condition', async () => {
    const { claim } = LocalRunRecords.prototype;
    vi.spyOn(LocalRunRecords.prototype, 'claim').mockImplementation(async function (...args) {
      this.expireLeases();
      return { ...(await claim.apply(this, args)), tookOver: false };
    });
    await expectCaught('overlap', { faults: ['duplicate'] });
  });
});
