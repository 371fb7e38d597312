import { fieldOf, isJsonObject, type JsonObject } from '../base/json.ts';
import { AlreadyExistsError } from './errors.ts';
import type { EnsureOptions } from './kube.ts';
import { applyMergePatch } from './merge-patch.ts';
import { type Draft, type DraftMetadata, groupOf, keyOf, type OwnerReference } from './object.ts';
import type { StoredObject } from './read-object.ts';
import { keepingSpelling, sameMeaning } from './same-meaning.ts';

export type EnsureAction = 'nothing' | 'update' | 'recreate';

/** What the stored object should become, and what it takes to get there. */
export function planEnsure(
  stored: StoredObject,
  draft: Draft,
  options: EnsureOptions,
): { action: EnsureAction; wanted: StoredObject } {
  const {
    adopt = false,
    prune = 'all',
    keep = [],
    ownedKeys = [],
    immutable = [],
    compareAs = {},
  } = options;
  refuseIfForeign(stored, draft, adopt);
  const {
    apiVersion: _version,
    kind: _kind,
    metadata: _metadata,
    status: _status,
    ...body
  } = withEncodedData(stored, { ...draft });

  let wanted: JsonObject = { ...stored };
  for (const [field, value] of Object.entries(body)) {
    wanted[field] = prune === 'all' ? value : overlay(stored[field], value);
  }
  for (const path of keep) wanted = withValueAt(wanted, path.split('.'), valueAt(stored, path));
  wanted = keepingSpelling(stored, wanted, compareAs);
  const result: StoredObject = {
    ...wanted,
    apiVersion: stored.apiVersion,
    kind: stored.kind,
    metadata: { ...stored.metadata, ...mergedMetadata(stored.metadata, draft.metadata, ownedKeys) },
  };

  if (immutable.some((path) => !sameMeaning(valueAt(stored, path), valueAt(result, path)))) {
    return { action: 'recreate', wanted: result };
  }
  return { action: sameMeaning(stored, result) ? 'nothing' : 'update', wanted: result };
}

/** Taking a namesake over would replace its content, and have it deleted with its new owner. */
function refuseIfForeign(stored: StoredObject, draft: Draft, adopt: boolean): void {
  const [ours, theirs] = [draft, stored].map(({ metadata }) =>
    metadata.ownerReferences?.find(({ controller }) => controller),
  );
  if (!ours || (theirs ? identityOf(theirs) === identityOf(ours) : adopt)) return;

  const why = theirs
    ? `belongs to ${theirs.kind} ${theirs.name}`
    : `does not belong to ${ours.kind} ${ours.name}; delete it, or ensure it with \`adopt: true\``;
  const message = `${stored.kind} ${keyOf(stored.metadata)} already exists and ${why}`;
  throw new AlreadyExistsError(409, 'AlreadyExists', message);
}

/** Without the uid, so that an owner which was recreated takes its namesake's place. */
function identityOf({ apiVersion, kind, name }: OwnerReference): string {
  return `${groupOf(apiVersion)}/${kind}/${name}`;
}

/** The server stores a Secret's `stringData` as `data`, so only that form can be compared. */
function withEncodedData(stored: StoredObject, draft: JsonObject): JsonObject {
  const { stringData, ...rest } = draft;
  if (stored.kind !== 'Secret' || !isJsonObject(stringData)) return draft;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  return { ...rest, data: applyMergePatch(rest.data, Object.fromEntries(encoded)) };
}

function mergedMetadata(
  stored: DraftMetadata,
  draft: DraftMetadata,
  ownedKeys: readonly string[],
): Partial<DraftMetadata> {
  const foreign = (map: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(map).filter(([key]) => !ownedKeys.includes(key)));
  const owners = [...(stored.ownerReferences ?? []), ...(draft.ownerReferences ?? [])];
  // The server refuses a new finalizer on an object that is being deleted.
  const finalizers = 'deletionTimestamp' in stored ? [] : (draft.finalizers ?? []);

  return {
    labels: { ...foreign(stored.labels), ...draft.labels },
    annotations: { ...foreign(stored.annotations), ...draft.annotations },
    finalizers: [...new Set([...(stored.finalizers ?? []), ...finalizers])],
    ownerReferences: [...new Map(owners.map((owner) => [identityOf(owner), owner])).values()],
  };
}

/** `wanted` laid over `stored`. Lists of one length merge item by item, which keeps defaults. */
function overlay(stored: unknown, wanted: unknown): unknown {
  if (wanted === undefined) return stored;
  if (Array.isArray(stored) && Array.isArray(wanted) && stored.length === wanted.length) {
    const sameItems = wanted.every((item, index) => item?.name === stored[index]?.name);
    return sameItems ? wanted.map((item, index) => overlay(stored[index], item)) : wanted;
  }
  if (!isJsonObject(stored) || !isJsonObject(wanted)) return wanted;
  const fields = Object.entries(wanted).map(([key, value]) => [
    key,
    overlay(fieldOf(stored, key), value),
  ]);
  return { ...stored, ...Object.fromEntries(fields) };
}

function valueAt(object: JsonObject, path: string): unknown {
  return path
    .split('.')
    .reduce<unknown>(
      (value, key) => (isJsonObject(value) ? fieldOf(value, key) : undefined),
      object,
    );
}

function withValueAt(
  object: JsonObject,
  [key = '', ...rest]: string[],
  value: unknown,
): JsonObject {
  if (rest.length === 0) return { ...object, [key]: value };
  const child = fieldOf(object, key);
  if (!isJsonObject(child) && value === undefined) return object;
  return { ...object, [key]: withValueAt(isJsonObject(child) ? child : {}, rest, value) };
}
