import { parseJson, stringifyJson } from './json-text.ts';

export type JsonObject = Record<string, unknown>;

/** A value after a trip through JSON. What would not survive it, such as a Map, is `never`. */
export type Jsonified<Value> = Value extends bigint
  ? number | bigint
  : Value extends { toJSON(): infer Json }
    ? Json
    : Value extends
          | ReadonlyMap<unknown, unknown>
          | ReadonlySet<unknown>
          | ArrayBufferView
          | ((...args: never) => unknown)
      ? never
      : Value extends object
        ? { [Key in keyof Value]: Jsonified<Value[Key]> }
        : Value;

/** Whether JSON writes this value as its fields. A list or a Date is not such a value. */
export function isJsonObject(value: unknown): value is JsonObject {
  return isObject(value) && !Array.isArray(value) && !hasJsonForm(value);
}

/**
 * Equality of what the API server would store: key order is ignored, an undefined field is an
 * absent one, a Date is its text, and a number is its digits.
 */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => jsonEqual(item, b[index]));
  }
  if (isJsonObject(a) && isJsonObject(b)) {
    return (
      Object.keys(a).every((key) => jsonEqual(a[key], fieldOf(b, key))) &&
      Object.keys(b).every((key) => b[key] === undefined || Object.hasOwn(a, key))
    );
  }
  // Half of a surrogate pair has no UTF-8, and is stored as U+FFFD.
  if (typeof a === 'string' && typeof b === 'string') return a.toWellFormed() === b.toWellFormed();
  if (hasJsonForm(a) || hasJsonForm(b)) return jsonEqual(cloneJson(a), cloneJson(b));
  return (typeof a === 'bigint' || typeof b === 'bigint') && stringifyJson(a) === stringifyJson(b);
}

/** A deep copy of JSON, at a fraction of the cost of `structuredClone`. A Date becomes its text. */
export function cloneJson<Value>(value: Value): Value {
  if (!isObject(value)) return value;
  if (Array.isArray(value)) return value.map(cloneJson) as Value;
  if (hasJsonForm(value)) return parseJson(stringifyJson([value]))[0];
  // Spread first: it makes even a key such as "__proto__" an own field, which is then safe to set.
  const copy = { ...value } as JsonObject;
  for (const key of Object.keys(copy)) {
    if (typeof copy[key] === 'object') copy[key] = cloneJson(copy[key]);
  }
  return copy as Value;
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** Whether this is an object that says itself how JSON writes it. */
function hasJsonForm(value: unknown): boolean {
  if (!isObject(value) || Object.getPrototypeOf(value) === Object.prototype) return false;
  return ('toJSON' in value && typeof value.toJSON === 'function') || JSON.isRawJSON(value);
}

/** An own field, so that a key such as "constructor" never reads the prototype. */
export function fieldOf(object: JsonObject, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Sets an own field, even under the key "__proto__". */
export function setField(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else
    Object.defineProperty(object, key, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
}

/** Writes a path as Kubernetes does: `spec.rules[0].name`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`))
    .join('')
    .replace(/^\./, '');
}

/** Maps the items or fields of a value, and copies it only if one of them changes. */
export function mapChildren(
  value: unknown,
  map: (child: unknown, key?: string) => unknown,
): unknown {
  if (Array.isArray(value)) {
    let items: unknown[] | undefined;
    for (let index = 0; index < value.length; index++) {
      const item = map(value[index]);
      if (item === value[index]) continue;
      items ??= [...value];
      items[index] = item;
    }
    return items ?? value;
  }
  if (!isJsonObject(value)) return value;

  let copy: JsonObject | undefined;
  for (const key of Object.keys(value)) {
    const child = map(value[key], key);
    if (child === value[key]) continue;
    copy ??= { ...value };
    copy[key] = child;
  }
  return copy ?? value;
}
