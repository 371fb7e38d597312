import { column, compare, type Figure, median } from '../figure.ts';
import { costsOf, type JobResult, timeJob } from '../lab/job.ts';
import { benchOperator, type Lab } from '../lab/lab.ts';
import { gadget, gadgetsPath, namesOf } from '../lab/objects.ts';
import type { Program } from '../lab/program.ts';

/** A run of the base size is over so soon that one pause of the server would decide it. */
const BASE_RUNS = 3;

export async function status(lab: Lab): Promise<Figure[]> {
  const { cluster } = lab;
  await using _objects = await cluster.scope();
  const counts = { many: 10 * lab.scaled(500), few: lab.scaled(500) };
  await cluster.createNamespaces(Object.keys(counts));
  for (const [namespace, count] of Object.entries(counts)) {
    await cluster.create(gadgetsPath(namespace), namesOf('gadget', count).map(gadget));
  }

  let round = 0;
  type Start = (namespace: string) => Promise<Program>;
  const side = (namespace: keyof typeof counts, start: Start) => (): Promise<JobResult> => {
    round++;
    const job = { path: gadgetsPath(namespace), count: counts[namespace], resources: ['gadgets'] };
    return timeJob(cluster, job, () => start(namespace));
  };
  const kubewake: Start = (namespace) =>
    lab.kubewake(benchOperator('gadgets', { round, namespaces: [namespace] }));
  const bareHttp: Start = (namespace) =>
    lab.program('bare-status', [namespace, `${counts.many}`, `${round}`]);

  // Untimed: an object's first status costs the server less or more than its later ones.
  await side('many', bareHttp)();
  const { ours, bare, tenth } = await lab.alternate({
    bare: side('many', bareHttp),
    ours: side('many', kubewake),
    tenth: () => middleOf(BASE_RUNS, side('few', kubewake)),
  });

  return [
    compare({
      name: 'Patch status on custom resources',
      peer: 'bare pooled HTTP',
      unit: 'a second',
      ours: column(ours, 'rate'),
      theirs: column(bare, 'rate'),
      must: { atLeast: 0.6 },
      aim: { atLeast: 0.85 },
    }),
    ...costsOf('Kubewake', ours),
    ...costsOf('Bare pooled HTTP', bare),
    compare({
      name: 'Time at 10× the objects',
      peer: 'the base size',
      unit: 's',
      ours: column(ours, 'seconds'),
      theirs: column(tenth, 'seconds'),
      must: { atMost: 12 },
    }),
    compare({
      name: 'Peak memory at 10× the objects',
      peer: 'the base size',
      unit: 'MB',
      ours: column(ours, 'peakMegabytes'),
      theirs: column(tenth, 'peakMegabytes'),
      must: { atMost: 10 },
    }),
  ];
}

async function middleOf(count: number, run: () => Promise<JobResult>): Promise<JobResult> {
  const first = await run();
  const results = [first];
  while (results.length < count) results.push(await run());
  const seconds = median(column(results, 'seconds'));
  return results.find((result) => result.seconds === seconds) ?? first;
}
