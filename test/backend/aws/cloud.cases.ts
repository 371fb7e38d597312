import { hash, randomUUID } from 'node:crypto';
import { createServer } from 'node:https';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { expect, it, onTestFinished, vi } from 'vitest';
import { awsCloud } from '../../../shared/backend/aws/cloud.ts';
import { TestClock } from '../../../shared/testing/test-clock.ts';
import { certificateFor } from '../../support/certificates.ts';
import { listenOnLoopback } from '../../support/loopback.ts';
import { signatureOf } from './signature.ts';
import { passOn, tapWire } from './wire.ts';

/** A server that answers with the bearer token that it was shown, and refuses the revoked ones. */
async function startEchoingCluster() {
  const certificate = await certificateFor('127.0.0.1');
  const revoked = new Set<string>();
  const server = createServer(certificate, ({ headers }, response) => {
    const token = headers.authorization?.replace('Bearer ', '') ?? '';
    response.writeHead(revoked.has(token) ? 401 : 200).end(token);
  });
  const url = `https://127.0.0.1:${await listenOnLoopback(server)}`;
  const ca = Buffer.from(certificate.cert).toString('base64');

  const kubeconfigFor = (user: object) =>
    JSON.stringify({
      'current-context': 'main',
      contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
      clusters: [{ name: 'main', cluster: { server: url, 'certificate-authority-data': ca } }],
      users: [{ name: 'main', user }],
    });
  return { url, ca, revoked, kubeconfigFor };
}

function tokenReader(cluster, clock = new TestClock()) {
  const connection = awsCloud({ clock }).connect(cluster);
  onTestFinished(() => connection.close());
  return async () => String((await connection.request({ method: 'GET', path: '/' })).body);
}

async function createSecret(SecretString: string, region?: string) {
  const client = new SecretsManager({ region });
  const Name = `kubewake/test/${randomUUID()}`;
  const { ARN = '' } = await client.createSecret({ Name, SecretString });
  const rotate = (text: string) => client.putSecretValue({ SecretId: ARN, SecretString: text });
  return { name: Name, arn: ARN, rotate };
}

/** The signature as STS checks it. */
function signatureFor(url: URL, cluster: string, secretKey: string) {
  const query = [...url.searchParams]
    .filter(([name]) => name !== 'X-Amz-Signature')
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
    .sort();
  const headers = `host:${url.host}\nx-k8s-aws-id:${cluster}\n`;
  const request = ['GET', '/', query.join('&'), headers, 'host;x-k8s-aws-id', hash('sha256', '')];

  const scope = url.searchParams.get('X-Amz-Credential')?.replace(/^\w+\//, '');
  return signatureOf(request, url.searchParams.get('X-Amz-Date'), scope, secretKey);
}

export function cloudCases(moto: () => string) {
  // moto makes up an endpoint that nothing listens on, so DescribeCluster is answered here.
  const describeAs = (cluster: object) => tapWire(() => ({ cluster }));

  it('signs in to EKS with a token that its authenticator accepts', async () => {
    const { url, ca } = await startEchoingCluster();
    const { calls } = await describeAs({ endpoint: url, certificateAuthority: { data: ca } });
    vi.stubEnv('AWS_SESSION_TOKEN', 'a+b/c==');

    const token = await tokenReader({ eks: 'prod-eu' }, new TestClock('2030-01-02T03:04:05Z'))();

    expect(calls).toMatchObject([{ url: '/clusters/prod-eu' }]);
    expect(token).toMatch(/^k8s-aws-v1\.[\w-]+$/);
    const signed = new URL(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    expect(signed.origin + signed.pathname).toBe('https://sts.us-east-1.amazonaws.com/');
    // The authenticator refuses any other parameter.
    expect(Object.fromEntries(signed.searchParams)).toEqual({
      Action: 'GetCallerIdentity',
      Version: '2011-06-15',
      'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
      'X-Amz-Credential': 'testing/20300102/us-east-1/sts/aws4_request',
      'X-Amz-Date': '20300102T030405Z',
      'X-Amz-Expires': '60',
      'X-Amz-Security-Token': 'a+b/c==',
      'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
      'X-Amz-Signature': signatureFor(signed, 'prod-eu', 'testing'),
    });
  });

  it('renews an EKS token at 14 minutes', async () => {
    const { url, ca } = await startEchoingCluster();
    await describeAs({ endpoint: url, certificateAuthority: { data: ca } });
    const clock = new TestClock();
    const tokenInUse = tokenReader({ eks: 'prod' }, clock);
    const first = await tokenInUse();

    clock.advance('13m');
    expect(await tokenInUse()).toBe(first);
    clock.advance('1m');
    expect(await tokenInUse()).not.toBe(first);
  });

  it('names an EKS cluster that is missing or not ready', async () => {
    await expect(tokenReader({ eks: 'prod' })()).rejects.toThrow(
      'there is no EKS cluster "prod" in us-east-1',
    );
    await describeAs({ status: 'CREATING' });
    await expect(tokenReader({ eks: 'prod' })()).rejects.toThrow('no endpoint yet: it is CREATING');
  });

  it('reads a kubeconfig again after a 401, and every few minutes', async () => {
    const { revoked, kubeconfigFor } = await startEchoingCluster();
    const secret = await createSecret(kubeconfigFor({ token: 'first' }));
    const clock = new TestClock();
    const tokenInUse = tokenReader({ secretArn: secret.name }, clock);
    expect(await tokenInUse()).toBe('first');

    await secret.rotate(kubeconfigFor({ token: 'second' }));
    expect(await tokenInUse()).toBe('first');
    revoked.add('first');
    expect(await tokenInUse()).toBe('second');

    await secret.rotate(kubeconfigFor({ token: 'third' }));
    clock.advance('5m');
    expect(await tokenInUse()).toBe('third');
  });

  it('names a secret that holds no usable kubeconfig, without quoting it', async () => {
    const { kubeconfigFor } = await startEchoingCluster();
    for (const text of ['token: [hunter2', kubeconfigFor({ tokenFile: 'hunter2' })]) {
      const { arn } = await createSecret(text);
      const message = await tokenReader({ secretArn: arn })().catch(String);
      expect(message).toContain(`cannot use the secret ${arn}: `);
      expect(message).not.toContain('hunter2');
    }
  });

  it('reads a secret option once a minute, from the region in its ARN', async () => {
    const secret = await createSecret('first', 'eu-west-1');
    const { calls } = await tapWire(passOn, moto());
    const clock = new TestClock();
    const { readSecret } = awsCloud({ clock });

    const values = await Promise.all([readSecret(secret.arn), readSecret(secret.arn)]);
    await secret.rotate('second');
    expect([...values, await readSecret(secret.arn)]).toEqual(['first', 'first', 'first']);
    expect(calls).toHaveLength(1);

    clock.advance('1m');
    expect(await readSecret(secret.arn)).toBe('second');
  });

  it('says that a secret is missing, and finds it as soon as it exists', async () => {
    const { readSecret } = awsCloud({ clock: new TestClock() });
    await expect(readSecret('late')).rejects.toThrow('there is no secret late; create it');

    await new SecretsManager().createSecret({ Name: 'late', SecretBinary: Buffer.from('here') });
    expect(await readSecret('late')).toBe('here');
  });
}
