import {
  allow,
  defineOperator,
  defineReconciler,
  mapped,
  Namespace,
  ServiceAccount,
} from '../../shared/index.ts';

/** What kube-controller-manager's serviceaccount-controller does. */
const serviceAccounts = defineReconciler({
  name: 'service-accounts',
  for: Namespace,
  watches: [
    mapped(ServiceAccount, async ({ type, namespace = '' }) =>
      type === 'deleted' ? [{ name: namespace }] : [],
    ),
  ],
  permissions: [allow(ServiceAccount, 'get', 'create', 'update')],

  async reconcile({ metadata }, ctx) {
    await ctx.kube.ensure(ServiceAccount, {
      metadata: { namespace: metadata.name, name: 'default' },
    });
  },
});

export default defineOperator({ name: 'service-accounts', reconcilers: () => [serviceAccounts] });
