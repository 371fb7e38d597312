import {
  ApiError,
  DaemonSet,
  durationOption,
  findCondition,
  findOwner,
  type Kube,
  mapConcurrently,
  messageOf,
  Node,
  type ObjectOf,
  Pod,
  refOf,
} from '../../../../shared/index.ts';
import { DRAINED, NO_DRAIN_ANNOTATION } from '../../api/names.ts';
import { failing, TRUE } from '../../conditions.ts';
import { hasAnnotation, isDeleting } from '../../lineage.ts';
import type { WorkloadNode } from '../node.ts';
import type { InstanceRun } from '../run.ts';

type PodObject = ObjectOf<typeof Pod>;

const STUCK_AFTER_MS = 300_000;
/** The pod is gone or was replaced, or a disruption budget holds it for now. */
const TRY_LATER = [404, 409, 429];

/** One pass of evictions. True once the node is empty, or need not be. */
export async function drain(target: WorkloadNode, run: InstanceRun): Promise<boolean> {
  const { node, workload } = target;
  const { machine, status, ctx } = run;
  if (status.isTrue(DRAINED) || hasAnnotation(machine, NO_DRAIN_ANNOTATION) || isOverdue(run)) {
    return true;
  }

  status.mark(DRAINED, failing('Info', 'Draining', 'Draining the node before in-place upgrade'));
  if (!node.spec?.unschedulable) {
    target.node = await workload.patch(Node, node, { spec: { unschedulable: true } });
  }

  const remaining = async (): Promise<PodObject[]> => {
    const pods = await workload.list(Pod, { fields: { 'spec.nodeName': node.metadata.name } });
    return pods.filter((pod) => mustLeave(pod, node, ctx.now()));
  };
  const pods = await remaining();
  const toEvict = pods.filter((pod) => !isDeleting(pod));
  await mapConcurrently(toEvict, 8, (pod) => evict(pod, workload));
  if (pods.length > 0 && (await remaining()).length > 0) return false;

  status.mark(DRAINED, TRUE);
  await ctx.event('Normal', 'SuccessfulDrainNode', `success draining node "${node.metadata.name}"`);
  return true;
}

export async function uncordon(
  { node, workload }: WorkloadNode,
  { machine, ctx }: InstanceRun,
): Promise<void> {
  if (hasAnnotation(machine, NO_DRAIN_ANNOTATION) || !node.spec?.unschedulable) return;
  await workload.patch(Node, node, { spec: { unschedulable: null } }).catch(async (error) => {
    await ctx.event('Warning', 'FailedUncordonNode', messageOf(error));
    throw error;
  });
}

function isOverdue({ machine, status, ctx }: InstanceRun): boolean {
  const limit = durationOption().safeParse(machine.spec.nodeDrainTimeout).data;
  const since = status.condition(DRAINED)?.lastTransitionTime;
  if (!limit || !since) return false;
  return ctx.now().getTime() - Date.parse(since) >= limit;
}

function mustLeave(pod: PodObject, node: WorkloadNode['node'], now: Date): boolean {
  const { annotations, deletionTimestamp } = pod.metadata;
  if (annotations?.['kubernetes.io/config.mirror'] !== undefined) return false;
  if (findOwner(pod, DaemonSet, { controller: true })) return false;
  // No kubelet will ever confirm the end of a pod on an unreachable node.
  const isUnreachable = findCondition(node.status?.conditions, 'Ready')?.status === 'Unknown';
  if (!isUnreachable || !deletionTimestamp) return true;
  return now.getTime() - Date.parse(deletionTimestamp) <= STUCK_AFTER_MS;
}

async function evict(pod: PodObject, workload: Kube): Promise<void> {
  try {
    await workload.post(Pod, pod, 'eviction', {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: refOf(pod),
      deleteOptions: { preconditions: { uid: pod.metadata.uid } },
    });
  } catch (error) {
    if (!(error instanceof ApiError && TRY_LATER.includes(error.status))) throw error;
  }
}
