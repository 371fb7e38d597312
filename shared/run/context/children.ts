import type { ObjectRef } from '../../../events/index.ts';
import { messageOf } from '../../base/errors.ts';
import type { InstalledReconciler } from '../../config/installation.ts';
import { type Api, ignoreNotFound, type Listable } from '../../kube/api.ts';
import type { KubeClient } from '../../kube/client.ts';
import { METADATA_LIST, METADATA_OBJECT } from '../../kube/connection.ts';
import { ForbiddenError, KindNotServedError } from '../../kube/errors.ts';
import type { EnsureOptions } from '../../kube/kube.ts';
import {
  controllerOf,
  type Draft,
  type DraftMetadata,
  type KubeObject,
  ownerIdentity,
  ownerReference,
  refOf,
} from '../../kube/object.ts';
import { qualifiedName } from '../../kube/paths.ts';
import { readObject, type StoredObject } from '../../kube/read-object.ts';
import type { Resource } from '../../kube/resource.ts';
import { formatKinds, type Kinds, kindsOf, parseKinds } from './child-kinds.ts';
import type { OwnObject } from './own-object.ts';

/** Before a reconciler's name: the annotation in which an owner lists its children's kinds. */
export const CHILDREN_NOTE_PREFIX = 'children.kubewake.dev/';

/** Hears of what `own` does. */
export interface ChildListener {
  /** After it has read a child, or found none. */
  named(resource: Resource, ref: ObjectRef): void;
  /** After it has written one, unless the code had looked for that itself. */
  made(child: KubeObject, isNew: boolean): void;
}

interface Scope {
  reconciler: InstalledReconciler;
  onChild?: ChildListener;
}

/**
 * The children that one run names. Each carries a label with its owner's uid, and the owner an
 * annotation with their kinds. A kind is noted before its first child is written and struck out
 * after its last is deleted, so no crash and no change of the code can lose track of one. Only a
 * reconciler's sole kind waits for the first `prune`, or one that never prunes would pay for it too.
 */
export class Children {
  readonly #reconciler: InstalledReconciler;
  readonly #onChild: ChildListener | undefined;
  readonly #api: Api;
  readonly #kube: KubeClient;
  readonly #owner: OwnObject;
  readonly #owns: Kinds;
  /** Both keys hold the reconciler's name, as several may serve one owner. */
  readonly #label: string;
  readonly #annotation: string;
  /** The kind of each child that was named, by the child's uid. */
  readonly #named = new Map<string, Resource>();
  readonly #underWay: Promise<unknown>[] = [];
  #failure: { error: unknown } | undefined;
  #isPruning = false;

  constructor({ reconciler, onChild }: Scope, api: Api, kube: KubeClient, owner: OwnObject) {
    const { name, owns = [] } = reconciler.definition;
    this.#reconciler = reconciler;
    this.#onChild = onChild;
    this.#api = api;
    this.#kube = kube;
    this.#owner = owner;
    this.#owns = kindsOf(owns);
    this.#label = labelOf(name);
    this.#annotation = CHILDREN_NOTE_PREFIX + name;
  }

  own<T extends KubeObject>(
    resource: Resource<T>,
    draft: Draft,
    options?: EnsureOptions,
  ): Promise<T> {
    return this.#name(
      resource,
      draft.metadata,
      { ...options, isOnlyCompared: true },
      (metadata, stored) =>
        this.#kube.converge(resource, { ...draft, metadata }, stored, {
          ...options,
          signature: this.#label,
        }),
    );
  }

  ownOnce<T extends KubeObject>(
    resource: Resource<T>,
    given: DraftMetadata,
    make: () => object | Promise<object>,
    options?: Pick<EnsureOptions, 'adopt'>,
  ): Promise<T> {
    return this.#name(resource, given, { adopt: options?.adopt }, async (metadata, stored) => {
      if (!stored) return this.#kube.converge(resource, { ...(await make()), metadata }, undefined);
      return this.#markAsOurs(resource, stored, metadata);
    });
  }

  async prune(): Promise<void> {
    this.#isPruning = true;
    await Promise.all(this.#underWay);
    if (this.#failure) {
      const { error } = this.#failure;
      throw new Error('nothing is pruned after a child could not be written', { cause: error });
    }

    const dropped = [...this.#noted()].filter(([name]) => !this.#owns.has(name));
    for (const resource of this.#owns.values()) await this.#pruneKind(resource);
    for (const [, resource] of dropped) await this.#pruneKind(resource).catch(explain(resource));
    await this.#note(() => kindsOf(this.#named.values()));
  }

  #name<T extends KubeObject>(
    resource: Resource<T>,
    given: DraftMetadata,
    { isOnlyCompared, ...options }: EnsureOptions & Pick<Listable, 'isOnlyCompared'>,
    write: (metadata: DraftMetadata, stored: StoredObject | undefined) => Promise<T>,
  ): Promise<T> {
    const declared = this.#owns.get(qualifiedName(resource));
    const work = async (): Promise<T> => {
      if (!declared) throw new TypeError(`add ${resource.kind} to \`owns\` to own one`);
      if (this.#isPruning) throw new TypeError('call ctx.prune() after the last ctx.own()');

      const metadata = this.#metadataOf(resource, given);
      const listable = { labelSelector: this.#label, isOftenAbsent: true, isOnlyCompared };
      const stored = await this.#kube.inspect(resource, { metadata }, options, listable);
      this.#onChild?.named(declared, metadata);
      if (this.#owns.size > 1 || this.#noted().size > 0) await this.#noteKind(declared);
      const child = await write(metadata, stored);
      const isWritten = child.metadata.resourceVersion !== stored?.metadata.resourceVersion;
      if (isWritten && !this.#kube.hasSought(resource, child)) this.#onChild?.made(child, !stored);
      this.#named.set(child.metadata.uid, declared);
      return child;
    };

    const result = work();
    const noteFailure = (error: unknown): void => {
      // A kind that is not installed has no children to lose.
      if (!(declared?.optional && error instanceof KindNotServedError)) this.#failure ??= { error };
    };
    this.#underWay.push(result.catch(noteFailure));
    return result;
  }

  #metadataOf({ namespaced }: Resource, given: DraftMetadata): DraftMetadata {
    const owner = this.#owner.stored;
    const { uid } = owner.metadata;
    const others = (given.ownerReferences ?? []).filter((each) => each.uid !== uid);
    return {
      ...given,
      namespace: namespaced ? (given.namespace ?? owner.metadata.namespace) : undefined,
      labels: { ...given.labels, [this.#label]: uid },
      ownerReferences: [ownerReference(owner), ...others],
    };
  }

  /** Restored from a backup, a child names its owner's old uid, and would be collected. */
  async #markAsOurs<T extends KubeObject>(
    resource: Resource<T>,
    stored: StoredObject,
    metadata: DraftMetadata,
  ): Promise<T> {
    const { apiVersion } = this.#owner.stored;
    const { uid } = this.#owner.stored.metadata;
    // The garbage collector cannot follow a reference to a version that is no longer served.
    const isOutdated = stored.metadata.ownerReferences?.some(
      (owner) => owner.uid === uid && owner.apiVersion !== apiVersion,
    );
    if (this.#isOurs(stored) && stored.metadata.labels?.[this.#label] === uid && !isOutdated) {
      return readObject(resource, stored);
    }
    const owners = [
      ...(stored.metadata.ownerReferences ?? []),
      ...(metadata.ownerReferences ?? []),
    ];
    const ownerReferences = [
      ...new Map(owners.map((each) => [ownerIdentity(each), each])).values(),
    ];
    const patch = { metadata: { labels: { [this.#label]: uid }, ownerReferences } };
    return this.#kube.patch(resource, stored, patch, { guarded: true });
  }

  async #pruneKind(resource: Resource): Promise<void> {
    const { uid, namespace } = this.#owner.stored.metadata;
    if (namespace && !resource.namespaced) return;
    const { namespaces } = this.#reconciler.instance;
    const query = { labelSelector: `${this.#label}=${uid}` };

    for (const each of namespace
      ? [namespace]
      : (resource.namespaced && namespaces) || [undefined]) {
      const children = await this.#api
        .list({ resource, ref: { namespace: each }, query, accept: METADATA_LIST })
        .catch(ignoreNotFound);
      for (const child of children ?? []) {
        const isOver = this.#named.has(child.metadata.uid) || child.metadata.deletionTimestamp;
        // Labels get copied, so only the owner reference proves it.
        if (!isOver && this.#isOurs(child)) await this.#giveUp(resource, child);
      }
    }
  }

  /**
   * A child that several reconcilers own is deleted by the last to give it up. Guarded by the
   * version too: the child may have been given another owner since the list.
   */
  async #giveUp(resource: Resource, child: StoredObject): Promise<void> {
    const { uid, resourceVersion, labels = {} } = child.metadata;
    const guard = { uid, resourceVersion };
    const isShared = this.#reconciler.siblings.some(
      (name) => labels[labelOf(name)] === labels[this.#label],
    );
    const write = isShared
      ? {
          verb: 'patch' as const,
          body: { metadata: { ...guard, labels: { [this.#label]: null } } },
        }
      : {
          verb: 'delete' as const,
          body: { preconditions: guard, propagationPolicy: 'Background' },
        };
    // Of a kind that the code no longer names, we would not know which fields to mask.
    await this.#api
      .send({ ...write, resource, ref: refOf(child), accept: METADATA_OBJECT })
      .catch(ignoreNotFound);
  }

  #isOurs(child: KubeObject): boolean {
    return controllerOf(child)?.uid === this.#owner.stored.metadata.uid;
  }

  #noted(): Kinds {
    return parseKinds(this.#owner.stored.metadata.annotations?.[this.#annotation]);
  }

  /** A first note takes every kind that is sure to be served, to save a write for each. */
  #noteKind(resource: Resource): Promise<void> {
    return this.#note((noted) => {
      if (noted.has(qualifiedName(resource))) return noted;
      const known = noted.size > 0 ? noted : this.#owns;
      return kindsOf([...known.values().filter(({ optional }) => !optional), resource]);
    });
  }

  async #note(change: (noted: Kinds) => Kinds): Promise<void> {
    const before = this.#owner.stored;
    await this.#owner.annotate(this.#annotation, (text) => formatKinds(change(parseKinds(text))));
    if (this.#owner.stored !== before) {
      this.#kube.remember(this.#reconciler.definition.for, this.#owner.stored);
    }
  }
}

function labelOf(reconciler: string): string {
  return `owner.kubewake.dev/${reconciler}`;
}

function explain({ kind }: Resource): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof ForbiddenError)) throw error;
    const message =
      `children of the kind ${kind}, which \`owns\` no longer names, cannot be pruned; until ` +
      `they are gone, keep it there or add allow(${kind}, 'list', 'delete'): ${messageOf(error)}`;
    throw new ForbiddenError(error.status, error.reason, message);
  };
}
