import { messageOf } from './errors.ts';
import { type LeafTest, leafTestOf, OPERATORS, type PatternValue } from './event-pattern-values.ts';
import { isJsonObject, type JsonObject } from './json.ts';

/** An EventBridge event pattern. */
export interface ExternalPattern {
  readonly [field: string]: readonly PatternValue[] | ExternalPattern | readonly ExternalPattern[];
}

/** What one field must be. Its path has dots, since EventBridge takes `a.b` and `a: { b }` as one. */
interface Condition {
  path: string;
  tests: LeafTest[];
  mayBeAbsent: boolean;
}

/** EventBridge's limit. */
const MAX_ALTERNATIVES = 1_000;

/** The test of an event against a pattern. Throws if EventBridge would refuse its form. */
export function compilePattern(pattern: unknown): (event: unknown) => boolean {
  const alternatives = alternativesOf(pattern, '', false);
  for (const conditions of alternatives) {
    const twice = conditions.find((each, index) =>
      conditions.slice(0, index).some(({ path }) => path === each.path),
    );
    // EventBridge would go by the later one alone.
    if (twice) throw new Error(`${twice.path.slice(1)}: it is named twice; list its values once`);
  }
  return (event) => alternatives.some((conditions) => meets(event, conditions));
}

/** With each `$or` multiplied out. A path begins with a dot. */
function alternativesOf(node: unknown, path: string, isInOr: boolean): Condition[][] {
  const refusal = (at: string, problem: string): Error =>
    new Error(at === '' ? problem : `${at.slice(1)}: ${problem}`);
  const fields = isJsonObject(node) ? Object.entries(node) : [];
  if (fields.length === 0) {
    throw refusal(path, 'write an object with a field, such as { source: ["aws.s3"] }');
  }

  const choicesOf = (key: string, value: unknown): Condition[][] => {
    const at = `${path}.${key}`;
    if (key === '$or') {
      if (!Array.isArray(value) || value.length < 2) throw refusal(at, 'list two patterns or more');
      return value.flatMap((each) => alternativesOf(each, path, true));
    }
    if (isInOr && OPERATORS.includes(key)) throw refusal(at, 'no field in an $or may be named so');
    if (isJsonObject(value)) return alternativesOf(value, at, isInOr);
    if (!Array.isArray(value) || value.length === 0) {
      throw refusal(at, 'write a list of the values that match, such as ["a"]');
    }
    try {
      const all = value.map(leafTestOf);
      const tests = all.filter((test) => test !== 'absent');
      return [[{ path: at, tests, mayBeAbsent: all.includes('absent') }]];
    } catch (error) {
      throw refusal(at, messageOf(error));
    }
  };

  let alternatives: Condition[][] = [[]];
  for (const [key, value] of fields) {
    const choices = choicesOf(key, value);
    if (alternatives.length * choices.length > MAX_ALTERNATIVES) {
      throw new Error(`its $or lists combine in more than ${MAX_ALTERNATIVES} ways; split it`);
    }
    alternatives = alternatives.flatMap((known) => choices.map((more) => [...known, ...more]));
  }
  return alternatives;
}

/** Each path is what is left of it below this value. */
function meets(value: unknown, conditions: readonly Condition[]): boolean {
  if (Array.isArray(value)) {
    if (conditions.every((each) => each.mayBeAbsent && !exists(value, each.path))) return true;
    // Fields under one list must all be found in the same item, and one of them must be there.
    return value.some(
      (item) => meets(item, conditions) && conditions.some(({ path }) => exists(item, path)),
    );
  }
  if (!isJsonObject(value)) {
    return conditions.every(({ path, tests, mayBeAbsent }) =>
      path === '' ? tests.some((test) => test(value)) : mayBeAbsent,
    );
  }

  // Only a list ties conditions together, and most paths pass through none.
  const tied: Condition[] = [];
  for (const condition of conditions) {
    const isMet = meetsAlone(value, condition, conditions);
    if (isMet === false) return false;
    if (isMet === undefined) tied.push(condition);
  }
  if (tied.length === 0) return true;

  const byKey = Map.groupBy(tied, ({ path }) => stepTowards(value, path)?.key);
  return [...byKey].every(([key, group]) => {
    if (key === undefined) return group.every(({ mayBeAbsent }) => mayBeAbsent);
    const below = group.map((each) => ({ ...each, path: each.path.slice(key.length + 1) }));
    return meets(value[key], below);
  });
}

/** Undefined if its path meets a list that another of the conditions may go through. */
function meetsAlone(
  object: JsonObject,
  { path, tests, mayBeAbsent }: Condition,
  all: readonly Condition[],
): boolean | undefined {
  let value: unknown = object;
  let rest = path;
  while (isJsonObject(value)) {
    const step = stepTowards(value, rest);
    if (!step) return mayBeAbsent;
    value = value[step.key];
    rest = step.rest;
  }
  if (Array.isArray(value)) {
    const isTied =
      rest !== '' || all.some((each) => each.path !== path && each.path.startsWith(path));
    return isTied ? undefined : meets(value, [{ path: '', tests, mayBeAbsent }]);
  }
  return rest === '' ? tests.some((test) => test(value)) : mayBeAbsent;
}

/** Whether a leaf lies at the path. An object or an empty list is none. */
function exists(value: unknown, path: string): boolean {
  if (Array.isArray(value)) return value.some((item) => exists(item, path));
  if (!isJsonObject(value)) return path === '';
  const step = stepTowards(value, path);
  return step !== undefined && exists(value[step.key], step.rest);
}

interface Step {
  key: string;
  rest: string;
}

/** The ways in which each path of a pattern can begin, longest first. */
const firstSteps = new Map<string, Step[]>();

/** The longest own key that the path begins with: a label may be `app` or `app.kubernetes.io/name`. */
function stepTowards(object: JsonObject, path: string): Step | undefined {
  let steps = firstSteps.get(path);
  if (!steps) {
    steps = [];
    for (let end = path.length; end > 0; end = path.lastIndexOf('.', end - 1)) {
      steps.push({ key: path.slice(1, end), rest: path.slice(end) });
    }
    firstSteps.set(path, steps);
  }
  for (const step of steps) if (Object.hasOwn(object, step.key)) return step;
  return undefined;
}
