import type { ObjectRef } from '../../events/index.ts';
import { isJsonObject } from '../base/json.ts';
import type { KubeRequest, KubeResponse } from './connection.ts';
import { apiErrorOf, isMissingRoute, KindNotServedError, NotFoundError } from './errors.ts';
import { apiVersionOf, collectionPath, objectPath, qualifiedName } from './paths.ts';
import type { StoredObject } from './read-object.ts';
import type { Resource } from './resource.ts';
import { refuseUnknownFields } from './unknown-fields.ts';

export type ApiVerb = 'get' | 'list' | 'create' | 'update' | 'patch' | 'apply' | 'delete';

/** What a request is about, so that no reader has to parse its path. */
export interface Subject {
  group: string;
  kind: string;
  namespace?: string;
  /** Absent for a list. */
  name?: string;
  subresource?: string;
  /** @internal */
  secretPaths: readonly string[];
}

export interface ApiCall {
  verb: ApiVerb;
  /** Absent for a plain path, such as `/version`. */
  subject?: Subject;
  request: KubeRequest;
  /** @internal The version that an apply is sent over. An answer with the same one is no change. */
  over?: string;
  /** @internal In a mass wake, a list may answer this get. */
  listable?: Listable;
}

/** @internal What such a list is to hold. */
export interface Listable {
  labelSelector?: string;
  /** It is worth a second list to learn that the object does not exist. */
  isOftenAbsent?: boolean;
  /** The answer is compared with a draft before any code of the reconciler's sees it. */
  isOnlyCompared?: boolean;
}

export type Transport = (call: ApiCall) => Promise<KubeResponse>;

export interface ResourceRequest
  extends Pick<KubeRequest, 'query' | 'accept' | 'patched'>,
    Pick<ApiCall, 'listable'> {
  verb: ApiVerb;
  resource: Resource;
  /** A list has no name. */
  ref: Partial<ObjectRef>;
  subresource?: string;
  body?: object;
  /** Sends the body as a forced server-side apply, whichever verb names what that does. */
  apply?: { manager: string; over?: string };
}

const WIRE: Record<ApiVerb, Pick<KubeRequest, 'method' | 'contentType'>> = {
  get: { method: 'GET' },
  list: { method: 'GET' },
  create: { method: 'POST' },
  update: { method: 'PUT' },
  patch: { method: 'PATCH', contentType: 'application/merge-patch+json' },
  apply: { method: 'PATCH', contentType: 'application/apply-patch+yaml' },
  delete: { method: 'DELETE' },
};

const PAGE_SIZE = '500';

/** Untyped requests about resources: paths, version fallback, paging and errors. */
export class Api {
  readonly #transport: Transport;
  /** The field manager of all writes but applies. */
  readonly fieldManager: string;

  constructor(transport: Transport, fieldManager: string) {
    this.#transport = transport;
    this.fieldManager = fieldManager;
  }

  /** The answer's body. */
  async send(request: ResourceRequest): Promise<unknown> {
    return bodyOf(await this.#ask(request), request);
  }

  /** For the requests that answer with the object. */
  async object(request: ResourceRequest): Promise<StoredObject> {
    return objectOf(await this.#ask(request), request);
  }

  /** Undefined if the object, or its kind, is not there. */
  async find(resource: Resource, ref: ObjectRef): Promise<StoredObject | undefined> {
    const request = { verb: 'get', resource, ref } as const;
    const response = await this.#ask(request);
    return response.status === 404 ? undefined : objectOf(response, request);
  }

  /** A kind that is not served is a failure here: an API server that has just started may say so. */
  async findServed(
    resource: Resource,
    ref: ObjectRef,
    listable?: Listable,
  ): Promise<StoredObject | undefined> {
    const request = { verb: 'get', resource, ref, listable } as const;
    const response = await this.#ask(request);
    const isAbsent = response.status === 404 && !isMissingRoute(response);
    return isAbsent ? undefined : objectOf(response, request);
  }

  async list(request: Omit<ResourceRequest, 'verb'>): Promise<StoredObject[]> {
    return (await Array.fromAsync(this.pages(request))).flat();
  }

  async *pages(request: Omit<ResourceRequest, 'verb'>): AsyncIterable<StoredObject[]> {
    let token: string | undefined;
    do {
      const query = { ...request.query, limit: PAGE_SIZE, ...(token && { continue: token }) };
      const page = await this.object({ ...request, verb: 'list', query });
      const items: StoredObject[] = Array.isArray(page.items) ? page.items : [];
      // Items of built-in kinds come without these two.
      const type = { apiVersion: page.apiVersion, kind: request.resource.kind };
      yield items.map((item) => ({ ...item, ...type }));
      token = (page.metadata as { continue?: string }).continue;
    } while (token);
  }

  async getPath(request: Omit<KubeRequest, 'method'>): Promise<unknown> {
    const response = await this.#transport({ verb: 'get', request: { ...request, method: 'GET' } });
    if (response.status < 300) return response.body;
    throw apiErrorOf(response);
  }

  /** The answer from the first version of the resource that the cluster serves. */
  #ask(request: ResourceRequest, tried = 0): Promise<KubeResponse> {
    const { version, fallbackVersions } = request.resource;
    const answer = this.#transport(this.#callOf(request, fallbackVersions[tried - 1] ?? version));
    if (tried === fallbackVersions.length) return answer;
    return answer.then((each) => (isMissingRoute(each) ? this.#ask(request, tried + 1) : each));
  }

  #callOf(request: ResourceRequest, version: string): ApiCall {
    const { verb, resource, ref, subresource, accept, patched, apply, listable } = request;
    const { group, kind, secretPaths } = resource;
    const served = version === resource.version ? resource : { ...resource, version };
    const namespace = resource.namespaced ? ref.namespace : undefined;

    // The object's path is built even for a create, as that checks its name and namespace.
    const own =
      verb === 'list' ? undefined : objectPath(served, { namespace, name: ref.name ?? '' });
    const toCollection = own === undefined || (verb === 'create' && !subresource && !apply);
    const path = toCollection ? collectionPath(served, namespace) : own;

    const isWhole = !subresource && (verb === 'create' || verb === 'update' || verb === 'apply');
    const body = isWhole
      ? { ...request.body, apiVersion: apiVersionOf(served), kind }
      : request.body;
    const isManaged = body !== undefined && verb !== 'delete';
    // Unforced, an apply would conflict for ever after one `kubectl edit`.
    const writer: Record<string, string> = apply
      ? { fieldManager: apply.manager, force: 'true' }
      : { fieldManager: this.fieldManager };
    const query = isManaged ? { ...writer, ...request.query } : request.query;
    const { method, contentType } = WIRE[apply ? 'apply' : verb];

    return {
      verb,
      subject: { group, kind, namespace, name: ref.name, subresource, secretPaths },
      request: {
        method,
        contentType,
        path: subresource ? `${path}/${subresource}` : path,
        query,
        body,
        accept,
        patched,
        timeoutMs: undefined,
      },
      over: apply?.over,
      listable,
    };
  }
}

function bodyOf(response: KubeResponse, { resource }: ResourceRequest): unknown {
  refuseUnknownFields(response, resource);
  if (response.status < 300) return response.body;
  throw apiErrorOf(response, qualifiedName(resource));
}

function objectOf(response: KubeResponse, request: ResourceRequest): StoredObject {
  const body = bodyOf(response, request);
  if (!isJsonObject(body) || !isJsonObject(body.metadata)) {
    throw new Error(`the answer to ${request.verb} ${request.resource.kind} is not an object`);
  }
  return body as StoredObject;
}

export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof NotFoundError) return undefined;
  throw error;
}

/** A kind that is not served is a failure: an API server that has just started may say so. */
export function ignoreMissingObject(error: unknown): undefined {
  if (error instanceof KindNotServedError) throw error;
  return ignoreNotFound(error);
}

/** Only an apply is forced. */
export function isApply({ query }: Pick<KubeRequest, 'query'>): boolean {
  return query?.force === 'true';
}
