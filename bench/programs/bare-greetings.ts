// What examples/greeting writes, and nothing else. As `floor` it does that for one list of the
// Greetings; as `loop`, for each new spec that a watch shows.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { mapConcurrently } from '../../shared/base/concurrency.ts';
import { lineSplitter } from '../../shared/bridge/lines.ts';
import { GREETINGS, IN_FLIGHT, messageFor } from '../lab/objects.ts';

interface Greeting {
  apiVersion: string;
  kind: string;
  metadata: { name: string; uid: string };
  spec: { name: string };
  status?: { message?: string };
}

// With no library, as one would add to its memory.
const kubeconfig = readFileSync(process.env.KUBECONFIG ?? '', 'utf8');
const [server, ca = '', token] = ['server', 'certificate-authority-data', 'token'].map(
  (key) => new RegExp(` ${key}: (\\S+)`).exec(kubeconfig)?.[1],
);
const agent = new Agent({ keepAlive: true, ca: Buffer.from(ca, 'base64') });
const authorization = `Bearer ${token}`;

/** A get, or with a body a patch. */
function open(path: string, body?: object, type = 'merge-patch+json'): Promise<IncomingMessage> {
  const headers = { authorization, 'content-type': `application/${type}` };
  return new Promise((resolve, reject) => {
    request(`${server}${path}`, { method: body ? 'PATCH' : 'GET', headers, agent }, resolve)
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}

async function send<Answer>(...call: Parameters<typeof open>): Promise<Answer> {
  const answer = await open(...call);
  const text = Buffer.concat(await answer.toArray()).toString();
  if ((answer.statusCode ?? 500) >= 300) throw new Error(text);
  return JSON.parse(text);
}

async function write({ apiVersion, kind, metadata: { name, uid }, spec }: Greeting): Promise<void> {
  const message = messageFor(spec.name);
  const metadata = {
    name,
    namespace: 'default',
    labels: { 'owner.kubewake.dev/greeting': uid },
    ownerReferences: [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }],
  };
  await send(
    `/api/v1/namespaces/default/configmaps/${name}?fieldManager=bare&force=true`,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { message } },
    'apply-patch+yaml',
  );
  await send(`${GREETINGS}/${name}/status?fieldManager=bare`, { status: { message } });
}

if (process.argv[2] === 'floor') {
  await mapConcurrently((await send<{ items: Greeting[] }>(GREETINGS)).items, IN_FLIGHT, write);
  // Its CPU time is read from outside, so it stays until it is ended.
  process.channel?.ref();
} else {
  const split = lineSplitter();
  for await (const chunk of await open(`${GREETINGS}?watch=true&resourceVersion=0`)) {
    for (const line of split(chunk)) {
      const greeting: Greeting = JSON.parse(line).object;
      if (greeting.status?.message !== messageFor(greeting.spec.name)) void write(greeting);
    }
  }
}
