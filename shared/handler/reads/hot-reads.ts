import { cloneJson } from '../../base/json.ts';
import type { KubeObject } from '../../kube/object.ts';
import type { World } from '../../run/world/world.ts';
import { isForNewSpec } from '../echoes.ts';
import type { Environment } from '../environment.ts';
import type { Turn } from './first-reads.ts';
import { TrustedChild } from './trusted-child.ts';

export interface HotReads {
  environment: Environment;
  /** Set if the object comes from the watch. The run then stands for no wake-up queued after this. */
  listedAt?: number;
  /** For the end of the run. False if it has gone by a child that was out of date. */
  holds(): Promise<boolean> | true;
}

/** For a fresh change: an environment that leaves a trail, and skips the reads that the last one allows. */
export function hotReads(turn: Turn): HotReads | undefined {
  const { reconciler, environment, deadline, wakeUp, record } = turn;
  const { hotObjects, clock } = environment;
  if (!hotObjects || wakeUp.background || wakeUp.key.member !== undefined) return undefined;

  const known = hotObjects.known(wakeUp, record.run, clock.now());
  const trail = hotObjects.follow(wakeUp.key, record.run);
  // With several children, the run waits for the reads of the others anyway.
  const isLikelyWritten = record.children?.length === 1 && isForNewSpec(wakeUp, reconciler);
  const child = isLikelyWritten && known?.child ? new TrustedChild(known.child) : undefined;

  const openWorld: Environment['openWorld'] = (within, run) => {
    const live = environment.openWorld(within, run);
    if (!run) return live;
    const world = child?.around(live) ?? live;
    return trail.around(known ? startingWith(known.object, world) : world);
  };
  return {
    environment: { ...environment, openWorld },
    listedAt: known && record.doneStartedAt,
    holds: () => child?.holds(environment.openWorld(deadline)) ?? true,
  };
}

/** A run's first request is for its object. */
function startingWith<W extends World>(object: KubeObject, world: W): W {
  let isFirst = true;
  const kube: World['kube'] = (call) => {
    if (!isFirst) return world.kube(call);
    isFirst = false;
    return Promise.resolve({ status: 200, body: cloneJson(object), remembered: true });
  };
  return { ...world, kube };
}
