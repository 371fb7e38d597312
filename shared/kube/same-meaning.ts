import { parse } from 'yaml';
import { decodeBase64 } from '../base/base64.ts';
import { fieldOf, isJsonObject, type JsonObject } from '../base/json.ts';
import type { EnsureOptions } from './kube.ts';
import { parseQuantity } from './quantity.ts';

type Formats = NonNullable<EnsureOptions['compareAs']>;

/** Fields where `{}` says something: an empty `podSelector` selects every pod. */
const PRESENCE_COUNTS = /(?<!^node)Selector$|^emptyDir$/;

/** Go programs drop empty lists and maps and add nulls as they pass an object on. */
export function sameMeaning(a: unknown, b: unknown): boolean {
  if (a === b || (isEmpty(a) && isEmpty(b))) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameMeaning(item, b[index]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  return Object.keys({ ...a, ...b }).every((key) => {
    const [left, right] = [fieldOf(a, key), fieldOf(b, key)];
    return isPresent(key, left) === isPresent(key, right) && sameMeaning(left, right);
  });
}

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (!isJsonObject(value)) return (value ?? null) === null;
  return Object.entries(value).every(([key, field]) => !isPresent(key, field) && isEmpty(field));
}

function isPresent(key: string, value: unknown): boolean {
  return isJsonObject(value) && PRESENCE_COUNTS.test(key);
}

/** `wanted`, with the stored text wherever that is only another way to write the same. */
export function keepingSpelling(
  stored: JsonObject,
  wanted: JsonObject,
  formats: Formats,
): JsonObject {
  const formatAt = (path: string) =>
    Object.entries(formats).find(([root]) => `${path}.`.startsWith(`${root}.`))?.[1];

  const isRespelt = (before: unknown, after: unknown, path: string): boolean => {
    const format = formatAt(path);
    if (!format) return false;
    const isEncoded = stored.kind === 'Secret' && path.startsWith('data.');
    const [a, b] = [before, after].map((value) => meaningOf(value, format, isEncoded));
    return a !== undefined && b !== undefined && sameMeaning(a, b);
  };

  const visitFields = (before: JsonObject, after: JsonObject, prefix: string): JsonObject =>
    Object.fromEntries(
      Object.entries(after).map(([key, value]) => [
        key,
        visit(fieldOf(before, key), value, prefix + key),
      ]),
    );

  const visit = (before: unknown, after: unknown, path: string): unknown => {
    if (before === after) return after;
    if (isJsonObject(before) && isJsonObject(after)) return visitFields(before, after, `${path}.`);
    if (Array.isArray(before) && Array.isArray(after)) {
      return after.map((item, index) => visit(before[index], item, path));
    }
    return isRespelt(before, after, path) ? before : after;
  };

  return Object.keys(formats).length > 0 ? visitFields(stored, wanted, '') : wanted;
}

/** Undefined if the value is not in that format. */
function meaningOf(value: unknown, format: Formats[string], isEncoded: boolean): unknown {
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  const text = isEncoded ? decodeBase64(String(value)) : String(value);
  if (format === 'quantity') return parseQuantity(text);
  try {
    // The parser's warnings and errors quote the text, which may be a secret.
    return parse(text, { logLevel: 'error' });
  } catch {
    return undefined;
  }
}
