import { HotObjects } from '../../shared/handler/reads/hot-objects.ts';
import { Listings } from '../../shared/handler/reads/listings.ts';
import { followUpOf } from '../../shared/handler/wake-up.ts';
import { inDefault } from '../support/widget.ts';

export const NAMES = ['a', 'b', 'c'];

/** Any read of a mass wake may start a list, which then serves long enough to go stale. */
const EAGER = { pageSize: 2, pageCost: 0, maxAgeMs: 40_000 };

/** Lists as a warm process keeps them, which tell each run how old a state they gave it. */
export class WitnessedListings extends Listings {
  readonly #world;

  constructor(world) {
    super(world.time, undefined, EAGER);
    this.#world = world;
  }

  async answer(call, reader) {
    const answer = await super.answer(call, reader);
    if (!answer) return undefined;
    const { listRevisions, faults, counts } = this.#world;
    const { kind, name } = call.subject;
    const revision = listRevisions.get(`${kind} ${answer.status} ${answer.listedAt}`);
    const { run } = reader.world;
    faults.note(`listed ${kind} ${name} as of ${revision}`);
    counts.listed++;

    run.revision = Math.min(run.revision, revision);
    checkAgainstWrites(this.#world, name, revision);
    return answer;
  }
}

/** Keeps for each run that it answers what that is to be held to. */
export class WitnessedHotObjects extends HotObjects {
  readonly #world;
  readonly #given = new Map();

  constructor(reconciler, world) {
    super(reconciler);
    this.#world = world;
  }

  known(wakeUp, ...rest) {
    const known = super.known(wakeUp, ...rest);
    if (!known) return undefined;
    const { cluster, faults, counts } = this.#world;
    const { name, resourceVersion } = known.object.metadata;
    const revision = Number(resourceVersion);
    faults.note(`watched ${name} as of ${revision}, child as of ${known.child?.version}`);
    counts.watched++;
    if (known.child) counts.trusted++;

    const present = cluster.get('services', name)?.metadata.resourceVersion;
    this.#given.set(name, { revision, isMisled: known.child && known.child.version !== present });
    checkAgainstWrites(this.#world, name, revision);
    return known;
  }

  takeGiven(name) {
    const given = this.#given.get(name);
    this.#given.delete(name);
    return given;
  }
}

function checkAgainstWrites({ cluster, found }, name, revision) {
  const isMissed = ([at, written]) => written === name && at > revision;
  if (cluster.runWrites.entries().some(isMissed)) {
    found.add(`stale read: a run of ${name} got a state from before the last run's write`);
  }
}

/** Another writer. One that only removes a field leaves no trace in `managedFields`. */
export function changeChild(cluster, name, how) {
  const child = cluster.get('services', name);
  if (!child) return;
  if (how === 'delete child') return cluster.delete('services', name);
  if (how === 'strip child') return cluster.put('services', name, { spec: {} });
  const [ours] = child.metadata.managedFields;
  const theirs = { manager: 'other', time: 'now', fieldsV1: { 'f:status': {} } };
  const metadata = { managedFields: [ours, theirs] };
  cluster.put('services', name, { metadata, status: { mark: cluster.revision } });
}

/** A change that wakes nothing, and then a wake of all, spread as a handler spreads a large one. */
export function wakeAll({ cluster, queue, time }, name) {
  const annotations = { note: `${cluster.revision}` };
  if (cluster.get('widgets', name)) cluster.put('widgets', name, { metadata: { annotations } });
  const since = time.now();
  for (const each of NAMES) {
    const wakeUp = { key: inDefault(each), cause: { reason: 'deploy' }, background: true, since };
    queue.add(JSON.stringify(followUpOf(wakeUp, since)), time.upTo(12_000));
  }
}
