// One warm Lambda sandbox, together with the event source mapping that feeds it.

import { SQS } from '@aws-sdk/client-sqs';
import { createLogger } from '../../../cli/logs.ts';
import { handlerBackend } from '../../../shared/backend/aws/handler-backend.ts';
import { queueName, queueUrl } from '../../../shared/backend/aws/names.ts';
import { messageOf } from '../../../shared/base/errors.ts';
import { systemClock } from '../../../shared/base/time.ts';
import { accessTo } from '../../../shared/config/access.ts';
import { lambdaHandler } from '../../../shared/handler/handler.ts';
import { Listings } from '../../../shared/handler/reads/listings.ts';
import { liveWorlds } from '../../../shared/run/world/live-world.ts';
import { invoke } from '../../../shared/runner/invoke.ts';
import { DEPLOYMENT, loadSoakProject } from './deployment.ts';

const { config, reconciler } = await loadSoakProject();
const log = createLogger({ logLevel: 'info' });
const { connections, readSecret } = accessTo(config.clusters);
const handler = lambdaHandler(reconciler, {
  openWorld: liveWorlds(connections, systemClock),
  readSecret,
  backend: handlerBackend(DEPLOYMENT),
  listings: new Listings(systemClock),
  clock: systemClock,
  log,
  codeVersion: 'soak',
});
const sqs = new SQS({ useQueueUrlAsEndpoint: false });
const QueueUrl = queueUrl(DEPLOYMENT, queueName(DEPLOYMENT, reconciler.id));

for (;;) {
  await deliverBatch().catch((error: unknown) => log.error(`a batch failed: ${messageOf(error)}`));
}

/** What is not deleted comes back after the visibility timeout. */
async function deliverBatch(): Promise<void> {
  const { Messages = [] } = await sqs.receiveMessage({
    QueueUrl,
    MaxNumberOfMessages: 10,
    MessageSystemAttributeNames: ['SentTimestamp'],
    WaitTimeSeconds: 2,
  });
  if (Messages.length === 0) return;

  const batch = Messages.map(({ Body = '', Attributes }, id) => ({
    id,
    body: Body,
    sentAt: Number(Attributes?.SentTimestamp),
  }));
  const failed = await invoke(handler, reconciler, batch);
  const Entries = Messages.flatMap(({ ReceiptHandle }, id) =>
    failed.includes(id) ? [] : { Id: String(id), ReceiptHandle },
  );
  if (Entries.length > 0) await sqs.deleteMessageBatch({ QueueUrl, Entries });
}
