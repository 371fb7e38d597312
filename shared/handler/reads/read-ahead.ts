import type { ObjectKey, ObjectRef } from '../../../events/index.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import { keyOf } from '../../kube/object.ts';
import { qualifiedName } from '../../kube/paths.ts';
import type { Resource } from '../../kube/resource.ts';
import { RunClusters } from '../../run/context/run-clusters.ts';
import type { LiveWorld } from '../../run/world/live-world.ts';
import type { KubeCall } from '../../run/world/world.ts';
import type { Environment } from '../environment.ts';
import { firstReadsFrom, type Turn } from './first-reads.ts';

/** Keeps a run record within the kilobyte that DynamoDB charges for, and the requests to a few. */
const MAX_CHARACTERS = 200;
/** A child that the code comes to later than this is read again. */
const MAX_AGE_MS = 1_000;
/** The run keeps its lease for an early read, even if it has no use for the answer. */
const TIMEOUT_MS = 2_000;

/** Adds a child to those that the object's next run reads ahead. */
export function noteChild(
  children: string[],
  owner: ObjectKey,
  resource: Resource,
  { namespace, name }: ObjectRef,
): void {
  const key = namespace === owner.namespace ? name : keyOf({ namespace, name });
  const child = `${qualifiedName(resource)} ${key}`;
  const isRoomLeft = children.join('').length + child.length <= MAX_CHARACTERS;
  if (isRoomLeft && !children.includes(child)) children.push(child);
}

export interface ReadAhead {
  environment: Environment;
  /** Resolves when none of its requests is under way, as the run may not have waited for one. */
  idle(): Promise<unknown>;
}

/**
 * For a fresh change: an environment that reads the last run's children along with the object,
 * and not one after the other. Each read begins under this run's lease, so it is a live one.
 */
export function readAhead(turn: Turn): ReadAhead | undefined {
  const { reconciler, environment, wakeUp, record } = turn;
  const { children } = record;
  if (!environment.listings || !children || wakeUp.background) return undefined;
  const { clock } = environment;
  const answers = new Map<string, Promise<KubeResponse | undefined>>();
  const reads: Promise<unknown>[] = [];
  let begunAt: number | undefined;

  const begin = (world: LiveWorld): void => {
    const kube = (call: KubeCall): Promise<KubeResponse> => {
      const answer = world.kube({ ...call, request: { ...call.request, timeoutMs: TIMEOUT_MS } });
      // Whatever is wrong, the run's own request will meet it too.
      answers.set(call.request.path, answer.then(unlessRefused, noAnswer));
      return answer;
    };
    const { api } = new RunClusters(reconciler, { ...world, kube });
    for (const child of children) {
      const [, kind, namespace = wakeUp.key.namespace, name = ''] =
        /^(\S+) (?:(.+)\/)?(.+)$/.exec(child) ?? [];
      const resource = reconciler.definition.owns?.find((each) => qualifiedName(each) === kind);
      if (resource) reads.push(api.find(resource, { namespace, name }).catch(noAnswer));
    }
  };

  const openWorld: Environment['openWorld'] = (deadline, run) => {
    const world = environment.openWorld(deadline, run);
    if (!run) return world;
    return firstReadsFrom(world, (call) => {
      if (begunAt !== undefined) {
        const isYoung = Math.abs(clock.now() - begunAt) <= MAX_AGE_MS;
        return isYoung ? answers.get(call.request.path) : undefined;
      }
      // The object's own read goes out first, as the run needs it first.
      begunAt = clock.now();
      const own = world.kube(call);
      begin(world);
      return own;
    });
  };
  return { environment: { ...environment, openWorld }, idle: () => Promise.all(reads) };
}

function unlessRefused(answer: KubeResponse): KubeResponse | undefined {
  return answer.status === 200 || answer.status === 404 ? answer : undefined;
}

function noAnswer(): undefined {
  return undefined;
}
