import * as z from 'zod';
import { chunks } from '../base/concurrency.ts';
import type { Watch } from '../config/plan.ts';
import { qualifiedName } from '../kube/paths.ts';
import {
  decodeCheckpoint,
  encodeCheckpoint,
  UnusableCheckpointError,
} from './checkpoint-format.ts';
import type { Checkpointer } from './checkpointer.ts';
import { type Index, refOfKey } from './index-entry.ts';

/** How far a watch has come. */
export interface Position {
  /** The uid of the watch's landmark Namespace, if it could be read. */
  clusterUid?: string;
  /** Absent while the index may be incomplete: then only a list can go on from here. */
  resourceVersion?: string;
  index: Index;
}

const ROWS_PER_RECORD = 250;
const REST_MS_PER_OBJECT = 1;
/** A successor may start a minute late, and a busy API server keeps its changes for little longer. */
const MAX_REST_MS = 30_000;

const headerSchema = z.object({
  scope: z.string(),
  clusterUid: z.string().optional(),
  resourceVersion: z.string().optional(),
  objects: z.int(),
});
const text = z.string();
const rowsSchema = z.array(z.tuple([text, text, text, text, text, text]));

export function checkpointName({ id }: Watch): string {
  return `watch/${id}`;
}

/** A save writes whole indexes. So that its share of the time stays small, large ones wait longer. */
export function restAfterSaving(
  watchers: readonly { position: Position }[],
  leastMs: number,
): number {
  const objects = watchers.reduce((sum, { position }) => sum + position.index.size, 0);
  return Math.max(leastMs, Math.min(objects * REST_MS_PER_OBJECT, MAX_REST_MS));
}

/** All that decides which objects an index holds, and what its hashes cover. */
function scopeOf({ id, namespace, metadataOnly }: Watch): string {
  return JSON.stringify([id, namespace, metadataOnly]);
}

export function encodePosition(watch: Watch, { index, ...header }: Position): Uint8Array {
  const records = chunks([...index], ROWS_PER_RECORD)
    .values()
    .map((entries) =>
      entries.map(([key, { uid, resourceVersion, labels, owners, hashes }]) => [
        key,
        uid,
        resourceVersion,
        labels,
        owners,
        hashes,
      ]),
    );
  return encodeCheckpoint({ ...header, scope: scopeOf(watch), objects: index.size }, records);
}

/** A namespace that has no checkpoint yet takes its share of the kind's, from before the split. */
export async function loadPosition(
  watch: Watch,
  checkpointer: Checkpointer,
  signal: AbortSignal,
): Promise<Position | 'absent' | 'unusable'> {
  const load = (from: Watch) =>
    checkpointer.load(checkpointName(from), (bytes) => decodePosition(from, bytes), signal);
  const own = await load(watch);
  const id = `${watch.cluster}/${qualifiedName(watch)}`;
  return own === 'absent' && watch.id === `${id}/${watch.namespace}` ? load({ ...watch, id }) : own;
}

/** Also from a checkpoint that spans the cluster, of which it keeps the watch's namespace. */
export function decodePosition(watch: Watch, bytes: Uint8Array): Position {
  return decodeCheckpoint(bytes, (header, records) => {
    const { scope, objects, ...position } = headerSchema.parse(header);
    const isWider = scope !== scopeOf(watch);
    if (isWider && scope !== scopeOf({ ...watch, namespace: undefined })) {
      throw new UnusableCheckpointError('is from before the watch was redefined');
    }

    const index: Index = new Map();
    for (const record of records) {
      for (const [key, uid, resourceVersion, labels, owners, hashes] of rowsSchema.parse(record)) {
        index.set(key, { uid, resourceVersion, labels, owners, hashes });
      }
    }
    if (index.size !== objects) throw new Error(`it holds ${index.size} of ${objects} objects`);
    for (const key of isWider ? index.keys() : []) {
      if (refOfKey(key).namespace !== watch.namespace) index.delete(key);
    }
    return { ...position, index };
  });
}
