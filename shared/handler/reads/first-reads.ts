import type { Lease, RunRecord } from '../../backend/run-record.ts';
import type { InstalledReconciler } from '../../config/installation.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import { keyOf } from '../../kube/object.ts';
import { intercepted, isWrite, type KubeCall, type World } from '../../run/world/world.ts';
import type { Environment } from '../environment.ts';
import type { WakeUp } from '../wake-up.ts';

/** A wake-up that has its lease. */
export interface Turn {
  reconciler: InstalledReconciler;
  environment: Environment;
  waitingIn(member?: string): number;
  wakeUp: WakeUp;
  record: RunRecord;
  lease: Lease;
}

/** Gives a state that was read earlier, or undefined if the API server is to be asked now. */
export type Source = (call: KubeCall) => Promise<KubeResponse | undefined> | undefined;

/** A world in which `source` may answer a read of the runtime's own, if the run can know no later state. */
export function firstReadsFrom<W extends World>(world: W, source: Source): W {
  /** The objects and kinds that the run has asked for or written. */
  const met = new Set<string>();
  let hasActedElsewhere = false;

  return intercepted(world, (call, proceed) => {
    if (call.type !== 'kube') {
      hasActedElsewhere ||= isWrite(call);
      return proceed();
    }
    const { kind = '', namespace, name } = call.subject ?? {};
    const id = name === undefined ? kind : `${kind} ${keyOf({ namespace, name })}`;
    const isFirst = !hasActedElsewhere && !met.has(kind) && !met.has(id);
    met.add(id);
    const earlier = isFirst && call.listable ? source(call) : undefined;
    return earlier ? earlier.then((answer) => answer ?? proceed()) : proceed();
  });
}
