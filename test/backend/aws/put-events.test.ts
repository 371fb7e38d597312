import { hash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { PutEvents } from '../../../shared/backend/aws/put-events.ts';
import { signatureOf } from './signature.ts';
import { type Call, tapWire } from './wire.ts';

const ENTRIES = [
  { Source: 'kubewake', Time: new Date(1_800_000_000_123), Detail: '{"a":"名\\n"}' },
];
const TAKEN = { FailedEntryCount: 0, Entries: [{ EventId: 'id' }] };

const isFromSdk = ({ headers }: Call) => 'amz-sdk-request' in headers;

describe('PutEvents', () => {
  it('sends directly, after the first call, what the SDK would send', async () => {
    const { calls } = await tapWire(() => TAKEN);
    const putEvents = new PutEvents('us-east-1');

    await putEvents.send(ENTRIES);
    expect(await putEvents.send(ENTRIES)).toEqual(TAKEN);

    expect(calls.map(isFromSdk)).toEqual([true, false]);
    const [sdk, direct] = calls.map(({ action, url, body, headers }) => {
      const scope = headers.authorization?.split('/').slice(2, 4);
      return { action, url, body, scope, host: headers.host, type: headers['content-type'] };
    });
    expect(direct).toEqual(sdk);
  });

  it('signs a direct call as AWS checks it', async () => {
    const { calls } = await tapWire(() => TAKEN);
    const putEvents = new PutEvents('us-east-1');
    await putEvents.send(ENTRIES);
    await putEvents.send(ENTRIES);

    const { headers, body } = calls[1];
    const [, scope, names, signature] =
      /Credential=\w+\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization);
    const signed = names.split(';').map((name) => `${name}:${headers[name]}`);
    const request = ['POST', '/', '', ...signed, '', names, hash('sha256', JSON.stringify(body))];
    const expected = signatureOf(
      request,
      headers['x-amz-date'],
      scope,
      process.env.AWS_SECRET_ACCESS_KEY,
    );

    expect([isFromSdk(calls[1]), signature]).toEqual([false, expected]);
  });

  it.each([
    ['is refused', { __type: 'ThrottlingException' }],
    ['loses its connection', 'reset'],
  ] as const)('leaves a direct call that %s to the SDK', async (_fault, fault) => {
    const { calls } = await tapWire((call) => (isFromSdk(call) ? TAKEN : fault));
    const putEvents = new PutEvents('us-east-1');

    await putEvents.send(ENTRIES);
    expect(await putEvents.send(ENTRIES)).toMatchObject(TAKEN);

    expect(calls.map(isFromSdk)).toEqual([true, false, true]);
  });
});
