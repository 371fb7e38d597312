import type { Dispatcher } from 'undici';
import { isJsonObject } from '../../base/json.ts';
import { stringifyJson, tryParseJson } from '../../base/json-text.ts';
import { escapeForYaml } from '../../base/yaml-escapes.ts';
import type { KubeRequest, Meter } from '../connection.ts';
import { type Credential, identityHeaders } from './credential.ts';
import { hasNullInList, jsonPatchOf } from './json-patch.ts';
import { type Limit, signalOf } from './limit.ts';

export interface Answer<Body> {
  statusCode: number;
  headers: Record<string, string | string[] | undefined>;
  body: Body;
}

/** Sends a request once. */
export type Send<Body> = (
  dispatcher: Dispatcher,
  request: Dispatcher.RequestOptions,
  limit: Limit,
  meter?: Meter,
) => Promise<Answer<Body>>;

/** What every request under one credential shares. */
interface Target {
  origin: string;
  prefix: string;
  headers: Record<string, string | string[]>;
}

const targets = new WeakMap<Credential, Target>();

export function wireRequest(
  request: KubeRequest,
  credential: Credential,
): Dispatcher.RequestOptions {
  const { method, path, query, accept } = request;
  const { body, contentType } = contentOf(request);
  const target = targets.get(credential) ?? targetOf(credential);
  // The server refuses an apply's unknown fields anyway, and would parse it twice for repeated keys.
  const all = contentType?.includes('apply-patch')
    ? { fieldValidation: 'Ignore', ...query }
    : query;
  const search = all ? new URLSearchParams(all).toString() : '';
  const headers: Target['headers'] = { ...target.headers, accept: accept ?? 'application/json' };
  if (body !== undefined) headers['content-type'] = contentType ?? 'application/json';
  return {
    origin: target.origin,
    method,
    path: `${target.prefix}${path}${search && `?${search}`}`,
    headers,
    body: body === undefined ? undefined : textOf(body, contentType),
  };
}

/** Answers once the headers have come. */
export function sendForStream(caller: AbortSignal): Send<Dispatcher.ResponseData['body']> {
  return (dispatcher, request, limit) =>
    dispatcher.request({ ...request, signal: signalOf(limit, caller) });
}

/** Answers with the whole body. It builds no stream, which would cost more than a short answer. */
export const sendForText: Send<string> = (dispatcher, request, limit, meter) => {
  const { promise, resolve, reject } = Promise.withResolvers<Answer<string>>();
  const answer: Answer<string> = { statusCode: 0, headers: {}, body: '' };
  const chunks: Buffer[] = [];
  let sending: Dispatcher.DispatchController | undefined;
  const cancel = (): void => sending?.abort(new Error('the request was cancelled'));
  limit.cancel = cancel;

  dispatcher.dispatch(request, {
    onRequestStart(controller) {
      sending = controller;
      // It was still waiting for a socket, and must not be sent after its caller has given up.
      if (limit.ended) cancel();
    },
    onResponseStart(_, statusCode, headers) {
      answer.statusCode = statusCode;
      answer.headers = headers;
    },
    onResponseData(controller, chunk) {
      try {
        meter?.(chunk);
        chunks.push(chunk);
      } catch (error) {
        reject(error);
        controller.abort(new Error('the answer was refused'));
      }
    },
    onResponseEnd() {
      sending = undefined;
      answer.body = (chunks.length === 1 ? chunks[0] : Buffer.concat(chunks))?.toString() ?? '';
      // undici frees the socket a turn later. A request made before then would open another.
      queueMicrotask(() => setImmediate(resolve, answer));
    },
    onResponseError: (_, error) => reject(error),
  });
  return promise;
};

/** Parsed if it is JSON, else the text. */
export function bodyOf({ headers, body }: Answer<string>): unknown {
  if (!headers['content-type']?.includes('json')) return body;
  const parsed: unknown = tryParseJson(body);
  return parsed === undefined ? body : parsed;
}

function targetOf(credential: Credential): Target {
  const { origin, pathname } = new URL(credential.server);
  const headers = {
    ...identityHeaders(credential),
    'accept-encoding': 'identity',
    // The API server takes its default field manager from here.
    'user-agent': 'kubewake',
  };
  const target = { origin, prefix: pathname.replace(/\/+$/, ''), headers };
  targets.set(credential, target);
  return target;
}

function contentOf({
  body,
  contentType,
  patched,
}: KubeRequest): Pick<KubeRequest, 'body' | 'contentType'> {
  if (!patched || !isJsonObject(body) || !hasNullInList(body)) return { body, contentType };
  return { body: jsonPatchOf(body, patched), contentType: 'application/json-patch+json' };
}

function textOf(body: unknown, contentType = ''): string {
  const json = stringifyJson(body);
  return contentType.endsWith('+yaml') ? asYaml(json) : json;
}

/** JSON that the API server's YAML parser reads as its JSON parser would. */
function asYaml(json: string): string {
  const escaped = escapeForYaml(json);
  if (escaped.length <= 1_000 && !escaped.includes('\\u')) return escaped;
  return (
    escaped
      // It refuses half of a surrogate pair. An escaped backslash is matched to step over it.
      .replace(/(\\\\)|\\ud[89a-f]../g, (_, backslash?: string) => backslash ?? '\\ufffd')
      // It takes a string of over 1,024 characters for a key only after a question mark.
      .replace(/"[^"\\]*(?:\\.[^"\\]*)*":?/g, (text) =>
        text.length > 1_000 && text.endsWith(':') ? `? ${text}` : text,
      )
  );
}
