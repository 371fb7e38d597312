import { type Clock, systemClock } from '../../base/time.ts';
import type { Backend } from '../ports.ts';
import { Bucket, checkpointsIn } from './bucket.ts';
import { EventBridgeBus } from './bus.ts';
import { handlerBackend } from './handler-backend.ts';
import type { Deployment } from './names.ts';
import { SqsQueues } from './queues.ts';
import { StoredEvents } from './stored-events.ts';
import { StoredRuns } from './stored-runs.ts';

/** Every port, and so every client. A function takes `handlerBackend` or `bridgeBackend`. */
export function awsBackend(deployment: Deployment, clock: Clock = systemClock): Backend {
  const handler = handlerBackend(deployment, clock);
  const bucket = new Bucket(deployment);
  const events = new StoredEvents(deployment, clock);
  const runs = new StoredRuns(bucket, clock);
  return {
    ...handler,
    queues: new SqsQueues(deployment, clock),
    bus: new EventBridgeBus(deployment),
    checkpoints: checkpointsIn(bucket),
    history: {
      ...handler.history,
      events: (query) => events.select(query),
      runs: (query) => runs.select(query),
      run: (id) => runs.find(id),
    },
  };
}
