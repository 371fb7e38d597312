export type JsonObject = Record<string, unknown>;

/** A value after a trip through JSON. What would not survive it, such as a Map, is `never`. */
export type Jsonified<Value> = Value extends { toJSON(): infer Json }
  ? Json
  : Value extends
        | ReadonlyMap<unknown, unknown>
        | ReadonlySet<unknown>
        | ArrayBufferView
        | bigint
        | ((...args: never) => unknown)
    ? never
    : Value extends object
      ? { [Key in keyof Value]: Jsonified<Value[Key]> }
      : Value;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Equality as JSON sees it: key order is ignored, and an undefined field is an absent one. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => jsonEqual(item, b[index]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  return (
    Object.keys(a).every((key) => jsonEqual(a[key], fieldOf(b, key))) &&
    Object.keys(b).every((key) => b[key] === undefined || Object.hasOwn(a, key))
  );
}

/** A deep copy of parsed JSON, at a fraction of the cost of `structuredClone`. */
export function cloneJson<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(cloneJson) as Value;
  if (!isJsonObject(value)) return value;
  // Spread first: it makes even a key such as "__proto__" an own field, which is then safe to set.
  const copy: JsonObject = { ...value };
  for (const key of Object.keys(copy)) {
    if (typeof copy[key] === 'object') copy[key] = cloneJson(copy[key]);
  }
  return copy as Value;
}

/** An own field, so that a key such as "constructor" never reads the prototype. */
export function fieldOf(object: JsonObject, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a path as Kubernetes does: `spec.rules[0].name`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`))
    .join('')
    .replace(/^\./, '');
}
