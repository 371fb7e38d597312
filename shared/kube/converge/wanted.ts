import { encodeBase64 } from '../../base/base64.ts';
import { cloneJson, isJsonObject, type JsonObject, setField } from '../../base/json.ts';
import type { Draft } from '../object.ts';
import type { StoredObject } from '../read-object.ts';
import type { Resource } from '../resource.ts';
import { withStoredDigits } from '../write-back.ts';
import { valueAt, withValueAt } from './field-paths.ts';
import type { Path } from './field-set.ts';

class Initial {
  readonly value: unknown;

  constructor(value: unknown) {
    this.value = value;
  }

  toJSON(): unknown {
    return this.value;
  }
}

/**
 * In a draft, a value that is written only if the field has none: `replicas: initially(2)` leaves
 * the count to an autoscaler, from wherever it stands. Put the result in the draft, and do no sums
 * with it.
 */
export function initially<Value>(value: Value): Value {
  return new Initial(value) as Value;
}

/** A draft in the form that is applied. */
export interface Wanted {
  /** Without name and namespace, and without the fields of `kept`. */
  fields: JsonObject;
  /** Fields that stay as they are stored. */
  kept: Path[];
}

export function wantedOf(
  resource: Resource,
  draft: Draft,
  stored: StoredObject | undefined,
  keep: readonly string[] = [],
): Wanted {
  const { apiVersion: _version, kind: _kind, metadata, ...body } = draft;
  const { labels, annotations, ownerReferences } = metadata;
  // The server refuses a new finalizer on an object that is being deleted.
  const finalizers = metadata.finalizers?.filter(
    (name) => !stored?.metadata.deletionTimestamp || stored.metadata.finalizers?.includes(name),
  );

  const initial: Path[] = [];
  const plain = plainObject(
    { ...body, metadata: { labels, annotations, finalizers, ownerReferences } },
    [],
    { isBuiltIn: !resource.definition, initial },
  );
  const isSecret = resource.group === '' && resource.kind === 'Secret';
  const fields = withoutEmptyMetadata(
    isSecret ? withEncodedData(plain) : withStoredDigits(resource, stored, plain),
  );
  if (!stored) return { fields, kept: [] };

  const asStored = (path: Path): Path =>
    isSecret && path[0] === 'stringData' ? ['data', ...path.slice(1)] : path;
  const kept = [
    ...keep.map((path) => asStored(path.split('.'))),
    ...initial.map(asStored).filter((path) => valueAt(stored, path) !== undefined),
  ];
  return { fields: withoutPaths(fields, kept), kept };
}

export function withoutPaths(object: JsonObject, paths: readonly Path[]): JsonObject {
  return paths.reduce((result, path) => withValueAt(result, path, undefined), object);
}

interface Walk {
  isBuiltIn: boolean;
  /** Collects the places of `initially`. */
  initial: Path[];
}

/** The path is undefined inside a list. */
function plainValue(value: unknown, path: Path | undefined, walk: Walk): unknown {
  if (value instanceof Initial) {
    if (!path) throw new TypeError('initially() cannot stand inside a list; wrap the whole list');
    walk.initial.push(path);
    return plainValue(value.value, path, walk);
  }
  if (Array.isArray(value)) return value.map((item) => plainValue(item, undefined, walk));
  return isJsonObject(value) ? plainObject(value, path, walk) : cloneJson(value);
}

function plainObject(object: JsonObject, path: Path | undefined, walk: Walk): JsonObject {
  const plain: JsonObject = {};
  for (const key of Object.keys(object)) {
    const given = object[key];
    const value =
      typeof given === 'object' ? plainValue(given, path && [...path, key], walk) : given;
    // To a built-in kind null means absent, but the field would still count as ours.
    if (value !== undefined && !(value === null && walk.isBuiltIn)) setField(plain, key, value);
  }

  // The server copies a pod's account to this old field, and back again once the draft drops it.
  const isPodSpec = walk.isBuiltIn && plain.containers && plain.serviceAccountName;
  return isPodSpec ? { ...plain, serviceAccount: plain.serviceAccountName } : plain;
}

/** `stringData` is never stored, so a key that is dropped from it would stay in `data`. */
function withEncodedData({ stringData, ...secret }: JsonObject): JsonObject {
  return Object.entries(isJsonObject(stringData) ? stringData : {}).reduce(
    (result, [key, text]) => withValueAt(result, ['data', key], encodeBase64(String(text))),
    secret,
  );
}

/** Applying an empty list or map of metadata to a custom resource makes a new version every time. */
function withoutEmptyMetadata({ metadata, ...body }: JsonObject): JsonObject {
  const given = Object.entries(metadata ?? {}).filter(
    ([, value]) => Object.keys(value ?? {}).length > 0,
  );
  return given.length > 0 ? { ...body, metadata: Object.fromEntries(given) } : body;
}
