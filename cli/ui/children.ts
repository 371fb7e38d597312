import type { Owner } from '../../events/index.ts';
import type { RunSummary } from '../../events/run-summary.ts';
import { identityKey } from '../../shared/backend/query.ts';
import { groupOf } from '../../shared/kube/object.ts';
import type { Span } from './mirror.ts';
import type { OwnedChange, Reader } from './reader.ts';
import { queryFor, runRow } from './rows.ts';
import { reconciles } from './unsettled.ts';
import type { Child, Family, Identity, OtherWriter, Some } from './views.ts';

/** What is stored of the latest object of one name. */
interface Life {
  latest: OwnedChange;
  /** Oldest first. */
  changes: OwnedChange[];
}

/** Without a uid, as when none of its own events is stored, an owner is known by its name. */
type Parent = Identity & { uid?: string };

const MAX_NODES = 300;
const MAX_WRITERS = 5;

/** A local store has no index of namespaces, so one reading serves them all. */
export const OUTSIDE_FLEETS = { member: '' };

/** What an object owns, by the owner references in the stored events. */
export async function family(reader: Reader, range: Span, object: Identity): Promise<Family> {
  // A settled child has had no event for long. On a stage, all history costs too much to be assumed.
  const span = reader.isRemote ? { since: range.since } : { since: 0 };
  const { cluster, member, namespace } = object;
  const scope = reader.isRemote || member ? { cluster, member, namespace } : OUTSIDE_FLEETS;
  const itself = queryFor(object);
  const [owned, ran, [event]] = await Promise.all([
    reader.owned(scope).within(span),
    reader.runsOf(itself).within(span),
    Array.fromAsync(reader.history.events({ ...itself, last: 1 })),
  ]);

  const childrenOf = childIndex(
    owned.items.filter(
      ({ object: each }) =>
        each.cluster === cluster && (namespace === undefined || each.namespace === namespace),
    ),
  );
  const lastWrites = new Map(
    ran.items.flatMap(({ run }) =>
      (run.dryRun ? [] : run.writes).map((write) => [identityKey(write), { run, write }] as const),
    ),
  );
  const reconcilers = await reader.reconcilers(span);
  let room = MAX_NODES;

  function branch(parent: Parent, ancestors: readonly (string | undefined)[]): Some<Child> {
    // Owner references may form a circle.
    const lives = childrenOf(parent).filter(({ latest }) => !ancestors.includes(latest.uid));
    const shown = lives.sort(byPresenceAndName).slice(0, room);
    room -= shown.length;
    const ours = reconcilers.filter((each) => reconciles(each, parent)).map(({ id }) => id);

    const items = shown.map((life): Child => {
      const { object: child, uid, at, type, isTerminating } = life.latest;
      const last = lastWrites.get(identityKey(child));
      const pruner = last?.write.verb === 'delete' && couldHaveDeleted(last.run, life) && last.run;
      const absence = pruner ? 'pruned' : type === 'deleted' ? 'deleted' : 'present';
      return {
        object: child,
        state: isTerminating && type !== 'deleted' ? 'terminating' : absence,
        time: at,
        prunedBy: pruner ? runRow(pruner) : undefined,
        otherWriters: otherWriters(life, ours),
        children: branch({ ...child, uid }, [...ancestors, uid]),
      };
    });
    return { items, total: lives.length };
  }

  return {
    owners: await Promise.all((event?.owners ?? []).map((each) => ownerOf(reader, object, each))),
    children: branch({ ...object, uid: event?.uid }, [event?.uid]),
    since: owned.cutAt ?? (span.since || undefined),
  };
}

function childIndex(changes: readonly OwnedChange[]): (parent: Parent) => Life[] {
  // By names alone, which is quick. Only the few that these lead to are told apart.
  const byName = Map.groupBy(changes, ({ object }) => object.name);
  const namesUnder = new Map<string, Set<string>>();
  for (const { owners, object } of changes) {
    for (const { name } of owners) {
      namesUnder.set(name, (namesUnder.get(name) ?? new Set<string>()).add(object.name));
    }
  }

  return ({ group, kind, name, uid }) => {
    const isParent = (owner: Owner): boolean =>
      owner.name === name &&
      owner.kind === kind &&
      groupOf(owner.apiVersion) === group &&
      (uid === undefined || owner.uid === uid);
    const candidates = [...(namesUnder.get(name) ?? [])].flatMap((each) => byName.get(each) ?? []);
    const objects = Map.groupBy(candidates, ({ object }) => identityKey(object));
    return [...objects.values()].flatMap((all) => {
      const latest = all.at(-1);
      if (!latest?.owners.some(isParent)) return [];
      return { latest, changes: all.filter((each) => each.uid === latest.uid) };
    });
  };
}

/** No event follows the pruning of a kind that is no longer watched, so the run's word counts. */
function couldHaveDeleted(run: RunSummary, { latest, changes }: Life): boolean {
  const end = Date.parse(run.time) + run.durationMs;
  return (
    latest.type === 'deleted' || changes.every(({ type, at }) => type !== 'created' || at <= end)
  );
}

/** All but the owner's reconcilers or, if it has none, whoever made the child. Newest first. */
function otherWriters({ changes }: Life, reconcilers: readonly string[]): OtherWriter[] {
  const creator = changes.find(({ type }) => type === 'created')?.writer;
  const isOwners = (writer: string): boolean =>
    reconcilers.length === 0
      ? writer === creator
      : reconcilers.some((id) => `${writer}/`.startsWith(`kubewake/${id}/`));

  const writers = new Map<string, OtherWriter>();
  for (const { writer, type, at, id, sections } of changes.toReversed()) {
    // Whoever wrote last is not who deleted it.
    if (!writer || type === 'deleted' || isOwners(writer) || writers.has(writer)) continue;
    writers.set(writer, {
      writer,
      time: at,
      event: id,
      sections: type === 'updated' ? sections : [],
    });
  }
  return [...writers.values()].slice(0, MAX_WRITERS);
}

/** A reference does not say whether the owner is in the child's namespace or in none. */
async function ownerOf({ history }: Reader, child: Identity, owner: Owner): Promise<Identity> {
  const named = {
    cluster: child.cluster,
    member: child.member,
    group: groupOf(owner.apiVersion),
    kind: owner.kind,
    name: owner.name,
  };
  const [outside] = await Array.fromAsync(history.events({ ...named, namespace: '', last: 1 }));
  return { ...named, namespace: outside ? undefined : child.namespace };
}

function byPresenceAndName({ latest: a }: Life, { latest: b }: Life): number {
  const goneAt = ({ type, at }: OwnedChange): number =>
    type === 'deleted' ? at : Number.MAX_VALUE;
  const nameOf = ({ object }: OwnedChange): string => `${object.kind} ${object.name}`;
  return goneAt(b) - goneAt(a) || nameOf(a).localeCompare(nameOf(b), 'en', { numeric: true });
}
