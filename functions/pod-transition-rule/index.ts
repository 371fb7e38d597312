export { createManager, LIFECYCLE_LABELS, type Manager } from './create-manager.ts';
export { default, podTransitionRule } from './operator.ts';
export type { RuleKind } from './options.ts';
export type { PodObject } from './pod.ts';
export type { PodState, RuleSource } from './pod-state.ts';
export type { Availability, PodPredicate, UnavailableFunc } from './registry.ts';
export { PodTransitionRule } from './resource.ts';
export type { Detail } from './status-schema.ts';
