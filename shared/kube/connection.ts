import type { JsonObject } from '../base/json.ts';
import type { KubeObject } from './object.ts';

export interface KubeRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Already escaped, and without a query. */
  path: string;
  query?: Record<string, string>;
  /** Sent as JSON. */
  body?: unknown;
  /** Default: `application/json`. */
  contentType?: string;
  /** @internal The object that a merge patch is for, as last read. With it, nulls in lists survive. */
  patched?: KubeObject & JsonObject;
  /** Default: `application/json`. */
  accept?: string;
  /** Leave a successful answer unparsed. */
  asText?: boolean;
  /** For the whole request. Default: 30 s. */
  timeoutMs?: number;
  /** @internal For a server that is not trusted to stop sending. */
  meter?: Meter;
}

/** @internal Is shown each chunk of an answer, and ends the request by throwing. */
export type Meter = (chunk: Uint8Array) => void;

export interface KubeResponse {
  status: number;
  /** Parsed if it is JSON, else the text. */
  body: unknown;
  /** Fields of an accepted write that the server did not know, and left out. */
  unknownFields?: string[];
  /** Set if it is taken from a list, which began at this time. */
  listedAt?: number;
  /** Set if it is what a watch or the last run's write gave. */
  remembered?: true;
}

export interface KubeStream {
  status: number;
  /** Read at the consumer's pace. Ending the loop early closes the request. */
  body: AsyncIterable<Uint8Array>;
}

/** Where an API server is and how it is trusted. It holds no credential. */
export interface Endpoint {
  server: string;
  /** PEM. Absent for the system's roots. */
  ca?: string;
  skipTlsVerify: boolean;
}

/**
 * Pooled, authenticated HTTP to one API server. Every status is an answer; a request that gets none
 * rejects with a `ConnectionError`, or with the signal's reason. A 429 is waited out and repeated, a
 * 401 refreshes the credential once, and a pooled socket that died is replaced.
 */
export interface KubeConnection {
  /** The API server's URL, for messages. */
  readonly server: string;
  endpoint(): Promise<Endpoint>;
  request(request: KubeRequest, signal?: AbortSignal): Promise<KubeResponse>;
  /** For watches: `timeoutMs` covers the headers only. */
  stream(request: KubeRequest, signal: AbortSignal): Promise<KubeStream>;
  close(): Promise<void>;
}

/** Finds the connection to a cluster by the name that kubewake.yaml gives it, or to a fleet's member. */
export type Connections = (cluster: string, member?: string) => KubeConnection;

export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
export const METADATA_OBJECT = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
