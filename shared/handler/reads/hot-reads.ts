import { cloneJson } from '../../base/json.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import { isForNewSpec } from '../echoes.ts';
import type { Environment } from '../environment.ts';
import { firstReadsFrom, type Source, type Turn } from './first-reads.ts';
import { TrustedChild } from './trusted-child.ts';

export interface HotReads {
  environment: Environment;
  /** Set if the object comes from the watch. The run then stands for no event queued after this. */
  listedAt?: number;
  /** The only child, if that need not be read. */
  child?: TrustedChild;
}

/** For a fresh change: an environment that leaves a trail, and skips the reads that the last one allows. */
export function hotReads(turn: Turn): HotReads | undefined {
  const { reconciler, environment, wakeUp, record } = turn;
  const { hotObjects, clock } = environment;
  if (!hotObjects || wakeUp.background || wakeUp.key.member !== undefined) return undefined;

  const known = hotObjects.known(wakeUp, record.run, clock.now());
  const trail = hotObjects.follow(wakeUp.key, record.run);
  // With several children, the run waits for the reads of the others anyway.
  const isLikelyWritten = record.children?.length === 1 && isForNewSpec(wakeUp, reconciler);
  const child = isLikelyWritten && known?.child ? new TrustedChild(known.child) : undefined;

  const openWorld: Environment['openWorld'] = (deadline, run) => {
    const live = environment.openWorld(deadline, run);
    if (!run) return live;
    if (!known) return trail.around(live);
    const own: KubeResponse[] = [{ status: 200, body: cloneJson(known.object), remembered: true }];
    // A run's first read is of its object.
    const source: Source = (call) => Promise.resolve(own.pop() ?? child?.answer(call));
    return trail.around(firstReadsFrom(child?.around(live) ?? live, source));
  };
  return {
    environment: { ...environment, openWorld },
    listedAt: known && record.doneStartedAt,
    child,
  };
}
