import { isUtf8 } from 'node:buffer';
import { cloneJson, isJsonObject } from '../../base/json.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import { keyOf } from '../../kube/object.ts';
import { withoutManagedFields } from '../../kube/redaction/redact-object.ts';
import { COMPARE } from '../context/decisions.ts';
import type { Call, FetchAnswer } from '../world/world.ts';
import type { RecordedAnswer, RecordedCall } from './recording.ts';

/** What identifies a call. Limits, certificates and a cluster's kubeconfig are left out. */
export function recordedCallOf(call: Call): RecordedCall {
  switch (call.type) {
    case 'kube': {
      const { type, cluster, verb, subject, request } = call;
      const { path, query, body } = request;
      return { type, cluster, verb, subject, path, query, body };
    }
    case 'fetch': {
      const { type, method, url, headers, body, readOnly } = call;
      return { type, method, url, headers, body, readOnly };
    }
    case 'effect': {
      const { type, name, input, readOnly, secret } = call;
      return { type, name, input, readOnly, secret };
    }
  }
}

/** `answer` is what the world returned for a call of this type. */
export function recordedAnswerOf(type: Call['type'], answer: unknown): RecordedAnswer {
  if (type === 'effect') return { body: answer };
  if (type === 'kube') {
    const { status, body, unknownFields, listedAt, remembered } = answer as KubeResponse;
    // Masking would drop them anyway, and they are often half of an object.
    const kept = isJsonObject(body) ? withoutManagedFields(body) : body;
    return { status, body: kept, unknownFields, listedAt, remembered };
  }

  const { status, headers, body } = answer as FetchAnswer;
  const bytes = Buffer.from(body);
  return isUtf8(bytes)
    ? { status, headers, body: bytes.toString() }
    : { status, headers, base64: bytes.toString('base64') };
}

/** A fresh copy of what the world returned. */
export function revivedAnswer(type: Call['type'], answer: RecordedAnswer): unknown {
  const { status = 200, headers = [], body, base64, unknownFields } = cloneJson(answer);
  if (type === 'effect') return body;
  if (type === 'kube') return { status, body, unknownFields };

  const bytes = base64 === undefined ? Buffer.from(String(body)) : Buffer.from(base64, 'base64');
  return { status, headers, body: bytes };
}

/** One line, such as `patch Backup/status default/nightly`. It leaves out a URL's user and query. */
export function describeCall(call: RecordedCall): string {
  if (call.type === 'effect') {
    const about = call.name === COMPARE && isJsonObject(call.input) ? call.input : undefined;
    return about ? `compare ${about.kind} ${about.name}` : `effect ${call.name}`;
  }
  if (call.type === 'fetch')
    return `fetch ${call.method} ${call.url.replace(/(?<=\/\/)[^/]*@|\?.*/gs, '')}`;
  if (!call.subject) return `${call.verb} ${call.path}`;

  const { kind, subresource, namespace, name } = call.subject;
  const what = `${call.verb} ${subresource ? `${kind}/${subresource}` : kind}`;
  if (name !== undefined) return `${what} ${keyOf({ namespace, name })}`;
  return namespace ? `${what} in ${namespace}` : what;
}
