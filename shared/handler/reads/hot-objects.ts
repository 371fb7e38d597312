import type { ObjectKey } from '../../../events/index.ts';
import type { InstalledReconciler } from '../../config/installation.ts';
import type { Watch } from '../../config/plan.ts';
import { triggersOf } from '../../config/triggers.ts';
import { claimsOn } from '../../kube/converge/field-set.ts';
import { controllerOf, type KubeObject, keyOf } from '../../kube/object.ts';
import { apiVersionOf } from '../../kube/paths.ts';
import { isLater } from '../../kube/resource-version.ts';
import type { WakeUp } from '../wake-up.ts';
import { MAX_KEPT_CHARACTERS, Trail, type WrittenChild } from './trail.ts';

const MAX_OBJECTS = 100;
/** From a write to its run. `managedFields` have whole seconds, so up to one of these is rounding. */
const MAX_AGE_MS = 2_000;

/** What a run need not read. */
export interface Known {
  object: KubeObject;
  child?: WrittenChild;
}

/**
 * The objects that one reconciler has last run for, in the process that also watches them. When
 * one of them changes, the watch has the very state that the wake-up tells of.
 */
export class HotObjects {
  readonly #reconciler: InstalledReconciler;
  readonly #trails = new Map<string, Trail>();
  /** A wake-up names only kinds, so another cluster's or group's object could pass for its own. */
  readonly #hasNamesakes: boolean;

  constructor(reconciler: InstalledReconciler) {
    const { kind, group } = reconciler.definition.for;
    this.#reconciler = reconciler;
    this.#hasNamesakes = triggersOf(reconciler).some(
      ({ cluster, resource }) =>
        resource.kind === kind && (cluster !== reconciler.cluster || resource.group !== group),
    );
  }

  /** Hears of each change on a watch before the bus does, with its length unless it is a deletion. */
  see(watch: Watch, object: Pick<KubeObject, 'metadata'>, characters?: number): void {
    const { cluster, definition } = this.#reconciler;
    if (watch.cluster !== cluster || this.#hasNamesakes) return;
    const { namespace, uid, resourceVersion } = object.metadata;

    const name = controllerOf(object)?.name;
    const owner = name && (this.#trails.get(keyOf({ namespace, name })) ?? this.#trails.get(name));
    if (owner && owner.child?.uid === uid && isLater(resourceVersion, owner.child.version)) {
      owner.child = undefined;
    }

    if (watch.kind !== definition.for.kind || watch.group !== definition.for.group) return;
    const trail = this.#trails.get(keyOf(object.metadata));
    if (!trail) return;
    const whole = object as KubeObject;
    const isKept =
      characters !== undefined &&
      characters <= MAX_KEPT_CHARACTERS &&
      whole.apiVersion === apiVersionOf(definition.for);
    trail.watched = isKept ? whole : undefined;
  }

  /** Before its claim: it may come to rely on the next run, whose state must then be a later one. */
  hear(wakeUp: WakeUp): void {
    if (!this.#watchedFor(wakeUp)) this.#trails.delete(keyOf(wakeUp.key));
  }

  /** For the run with this number: the state of its wake-up, if that is young and follows the last run. */
  known(wakeUp: WakeUp, run: number, now: number): Known | undefined {
    const last = this.#trails.get(keyOf(wakeUp.key));
    const object = this.#watchedFor(wakeUp);
    if (!object || last?.run !== run - 1) return undefined;

    const version = object.metadata.resourceVersion;
    // A later state has its own wake-up, which a live read settles too.
    const isAskedFor = wakeUp.traces?.some(({ resourceVersion }) => resourceVersion === version);
    // A watch that lags would have the run act on what has long been undone.
    const times = claimsOn(object).map(({ time }) => Date.parse(time ?? '') || 0);
    const isYoung = Math.abs(now - Math.max(...times)) <= MAX_AGE_MS;
    return isAskedFor && isYoung && last.precedes(version)
      ? { object, child: last.child }
      : undefined;
  }

  /** The trail of a run that begins now. */
  follow(key: ObjectKey, run: number): Trail {
    const trail = new Trail(run, this.#reconciler.cluster);
    this.#trails.delete(keyOf(key));
    this.#trails.set(keyOf(key), trail);
    const [oldest] = this.#trails.keys();
    if (oldest && this.#trails.size > MAX_OBJECTS) this.#trails.delete(oldest);
    return trail;
  }

  /** The watch's object, if the wake-up stands only for updates that it holds. */
  #watchedFor({ key, traces, onlyEvents }: WakeUp): KubeObject | undefined {
    const watched = this.#trails.get(keyOf(key))?.watched;
    if (!watched || !onlyEvents || !traces) return undefined;
    const own = `${this.#reconciler.definition.for.kind} ${keyOf(key)}`;
    const isCovered = traces.every(
      ({ object, type, resourceVersion }) =>
        object === own &&
        type === 'updated' &&
        !isLater(resourceVersion, watched.metadata.resourceVersion),
    );
    return isCovered ? watched : undefined;
  }
}
