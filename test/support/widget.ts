import * as z from 'zod';
import { installOperator } from '../../shared/config/installation.ts';
import {
  allow,
  ConfigMap,
  conditionSchema,
  defineOperator,
  defineReconciler,
  defineResource,
  Secret,
} from '../../shared/index.ts';

export const Widget = defineResource({
  group: 'test.kubewake.dev',
  version: 'v1',
  kind: 'Widget',
  spec: z.object({
    size: z.int().default(1),
    colour: z.string().optional(),
    source: z.string().optional(),
    password: z.string().optional(),
  }),
  status: z.object({
    size: z.int().optional(),
    message: z.string().optional(),
    parts: z.record(z.string(), z.string()).optional(),
    conditions: z.array(conditionSchema).optional(),
  }),
  secret: ['spec.password'],
});

export const FINALIZER = 'test.kubewake.dev/cleanup';

export function widget(name: string, spec = {}, metadata = {}) {
  return {
    apiVersion: 'test.kubewake.dev/v1',
    kind: 'Widget',
    metadata: { name, namespace: 'default', ...metadata },
    spec,
  };
}

export function inDefault(name: string) {
  return { namespace: 'default', name };
}

/** An operator of Widgets that may do anything to them, and to ConfigMaps and Secrets. */
export function widgetOperator(definition) {
  const verbs = ['get', 'list', 'create', 'update', 'patch', 'delete'] as const;
  const reconciler = defineReconciler({
    name: 'widget',
    for: Widget,
    permissions: [Widget, ConfigMap, Secret].map((resource) => allow(resource, ...verbs)),
    reconcile: (object, ctx) => ctx.patchStatus({ size: object.spec.size }).then(() => {}),
    ...definition,
  });
  return defineOperator({ name: 'widget', resources: [Widget], reconcilers: () => [reconciler] });
}

/** The reconciler of `widgetOperator`, as a config with no settings would install it. */
export function installedWidget(definition) {
  const instance = {
    name: 'widget',
    use: '',
    options: {},
    clusters: {},
    mode: 'apply',
    reconcilers: {},
  };
  return installOperator(widgetOperator(definition), instance, ['default']).reconcilers[0];
}
