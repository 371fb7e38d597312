import { backoffDelay, sleep } from '../base/time.ts';
import type { Bridge } from '../bridge/bridge.ts';
import type { Runtime } from '../bridge/runtime.ts';
import type { Position } from '../bridge/watch-checkpoint.ts';
import { watchProblem } from '../bridge/watch-problems.ts';
import type { Watcher } from '../bridge/watcher.ts';
import { KindNotServedError } from '../kube/errors.ts';
import { keyOf } from '../kube/object.ts';
import { isLater } from '../kube/resource-version.ts';
import { Creations } from './creations.ts';

const POLL_MS = 2;
const RECOUNT_MS = 20;
const PAGE_SIZE = 1_000;
/** A failure lasts if it happens this often during one wait. */
const LASTING = 5;
const RETRY = { minMs: 100, maxMs: 500 };

/** The resourceVersion of a cluster at one moment, and of each object of a kind by its key. */
interface Census {
  resourceVersion: string;
  objects: Map<string, string>;
  /** That of the last creation which the test knows of, as the object may be gone again. */
  created?: string;
}

/**
 * Resolves once the bus has every change made before the call, and every wake that is due. Kinds
 * that are not served are left out; any other lasting failure rejects.
 */
export async function caughtUp({ watchers, schedule, runtime }: Bridge): Promise<void> {
  await Promise.all(watchers.map((watcher) => catchUp(watcher, runtime)));
  await waitUntil(() => schedule.wakeDue(), runtime);

  let isFlushed = false;
  const flushed = runtime.publisher.flushed().then((accepted) => {
    isFlushed = accepted;
  });
  await Promise.all([flushed, waitUntil(() => isFlushed, runtime)]);
}

/** Rejects if the bridge stops or the bus keeps refusing. */
async function waitUntil(isDone: () => boolean, runtime: Runtime): Promise<void> {
  const { publisher, signal } = runtime;
  while (!isDone()) {
    signal.throwIfAborted();
    if (publisher.failures >= LASTING) throw new Error(publisher.problem);
    await sleep(POLL_MS, signal);
  }
}

/**
 * Resolves once the watcher has pushed every change that led to the cluster's present state. It
 * cannot wait for an object that another program made, and that went before the watcher heard of it.
 */
async function catchUp(watcher: Watcher, runtime: Runtime): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const census = await takeCensus(watcher, runtime).catch((error: unknown) => {
      runtime.signal.throwIfAborted();
      if (error instanceof KindNotServedError) return 'not served' as const;
      if (attempt < LASTING) return 'failed' as const;
      throw new Error(watchProblem(watcher.watch, error).message, { cause: error });
    });
    if (census === 'not served') {
      if (!watcher.watch.optional || watcher.health().state === 'not-installed') return;
      // Its going wakes objects too, and the watch may have yet to hear of it.
      watcher.retryNow();
      await sleep(RECOUNT_MS, runtime.signal);
      return catchUp(watcher, runtime);
    }
    if (census !== 'failed' && (await reaches(watcher, census, runtime))) return;

    if (attempt >= LASTING) throw new Error(watcher.health().problem);
    await sleep(backoffDelay(attempt, RETRY), runtime.signal);
  }
}

async function takeCensus(watcher: Watcher, { connections }: Runtime): Promise<Census> {
  const created = Creations.latestFor(connections(watcher.watch.cluster), watcher.watch);
  const api = watcher.api();
  const endpoint = await api.endpoint();
  const census: Census = { resourceVersion: '', objects: new Map(), created };
  for await (const page of api.pages(endpoint, PAGE_SIZE, true)) {
    census.resourceVersion = page.resourceVersion;
    for (const { metadata } of page.objects) {
      census.objects.set(keyOf(metadata), metadata.resourceVersion);
    }
  }
  return census;
}

/** False if an attempt of the watcher fails first. */
async function reaches(watcher: Watcher, census: Census, runtime: Runtime): Promise<boolean> {
  const { failures } = watcher;
  const hasFailed = (): boolean => watcher.failures > failures;

  watcher.retryNow();
  await waitUntil(
    () =>
      hasFailed() || (watcher.health().state === 'watching' && covers(watcher.position, census)),
    runtime,
  );
  return !hasFailed();
}

function covers({ resourceVersion, index }: Position, census: Census): boolean {
  if (resourceVersion === undefined) return false;
  if (census.created && isLater(census.created, resourceVersion)) return false;
  if (isLater(resourceVersion, census.resourceVersion)) return true;
  return (
    index.size === census.objects.size &&
    census.objects.entries().every(([key, version]) => index.get(key)?.resourceVersion === version)
  );
}
