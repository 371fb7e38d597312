import type { V1OwnerReference } from '@kubernetes/client-node';
import type { ObjectKey, ObjectRef } from '../../events/index.ts';

export type OwnerReference = Pick<V1OwnerReference, keyof V1OwnerReference>;

/** The metadata that a client may set. */
export interface DraftMetadata {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

export interface Metadata extends DraftMetadata {
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
}

/** An object as the API server returns it. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  status?: unknown;
}

/** What an object of a namespaced kind has besides. */
export interface InNamespace {
  metadata: { namespace: string };
}

/** An object to be written. `apiVersion` and `kind` come from its resource. */
export interface Draft {
  apiVersion?: string;
  kind?: string;
  metadata: DraftMetadata;
}

/** Names an object: by namespace and name, or as one that was read. */
export type Target = ObjectRef | KubeObject;

export function refOf(target: Target | Draft): ObjectRef {
  const { namespace, name } = 'metadata' in target ? target.metadata : target;
  return namespace ? { namespace, name } : { name };
}

/** As `refOf`, but it keeps the member. */
export function objectKeyOf(object: ObjectKey): ObjectKey {
  return inMember(refOf(object), object.member);
}

export function inMember(ref: ObjectRef, member: string | undefined): ObjectKey {
  return member === undefined ? ref : { ...ref, member };
}

/** `namespace/name`, or the name alone for a cluster-scoped object; in a fleet, then `@member`. */
export function keyOf({ namespace, name, member }: ObjectKey): string {
  const key = namespace ? `${namespace}/${name}` : name;
  // Both kinds of name may hold an @.
  return member === undefined ? key : `${key}@${member.replace(/[%@]/g, encodeURIComponent)}`;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The entry for a child's `ownerReferences` that makes `owner` its controller, unless told not. */
export function ownerReference(owner: KubeObject, { controller = true } = {}): OwnerReference {
  const { apiVersion, kind, metadata } = owner;
  const reference = { apiVersion, kind, name: metadata.name, uid: metadata.uid };
  return controller ? { ...reference, controller, blockOwnerDeletion: true } : reference;
}

export function controllerOf({ metadata }: Draft): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** Without the uid, so that an owner which was recreated takes its namesake's place. */
export function ownerIdentity({ apiVersion, kind, name }: OwnerReference): string {
  return `${groupOf(apiVersion)}/${kind}/${name}`;
}

/** In any version of its group. */
export function isOfKind(
  owner: { apiVersion: string; kind: string },
  { group, kind }: { group: string; kind: string },
): boolean {
  return owner.kind === kind && groupOf(owner.apiVersion) === group;
}

/** The object's first owner of this kind, in any version; with `controller`, only if that controls it. */
export function findOwner(
  object: KubeObject,
  { group, kind }: { group: string; kind: string },
  { controller = false } = {},
): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find(
    (owner) => isOfKind(owner, { group, kind }) && (!controller || owner.controller),
  );
}
