import type { Bridge } from '../bridge/bridge.ts';
import type { Watched } from '../handler/reads/listings.ts';
import { keyOf } from '../kube/object.ts';

/** The bridge's index, which tells within moments that an object has changed since it was listed. */
export function versionsWatchedBy({ watchers }: Pick<Bridge, 'watchers'>): Watched {
  return ({ cluster, subject }) => {
    const { group, kind, namespace, name = '' } = subject ?? {};
    const watcher = watchers.find(
      ({ watch }) =>
        watch.cluster === cluster &&
        watch.group === group &&
        watch.kind === kind &&
        (watch.namespace ?? namespace) === namespace,
    );
    if (!watcher?.isFlowing) return undefined;
    return { version: watcher.position.index.get(keyOf({ namespace, name }))?.resourceVersion };
  };
}
