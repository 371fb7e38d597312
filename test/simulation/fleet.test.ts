import { afterEach, describe, expect, it, vi } from 'vitest';
import { ClaimLease } from '../../shared/claim/claim-lease.ts';
import { Roster } from '../../shared/fleet/roster.ts';
import { FLEET_FAULTS, simulateFleet } from './fleet.ts';

/** A fleet is many bridges, so it gets a share of the seeds. */
const SEEDS = Math.ceil(Number(process.env.SIMULATION_SEEDS ?? 200) / 40);
const FIRST_SEED = Number(process.env.SIMULATION_FROM ?? 1);

async function firstFailure(
  seeds: number,
  kind,
  { from = FIRST_SEED, ...options } = {},
  onResult = (_) => {},
) {
  for (let seed = from; seed < from + seeds; seed++) {
    const result = await simulateFleet(seed, kind, options);
    onResult(result);
    if (result.violations.length > 0) return { seed, ...result };
  }
}

afterEach(() => vi.restoreAllMocks());

it.for(['functions', 'polls', 'replicas'])(
  'loses no wake-up as members join, leave and are dealt anew among %s',
  { timeout: 0, tags: ['long'] },
  async (kind) => {
    const results = [];
    const failure = await firstFailure(SEEDS, kind, {}, (result) => results.push(result));

    expect(failure, JSON.stringify(failure, undefined, 1)).toBeUndefined();
    if (SEEDS < 5) return;
    expect(new Set(results.flatMap(({ struck }) => [...struck]))).toEqual(new Set(FLEET_FAULTS));
    if (kind === 'replicas') expect(results.some(({ hasMoved }) => hasMoved)).toBe(true);
  },
);

describe('a planted bug is caught:', () => {
  async function expectCaught(guarantee: string, kind, options) {
    const failure = await firstFailure(100, kind, options);
    expect(failure?.violations ?? []).toContainEqual(expect.stringMatching(`^${guarantee}`));
  }

  it('a replica that gets a member, and does not wake its objects', async () => {
    const wrapEvents = (events) => events.filter(({ type }) => type !== 'wake');
    await expectCaught('lost wake-up', 'replicas', { faults: ['reshard'], wrapEvents });
  });

  it('a dead replica that keeps its share', async () => {
    const { read } = ClaimLease.prototype;
    vi.spyOn(ClaimLease.prototype, 'read').mockImplementation(async function () {
      const list = await read.call(this);
      if (list.metadata?.name !== 'replicas') return list;
      return { ...list, entries: list.entries.map((each) => ({ ...each, renewedAt: Date.now() })) };
    });
    await expectCaught('lost wake-up', 'replicas', { faults: ['crash'] });
  });

  it('a member that comes back between two polls, and is taken for the same', async () => {
    const { replace } = Roster.prototype;
    vi.spyOn(Roster.prototype, 'replace').mockImplementation(function (name, entry) {
      replace.call(this, name, entry && { ...entry, version: '' });
    });
    await expectCaught('lost wake-up', 'polls', { faults: ['join', 'leave'], from: 30 });
  });

  it('a member that leaves, and is still served', async () => {
    const { replace } = Roster.prototype;
    vi.spyOn(Roster.prototype, 'replace').mockImplementation(function (name, entry) {
      if (entry) replace.call(this, name, entry);
    });
    await expectCaught('not left', 'replicas', { faults: ['leave'] });
  });
});
