import { afterAll, beforeAll, beforeEach, describe } from 'vitest';
import { startTestCluster, testOperator } from '../../shared/testing/index.ts';
import { hotObjectCases } from '../handler/hot-objects.cases.ts';
import { massWakeCases } from '../handler/mass-wakes.cases.ts';
import { readAheadCases } from '../handler/read-ahead.cases.ts';
import { Widget, widgetOperator } from '../support/widget.ts';
import { traceCases } from '../tracing/traces.cases.ts';
import { awkwardDraftCases } from './awkward-drafts.cases.ts';
import { childCases } from './children.cases.ts';
import { cleanUpCases } from './clean-up.cases.ts';
import { clientCases } from './client.cases.ts';
import { contextCases } from './context.cases.ts';
import { draftPropertyCases, Rack } from './draft-property.cases.ts';
import { draftCases } from './drafts.cases.ts';
import { echoCases } from './echoes.cases.ts';
import { lifecycleCases } from './lifecycle.cases.ts';
import { loopCases } from './loops.cases.ts';
import { ownWriteCases } from './own-writes.cases.ts';
import { referenceCases } from './references.cases.ts';
import { reportCases } from './reports.cases.ts';
import { takeOverCases } from './take-over.cases.ts';
import { triggerCases } from './triggers.cases.ts';
import { valueCases } from './values.cases.ts';

// One control plane serves every case, as starting it takes longer than they do.
const world = {
  cluster: undefined,
  start: (definition = {}, options = {}) =>
    testOperator(widgetOperator(definition), { cluster: world.cluster, ...options }),
};

beforeAll(async () => {
  world.cluster = await startTestCluster({ crds: [Rack, Widget] });
});
beforeEach(() => world.cluster.reset());
afterAll(() => world.cluster?.stop());

describe('the life of an object', () => lifecycleCases(world));
describe('clean-up', () => cleanUpCases(world));
describe("writes to the run's own object", () => ownWriteCases(world));
describe('triggers', () => triggerCases(world));
describe('references', () => referenceCases(world));
describe('ctx.kube', () => clientCases(world));
describe('writing a draft', () => draftCases(world));
describe('any two drafts', () => draftPropertyCases(world));
describe('drafts that the server respells or refuses', () => awkwardDraftCases(world));
describe('taking over', () => takeOverCases(world));
describe('children', () => childCases(world));
describe('the event of a write', () => echoCases(world));
describe('a mass wake', () => massWakeCases(world));
describe('reading ahead', () => readAheadCases(world));
describe('a change soon after a run', () => hotObjectCases(world));
describe('an object that never settles', () => loopCases(world));
describe('what a run reports', () => reportCases(world));
describe('ctx', () => contextCases(world));
describe('values that pass through a run', () => valueCases(world));
describe('traces', () => traceCases(world));
