import { chunks } from '../../shared/base/concurrency.ts';
import { sleep } from '../../shared/base/time.ts';
import { type Comparison, column, compare, type Figure, median, reading } from '../figure.ts';
import { RESOURCES, timeGreetings } from '../lab/greetings.ts';
import type { JobResult } from '../lab/job.ts';
import type { Lab } from '../lab/lab.ts';
import { GREETINGS, greeting, namesOf } from '../lab/objects.ts';
import type { Program } from '../lab/program.ts';
import { GREETING, QUIET_MS, Stopwatch } from '../lab/stopwatch.ts';

const RUN_LINE = '"message":"run done"';

/** So many changes in a row go to one side, before the other has its turn. */
const BLOCK = 10;
/** The runner's code is warm from its restart, and the bare loop's must be too. */
const WARM_UPS = 500;

/** What a runner does after its first job. Requests and runs are for each object. */
interface Aftermath {
  restart: { requests: number; runs: number };
  requestsOneByOne: number;
  /** From a change to its status: for each that was made while every object was being woken. */
  duringRestartMs: number[];
  /** The same in quiet times, at the median. */
  quietMs: number;
  bareQuietMs: number;
  /** The same when each change is to another object. */
  scatteredMs: number;
  bareScatteredMs: number;
}

interface Round extends Aftermath {
  ours: JobResult[];
  floor: JobResult[];
}

/** A controller, and the stopwatch on its cluster. */
interface Side {
  stopwatch: Stopwatch;
  controller: Program;
}

export async function greetingJob(lab: Lab): Promise<Figure[]> {
  const count = lab.scaled(2_000);
  // Each controller would answer the other's changes, so the bare loop has a cluster of its own.
  await using twin = await lab.twin();
  let labs: [own: Lab, bare: Lab] = [twin, lab];
  const { rounds } = await lab.alternate({
    rounds() {
      // The two trade places, as one may be a little faster than the other.
      labs = [labs[1], labs[0]];
      return playRound(...labs, count);
    },
  });

  const means = (side: 'ours' | 'floor', key: keyof JobResult): number[] =>
    column(rounds, side).map((jobs) => jobs.reduce((sum, job) => sum + job[key], 0) / jobs.length);
  const atMost = (must: number, aim: number) => ({ must: { atMost: must }, aim: { atMost: aim } });
  const beside = (key: keyof JobResult, rest: Omit<Comparison, 'ours' | 'theirs'>): Figure =>
    compare({ ...rest, ours: means('ours', key), theirs: means('floor', key) });
  const counted = (name: string, values: number[], targets: Partial<Comparison>): Figure =>
    compare({
      name,
      peer: 'one each',
      unit: 'an object',
      ours: values,
      theirs: values.map(() => 1),
      ...targets,
    });
  const peer = 'the floor';
  const restarts = column(rounds, 'restart');
  const during = column(rounds, 'duringRestartMs');

  return [
    beside('rate', {
      name: 'Greetings done',
      peer,
      unit: 'a second',
      must: { atLeast: 0.8 },
      aim: { atLeast: 0.9 },
    }),
    counted('API requests', means('ours', 'requests'), atMost(3.2, 2.2)),
    counted('API requests, one by one', column(rounds, 'requestsOneByOne'), {
      must: { atMost: 4 },
    }),
    beside('cpuMs', { name: 'CPU time', peer, unit: 'ms an object', ...atMost(2.5, 1.5) }),
    beside('peakMegabytes', { name: 'Peak memory', peer, unit: 'MB', ...atMost(2.2, 1.3) }),
    compare({
      name: 'From a change to its status, p50',
      peer: 'the bare loop',
      unit: 'ms',
      ours: column(rounds, 'quietMs'),
      theirs: column(rounds, 'bareQuietMs'),
      ...atMost(1.4, 1.1),
    }),
    compare({
      name: 'The same for an object that is not hot',
      peer: 'the bare loop',
      unit: 'ms',
      ours: column(rounds, 'scatteredMs'),
      theirs: column(rounds, 'bareScatteredMs'),
    }),
    counted('API requests at a restart', column(restarts, 'requests'), atMost(0.1, 0)),
    counted('Runs at a restart', column(restarts, 'runs'), { must: { atMost: 1 } }),
    compare({
      name: 'A change during a restart, p50',
      peer: 'a quiet one',
      unit: 'ms',
      ours: during.map(median),
      theirs: column(rounds, 'quietMs'),
      ...atMost(5, 2),
    }),
    reading(
      'The first of those changes',
      'ms',
      during.map(([first = Number.NaN]) => first),
    ),
    reading(
      'The slowest of them',
      'ms',
      during.map((times) => Math.max(...times)),
    ),
    reading("Kubewake, the API server's CPU", 'ms an object', means('ours', 'serverCpuMs')),
    reading("The floor, the API server's CPU", 'ms an object', means('floor', 'serverCpuMs')),
  ];
}

/** The floor goes first and last, so that a drift of the machine's speed favours neither side. */
async function playRound(lab: Lab, twin: Lab, count: number): Promise<Round> {
  const floor: JobResult[] = [];
  const ours: JobResult[] = [];
  const timeFloor = async (): Promise<void> => {
    await using _objects = await lab.cluster.scope();
    floor.push(await timeGreetings(lab, count, () => lab.program('bare-greetings', ['floor'])));
  };
  const timeOurs = async <Result>(then: (state: string) => Promise<Result>): Promise<Result> => {
    await using _objects = await lab.cluster.scope();
    const state = lab.path('state');
    ours.push(await timeGreetings(lab, count, () => lab.greeter(state)));
    return await then(state);
  };

  await timeFloor();
  const aftermath = await timeOurs((state) => goOn(lab, twin, count, state));
  await timeOurs(async () => {});
  await timeFloor();
  return { ...aftermath, ours, floor };
}

async function goOn(lab: Lab, twin: Lab, count: number, state: string): Promise<Aftermath> {
  // The bare loop's cluster is as full as the runner's, and has as long to calm down.
  await using _objects = await twin.cluster.scope();
  await timeGreetings(twin, count, () => twin.program('bare-greetings', ['floor']));
  using bareStopwatch = await Stopwatch.start(twin.cluster, GREETING);
  await using loop = await twin.program('bare-greetings', ['loop']);

  const restart = await countRestart(lab, count, state);

  using stopwatch = await Stopwatch.start(lab.cluster, GREETING);
  await using runner = await lab.greeter(state);
  await runner.untilItSays(RUN_LINE);
  const duringRestartMs: number[] = [];
  do {
    duringRestartMs.push(await stopwatch.timeChange(runner));
    await sleep(QUIET_MS);
  } while (runsOf(runner) < count);

  await runner.untilIdle();
  const sides = [
    { stopwatch, controller: runner },
    { stopwatch: bareStopwatch, controller: loop },
  ];
  const lone = (changes: number): string[] => Array(lab.scaled(changes)).fill('lone');
  await timeInTurns(sides, lone(WARM_UPS));
  const [quietMs = Number.NaN, bareQuietMs = Number.NaN] = await timeInTurns(sides, lone(200));
  const others = namesOf('greeting', count).slice(0, lab.scaled(200));
  const [scatteredMs = Number.NaN, bareScatteredMs = Number.NaN] = await timeInTurns(sides, others);
  const requestsOneByOne = await countOneByOne(lab, runner);
  const latencies = { duringRestartMs, quietMs, bareQuietMs, scatteredMs, bareScatteredMs };
  return { restart, ...latencies, requestsOneByOne };
}

/** Each side's median, for a change to each of these objects. */
async function timeInTurns(sides: readonly Side[], names: string[]): Promise<number[]> {
  const times = sides.map((): number[] => []);
  for (const block of chunks(names, BLOCK)) {
    for (const [index, { stopwatch, controller }] of sides.entries()) {
      for (const name of block) {
        times[index]?.push(await stopwatch.timeChange(controller, undefined, name));
        await sleep(QUIET_MS);
      }
      // What one side does after its last status must not slow the other.
      await sleep(2 * QUIET_MS);
    }
  }
  return times.map(median);
}

async function countRestart(lab: Lab, count: number, state: string): Promise<Aftermath['restart']> {
  const before = await lab.cluster.work(RESOURCES);
  await using runner = await lab.greeter(state);
  while (runsOf(runner) < count) await runner.achieves(sleep(100));
  await runner.untilIdle();
  const after = await lab.cluster.work(RESOURCES);
  return { requests: (after.requests - before.requests) / count, runs: runsOf(runner) / count };
}

/** Each is created once the one before has its status. The claim's renewals go by time, and are left out. */
async function countOneByOne(lab: Lab, runner: Program): Promise<number> {
  const { cluster } = lab;
  const names = namesOf('late', lab.scaled(100));
  let done = Promise.withResolvers<void>();
  using _watch = await cluster.watch(GREETINGS, (line) => {
    if (JSON.parse(line).object.status) done.resolve();
  });

  const resources = ['greetings', 'configmaps'];
  const before = await cluster.work(resources);
  for (const name of names) {
    done = Promise.withResolvers();
    await cluster.create(GREETINGS, [greeting(name)]);
    await runner.achieves(done.promise);
  }
  await runner.untilIdle();
  const after = await cluster.work(resources);
  return (after.requests - before.requests - names.length) / names.length;
}

function runsOf(runner: Program): number {
  return runner.output.split(RUN_LINE).length - 1;
}
