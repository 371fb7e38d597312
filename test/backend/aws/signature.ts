import { createHmac, hash } from 'node:crypto';

/** Signature Version 4 of a canonical request's lines, with none of the SDK's code. */
export function signatureOf(request: string[], date: string, scope: string, secretKey: string) {
  const text = ['AWS4-HMAC-SHA256', date, scope, hash('sha256', request.join('\n'))].join('\n');
  return [...scope.split('/'), text]
    .reduce((key, part) => createHmac('sha256', key).update(part).digest(), `AWS4${secretKey}`)
    .toString('hex');
}
