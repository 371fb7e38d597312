import {
  findOwner,
  type KubeReader,
  mapConcurrently,
  type OwnerReference,
} from '../../shared/index.ts';
import type { PodObject } from './pod.ts';
import { CollaSet } from './resource.ts';

const READS_AT_ONCE = 8;

/**
 * How many pods the targets' CollaSets want but lack. Without this, a pod that is deleted to be
 * recreated would give its slot away while it is still down.
 */
export async function countMissingReplicas(
  targets: readonly PodObject[],
  kube: Pick<KubeReader, 'find'>,
): Promise<number> {
  const families = Map.groupBy(targets, (pod) => collaSetOf(pod)?.uid);
  const counts = await mapConcurrently([...families.values()], READS_AT_ONCE, async (pods) => {
    const [pod] = pods;
    const reference = pod && collaSetOf(pod);
    if (!reference) return 0;

    const { namespace } = pod.metadata;
    const owner = await kube.find(CollaSet, { namespace, name: reference.name });
    if (owner?.metadata.uid !== reference.uid) return 0;
    return Math.max(0, (owner.spec?.replicas ?? 1) - pods.length);
  });
  return counts.reduce((sum, count) => sum + count, 0);
}

function collaSetOf(pod: PodObject): OwnerReference | undefined {
  return findOwner(pod, CollaSet, { controller: true });
}
