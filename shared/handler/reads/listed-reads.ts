import { undisturbedSince } from '../../backend/run-record.ts';
import type { World } from '../../run/world/world.ts';
import type { Environment } from '../environment.ts';
import { firstReadsFrom, type Turn } from './first-reads.ts';

/** With so many waiting, throughput matters more than a few milliseconds. */
const CROWD = 50;

export interface ListedReads {
  environment: Environment;
  /** When the oldest list began that has answered the run. */
  listedAt?: number;
}

/** For a run of a mass wake: an environment in which lists may answer its first reads. */
export function listedReads(turn: Turn): ListedReads | undefined {
  const { reconciler, environment, waitingIn, wakeUp, record, lease } = turn;
  const { listings, backend } = environment;
  // A resync's objects lie scattered over the collection.
  if (!listings || !wakeUp.background || wakeUp.cause.reason === 'resync') return undefined;
  const notBefore = Math.max(wakeUp.sentAt, undisturbedSince(record)) + backend.clockSkewMs;
  if (lease.startedAt <= notBefore) return undefined;

  const openWorld: Environment['openWorld'] = (deadline, run) => {
    const world = environment.openWorld(deadline, run);
    if (!run) return world;
    const reader = {
      world,
      notBefore,
      startedAt: lease.startedAt,
      others: waitingIn(wakeUp.key.member),
      spansCluster: !reconciler.instance.namespaces,
    };
    const kube: World['kube'] = (call) => world.kube(call).then(listings.wave);
    return firstReadsFrom(reader.others < CROWD ? world : { ...world, kube }, async (call) => {
      const answer = await listings.answer(call, reader);
      if (answer) reads.listedAt = Math.min(reads.listedAt ?? answer.listedAt, answer.listedAt);
      return answer;
    });
  };
  const reads: ListedReads = { environment: { ...environment, openWorld } };
  return reads;
}
