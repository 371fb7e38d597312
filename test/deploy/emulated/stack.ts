import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { SQS } from '@aws-sdk/client-sqs';
import { SSM } from '@aws-sdk/client-ssm';
import { onTestFinished } from 'vitest';
import { sleep } from '../../../shared/base/time.ts';
import { OVERLAP_MS, PERIOD_MS } from '../../../shared/lambda/bridge-timing.ts';
import type { Moto } from '../../support/moto.ts';
import { enforcePoliciesOf } from './iam/enforce.ts';
import { hostFunction } from './lambda.ts';
import { withStandInTargets } from './outside-rules.ts';

/** moto runs functions in Docker, so they and what invokes them are played by the tests. */
export function withoutFunctions({ Resources, Outputs }) {
  const entries = Object.entries(Resources).filter(
    ([id, { Type }]) => !Type.startsWith('AWS::Lambda::') && id !== 'BridgeSchedule',
  );
  const { UndeliveredPolicy: _namesTheSchedule, ...kept } = Object.fromEntries(entries);
  return { Resources: withStandInTargets(kept), Outputs };
}

/** Empties moto, applies the template and its policies, and gives every function the one kubeconfig. */
export async function createStack(moto: Moto, template, kubeconfig: string) {
  await fetch(`${moto.endpoint}/moto-api/reset`, { method: 'POST' });
  await new CloudFormation().createStack({
    StackName: 'kubewake-dev',
    TemplateBody: JSON.stringify(withoutFunctions(template)),
    Capabilities: ['CAPABILITY_IAM'],
  });
  enforcePoliciesOf(template, moto);
  const folders = JSON.stringify(template).match(/(?<=:parameter)[^"]+\/cluster\/(?=\*)/g) ?? [];
  for (const folder of new Set([...folders, '/kubewake/kubewake/dev/_commands/cluster/'])) {
    const Name = `${folder}default`;
    await new SSM().putParameter({ Name, Value: kubeconfig, Type: 'SecureString' });
  }
}

/** What the schedule sent so long ago that its invocation has `ms` left to watch. */
export function tickEndingIn(ms: number) {
  return { time: new Date(Date.now() + ms - PERIOD_MS - OVERLAP_MS).toISOString() };
}

/** Repeats a step until the test ends, or the returned function is called. */
export function keepDoing(step: (signal: AbortSignal) => Promise<unknown>) {
  const stopping = new AbortController();
  const loop = (async () => {
    while (!stopping.signal.aborted) await step(stopping.signal);
  })();
  const stop = () => {
    stopping.abort();
    return loop;
  };
  onTestFinished(() => void stop().catch(() => {}));
  loop.catch(() => {});
  return stop;
}

/** Plays each of the template's SQS mappings. Gives the hosts, by their reconciler's id. */
export function startHandlers(
  { template, functions },
  moto: Moto,
  runtimeClient?: string,
  only = Object.keys(functions),
) {
  const propertiesOf = (arn) => template.Resources[arn['Fn::GetAtt'][0]].Properties;
  const hosts = {};
  const stoppers = [];

  for (const { Type, Properties: mapping } of Object.values(template.Resources)) {
    if (Type !== 'AWS::Lambda::EventSourceMapping') continue;
    const [id, packaged] = Object.entries(functions).find(
      ([, { properties }]) => properties === propertiesOf(mapping.FunctionName),
    );
    if (!only.includes(id)) continue;
    hosts[id] = hostFunction(packaged, moto, runtimeClient);
    const queue = propertiesOf(mapping.EventSourceArn).QueueName;
    const QueueUrl = `${moto.endpoint}/${moto.account}/${queue}`;
    // Lambda looks at the queue, and polls it, under the function's role.
    const sqs = hosts[id].role.then(async ({ endpoint }) => {
      const client = new SQS({ endpoint, useQueueUrlAsEndpoint: false });
      await client.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] });
      return client;
    });
    stoppers.push(
      keepDoing(async (signal) => deliver(await sqs, QueueUrl, mapping, hosts[id], signal)),
    );
  }

  const stop = () => Promise.all(stoppers.map((each) => each()));
  return { hosts, stop };
}

async function deliver(sqs: SQS, QueueUrl: string, { BatchSize }, host, signal: AbortSignal) {
  const { Messages = [] } = await sqs.receiveMessage({
    QueueUrl,
    MaxNumberOfMessages: BatchSize,
    MessageSystemAttributeNames: ['All'],
  });
  if (Messages.length === 0 || signal.aborted) return sleep(400, signal);

  const Records = Messages.map((message) => ({
    messageId: message.MessageId,
    body: message.Body,
    attributes: message.Attributes,
  }));
  // After a crash, the messages stay hidden until their visibility ends.
  const answer = await host.invoke({ Records }).catch(() => undefined);
  if (!answer) return;

  const failed = answer.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
  const Entries = Messages.filter(({ MessageId }) => !failed.includes(MessageId)).map(
    ({ MessageId, ReceiptHandle }) => ({ Id: MessageId, ReceiptHandle }),
  );
  if (Entries.length > 0) await sqs.deleteMessageBatch({ QueueUrl, Entries });
}
