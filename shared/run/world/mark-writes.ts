import { cloneJson, isJsonObject, type JsonObject, jsonEqual } from '../../base/json.ts';
import { isApply } from '../../kube/api.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import { valueAt, withValueAt } from '../../kube/converge/field-paths.ts';
import { textsAt } from '../../kube/redaction/marked-places.ts';
import { REDACTED } from '../../kube/redaction/redact-object.ts';
import {
  annotationOf,
  isMarkable,
  type Mark,
  marksOn,
  needsPatchToMark,
} from '../../kube/redaction/secret-marks.ts';
import { mapSecretPlaces, mapStrings, mapTexts } from '../../kube/redaction/secret-places.ts';
import { mapShapes } from '../../kube/redaction/secret-shapes.ts';
import type { SecretValues } from '../../kube/redaction/secret-values.ts';
import { identityOf, isAboutObject } from './known-objects.ts';
import { itemsOf, placesIn } from './learn-secrets.ts';
import { type KubeCall, versionIn, type World } from './world.ts';

type Places = ReturnType<typeof placesIn>;

/** Their controllers copy these templates, annotations and all, into the objects that they make. */
const TEMPLATE_GROUPS = new Set(['apps', 'batch']);
const TEMPLATES = [
  ['spec', 'template'],
  ['spec', 'jobTemplate'],
  ['spec', 'jobTemplate', 'spec', 'template'],
];

/**
 * A world that marks each ordinary place into which a write puts a secret, so that the bridge and
 * later runs mask it. It lies below the recorder: a replay, which has no secrets, needs no marks.
 * Without `secrets`, as in a dry run, it only keeps the marks that there are.
 */
export function markingWrites(world: World, secrets: SecretValues | undefined): World {
  /** Only those whose earlier state bears on their marks. */
  const known = new Map<string, JsonObject>();

  const remember = (call: KubeCall, { status, body }: KubeResponse): void => {
    const { cluster, subject } = call;
    if (status === 404 && known.size > 0) known.delete(identityOf(call));
    if (!subject || status >= 300 || !isJsonObject(body) || call.request.query?.dryRun) return;
    for (const object of itemsOf(body, subject) ?? (isAboutObject(call) ? [body] : [])) {
      const matters = marksOn(object).length > 0 || TEMPLATE_GROUPS.has(subject.group);
      if (!matters && known.size === 0) continue;
      const { namespace, name } = (object.metadata ?? {}) as { namespace?: string; name?: string };
      const identity = identityOf({ cluster, subject: { ...subject, namespace, name } });
      if (matters && call.verb !== 'delete') known.set(identity, cloneJson(object));
      else known.delete(identity);
    }
  };

  const send = (call: KubeCall): Promise<KubeResponse> => {
    const { verb, subject, request } = call;
    const { body } = request;
    if (!subject || !isJsonObject(body) || verb === 'delete' || !isAboutObject(call)) {
      return world.kube(call);
    }
    const needed = secrets ? marksFor(body, placesIn(body, subject), secrets) : [];
    if (needed.length === 0 && known.size === 0) return world.kube(call);
    const stored = known.get(identityOf(call));
    if (subject.subresource && needsPatchToMark(subject)) {
      return markThenSend(world, call, body, missing(needed, stored));
    }

    const isWhole = verb !== 'patch' || isApply(request);
    const marks = isWhole ? [...needed, ...lasting(body, stored)] : missing(needed, stored);
    const templates = TEMPLATE_GROUPS.has(subject.group) ? TEMPLATES : [];
    const marked = templates.reduce(
      (result, at) => withTemplateMarks(result, at, needed, stored),
      withMarks(body, [], marks),
    );
    return world.kube(marked === body ? call : { ...call, request: { ...request, body: marked } });
  };

  return {
    ...world,
    async kube(call) {
      const response = await send(call);
      remember(call, response);
      return response;
    },
    lacksMark({ group, kind, secretPaths }, fields, stored) {
      if (!secrets) return false;
      const places = placesIn(fields, { group, kind, secretPaths });
      return missing(marksFor(fields, places, secrets), stored).length > 0;
    },
  };
}

/** The places where the bridge, which knows no values, would show more than it should. */
function marksFor(body: JsonObject, places: Places, secrets: SecretValues): Mark[] {
  if (secrets.confidential().length === 0) return [];
  const mask = secrets.maskValues;
  if (mapTexts(body, mask) === body) return [];
  const shown = (object: unknown): unknown =>
    mapShapes(
      mapSecretPlaces(object as JsonObject, places, () => REDACTED),
      () => REDACTED,
    );

  const paths = new Map<string, string[]>();
  const compare = (actual: unknown, safe: unknown, path: string[]): void => {
    if (Array.isArray(actual) && Array.isArray(safe)) {
      for (const [index, item] of actual.entries()) compare(item, safe[index], path);
    } else if (isJsonObject(actual) && !hasSecretKey(actual, mask)) {
      for (const key of Object.keys(actual)) {
        compare(actual[key], valueAt(safe, [key]), [...path, key]);
      }
    } else if (isJsonObject(actual) || (typeof actual === 'string' && actual !== safe)) {
      if (isMarkable(path)) paths.set(JSON.stringify(path), path);
    }
  };
  compare(shown(body), shown(mapStrings(body, mask)), []);
  return [...paths.values()].map((path) => ({ path, count: secrets.countIn(textsAt(body, path)) }));
}

function hasSecretKey(object: JsonObject, mask: (text: string) => string): boolean {
  const keys = Object.fromEntries(Object.keys(object).map((key) => [key, null]));
  return mapTexts(keys, mask) !== keys;
}

function missing(needed: readonly Mark[], stored: unknown): Mark[] {
  const marks = marksOn(stored);
  return needed.filter(
    ({ path, count }) => !marks.some((mark) => jsonEqual(mark.path, path) && mark.count >= count),
  );
}

/** The marks whose text may outlast a write, perhaps by a run that has not met its secrets. */
function lasting(body: unknown, stored: unknown): Mark[] {
  return marksOn(stored).filter(({ path }) => {
    const [before, after] = [textsAt(stored, path), textsAt(body, path)];
    return before.length > 0 && (after.length === 0 || after.some((text) => before.includes(text)));
  });
}

/** Of two marks for one place, that with the higher count wins. */
function withMarks(body: JsonObject, at: readonly string[], marks: readonly Mark[]): JsonObject {
  return marks
    .toSorted((a, b) => a.count - b.count)
    .map(annotationOf)
    .reduce(
      (result, [key, text]) => withValueAt(result, [...at, 'metadata', 'annotations', key], text),
      body,
    );
}

/** A template's marks change only with the text that they mark, as any change of it rolls pods. */
function withTemplateMarks(
  body: JsonObject,
  at: readonly string[],
  needed: readonly Mark[],
  stored: JsonObject | undefined,
): JsonObject {
  const [template, before] = [valueAt(body, at), valueAt(stored, at)];
  if (!isJsonObject(template)) return body;
  const isChanged = ({ path }: Mark): boolean =>
    textsAt(template, path).some((text) => !textsAt(before, path).includes(text));

  const own = needed
    .filter(({ path }) => at.every((key, index) => path[index] === key))
    .map(({ path, count }) => ({ path: path.slice(at.length), count }))
    .filter((mark) => isMarkable(mark.path) && isChanged(mark));
  // One that has lost its text goes with the next change, too.
  const isSame = !marksOn(before).some(isChanged) && own.length === 0;
  return withMarks(body, at, isSame ? marksOn(before) : [...own, ...lasting(template, before)]);
}

/** A write of a custom kind's status cannot carry an annotation, so the mark goes first, under its guard. */
async function markThenSend(
  world: World,
  call: KubeCall,
  body: JsonObject,
  needed: readonly Mark[],
): Promise<KubeResponse> {
  const { subject, request } = call;
  const marks = needed.filter(({ path }) => path[0] === 'status');
  if (marks.length === 0) return world.kube(call);

  const { uid, resourceVersion } = isJsonObject(body.metadata) ? body.metadata : ({} as JsonObject);
  const marked = await world.kube({
    ...call,
    verb: 'patch',
    subject: subject && { ...subject, subresource: undefined },
    request: {
      method: 'PATCH',
      path: request.path.replace(/\/status$/, ''),
      query: request.query,
      contentType: 'application/merge-patch+json',
      timeoutMs: request.timeoutMs,
      body: withMarks({ metadata: { uid, resourceVersion } }, [], marks),
    },
  });
  if (marked.status >= 300) return marked;
  if (resourceVersion === undefined) return world.kube(call);
  const guarded = withValueAt(body, ['metadata', 'resourceVersion'], versionIn(marked));
  return world.kube({ ...call, request: { ...request, body: guarded } });
}
