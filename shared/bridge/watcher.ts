import { chunks } from '../base/concurrency.ts';
import { backoffDelay, sleep } from '../base/time.ts';
import { landmarkOf, type Watch } from '../config/plan.ts';
import { ApiError, KindNotServedError, OversizeError } from '../kube/errors.ts';
import { apiVersionOf } from '../kube/paths.ts';
import { isLater } from '../kube/resource-version.ts';
import { Changes } from './changes.ts';
import type { WatchHealth } from './health.ts';
import { type Endpoint, KindApi } from './kind-api.ts';
import { list } from './list.ts';
import type { Runtime } from './runtime.ts';
import { checkpointName, type Position } from './watch-checkpoint.ts';
import { noteIdentity } from './watch-identity.ts';
import { describeWatch, outageOf, watchProblem } from './watch-problems.ts';
import { Progress } from './watch-progress.ts';
import { linesOf, noticeOf } from './watch-stream.ts';

type State =
  | { name: 'loading' }
  | { name: 'connecting' }
  | { name: 'listing'; endpoint: Endpoint }
  | { name: 'watching'; endpoint: Endpoint; from: string }
  | { name: 'not-installed' }
  | { name: 'waiting' };

/** A watch has proved to work once it has said something, or has stayed open for so long. */
const PROVEN_AFTER_MS = 1_000;

/** Follows one kind in one cluster until the bridge stops. */
export class Watcher {
  readonly watch: Watch;
  readonly progress: Progress;
  readonly #runtime: Runtime;
  readonly #loaded = Promise.withResolvers<boolean>();

  #hasCaughtUp = false;
  #attempts = 0;
  #failures = 0;
  /** The last failure came inside a stream, so that a stream merely opening proves nothing. */
  #failedInStream = false;
  /** The kind is optional, and the cluster last said that it does not serve it. */
  #isMissing = false;
  #backoff = new AbortController();
  #shown: Pick<WatchHealth, 'state' | 'since'>;
  #lastHeardAt: number | undefined;

  constructor(watch: Watch, runtime: Runtime) {
    this.watch = watch;
    this.progress = new Progress(watch);
    this.#runtime = runtime;
    this.#shown = { state: 'connecting', since: runtime.clock.now() };
  }

  get position(): Position {
    return this.progress.position;
  }

  /** Whether it found a checkpoint to go on from. */
  get resumed(): Promise<boolean> {
    return this.#loaded.promise;
  }

  /** How many attempts have ever failed. */
  get failures(): number {
    return this.#failures;
  }

  /** The cluster has said, since the start, that it has no more changes to tell. */
  get hasCaughtUp(): boolean {
    return this.#hasCaughtUp;
  }

  api(): KindApi {
    const { connections, signal } = this.#runtime;
    return new KindApi(this.watch, connections(this.watch.cluster), signal);
  }

  /** Whether its index follows the cluster. */
  get isFlowing(): boolean {
    return this.#shown.state === 'watching' && this.#problem === undefined;
  }

  get #problem(): string | undefined {
    const { problems, publisher } = this.#runtime;
    return problems.of(this.watch.id)?.message ?? publisher.problem;
  }

  health(): WatchHealth {
    const { checkpointer } = this.#runtime;
    return {
      id: this.watch.id,
      ...this.#shown,
      problem: this.#problem ?? checkpointer.problemWith(checkpointName(this.watch)),
      objects: this.position.index.size,
      lastHeardAt: this.#lastHeardAt,
    };
  }

  /** Cuts the wait before the next attempt short. */
  retryNow(): void {
    this.#backoff.abort();
  }

  /** Never rejects. */
  async run(): Promise<void> {
    const { signal } = this.#runtime;
    let state: State = { name: 'loading' };
    while (!signal.aborted) {
      try {
        state = await this.#step(state);
      } catch (error) {
        if (!signal.aborted) state = this.#recover(error);
      }
    }
    this.#loaded.resolve(true);
    this.#show('stopped');
  }

  #step(state: State): Promise<State> {
    switch (state.name) {
      case 'loading':
        return this.#load();
      case 'connecting':
        return this.#connect();
      case 'listing':
        return this.#list(state.endpoint);
      case 'watching':
        return this.#follow(state.endpoint, state.from);
      case 'not-installed':
        return this.#doWithout();
      case 'waiting':
        return this.#wait();
    }
  }

  async #load(): Promise<State> {
    this.#loaded.resolve(await this.progress.load(this.#runtime));
    return { name: 'connecting' };
  }

  /** A watch from a point that the cluster never reached answers 200 and silently skips events. */
  async #connect(): Promise<State> {
    const { problems } = this.#runtime;
    const position = this.position;
    const api = this.api();

    const uid = await api.uidOf(landmarkOf(this.watch));
    problems.clear(this.watch.id, outageOf(this.watch));
    const { endpoint, resourceVersion } = await api.probe();
    if (this.#isMissing) this.#runtime.log.info(`found ${describeWatch(this.watch)}`);
    this.#isMissing = false;

    const news = await noteIdentity(this.watch, position, { api, uid, problems });
    if (news) this.#losePlace(news);
    if (position.resourceVersion && isLater(position.resourceVersion, resourceVersion)) {
      this.#losePlace('the cluster was restored to an earlier state');
    }

    const from = position.resourceVersion;
    return from ? { name: 'watching', endpoint, from } : { name: 'listing', endpoint };
  }

  async #list(endpoint: Endpoint): Promise<State> {
    const { watch, progress } = this;
    const { index } = this.position;
    const onPage = (): void => {
      progress.isUntouched = false;
      progress.moveTo(undefined, 'changes');
      this.#lastHeardAt = this.#runtime.clock.now();
    };

    this.#show('listing');
    const pages = this.api().pages(endpoint, this.#runtime.tuning.pageSize);
    const from = await list(
      {
        watch,
        apiVersion: endpoint.apiVersion,
        pages,
        index,
        isFirst: progress.isUntouched,
        onPage,
      },
      this.#runtime,
    );
    // Only now that the list's wakes are pushed may a checkpoint say that it is complete.
    progress.moveTo(from, 'changes');
    return { name: 'watching', endpoint, from };
  }

  async #follow(endpoint: Endpoint, from: string): Promise<State> {
    const { publisher, clock, tuning, watchSeconds, signal } = this.#runtime;
    const changes = new Changes(
      this.watch,
      endpoint.apiVersion,
      this.position.index,
      this.#runtime,
    );
    const request = new AbortController();

    const body = await this.api().open(endpoint, from, request.signal, watchSeconds());
    this.#lastHeardAt = clock.now();
    if (!this.#failedInStream) this.#showWatching();
    const proof = setTimeout(() => this.#succeed(), PROVEN_AFTER_MS);

    try {
      for await (const lines of linesOf(body, tuning.idleMs, () => request.abort(), clock)) {
        this.#lastHeardAt = clock.now();
        for (const part of chunks(lines, tuning.batchSize)) {
          if (signal.aborted) break;
          for (const line of part) this.#take(line, changes);
          this.#succeed();
          await publisher.room();
        }
        if (signal.aborted) break;
      }
    } catch (error) {
      this.#failedInStream = !isExpiry(error);
      throw error;
    } finally {
      clearTimeout(proof);
    }
    // Not every server sends bookmarks.
    this.#hasCaughtUp ||= this.position.resourceVersion === from;
    return { name: 'waiting' };
  }

  #take(line: string, changes: Changes): void {
    const { type, object } = noticeOf(line);
    this.#hasCaughtUp ||= type === 'bookmark';
    if (type !== 'bookmark') {
      this.#runtime.onChange?.(this.watch, object, type === 'changed' ? line.length : undefined);
      changes.see(object, type);
    }
    this.progress.moveTo(object.metadata.resourceVersion, type === 'bookmark' ? type : 'changes');
  }

  /** An optional kind that is not served counts as one with no objects. */
  async #doWithout(): Promise<State> {
    const { watch } = this;
    const { index, resourceVersion } = this.position;
    if (resourceVersion !== undefined || index.size > 0) {
      const apiVersion = apiVersionOf({ ...watch, version: watch.versions[0] ?? '' });
      await list({ watch, apiVersion, pages: [], index, isFirst: false }, this.#runtime);
      this.progress.moveTo(undefined, 'changes');
    }

    const { problems, log } = this.#runtime;
    if (!this.#isMissing) log.info(`doing without ${describeWatch(watch)} until it is installed`);
    this.#isMissing = true;
    problems.forget(watch.id);
    return { name: 'waiting' };
  }

  async #wait(): Promise<State> {
    const { tuning, signal } = this.#runtime;
    this.#show(this.#isMissing ? 'not-installed' : 'connecting');
    this.#backoff = new AbortController();
    const delay = backoffDelay(++this.#attempts, tuning.retry);
    await sleep(delay, AbortSignal.any([signal, this.#backoff.signal]));
    return { name: 'connecting' };
  }

  #recover(error: unknown): State {
    if (isExpiry(error)) {
      this.#losePlace('the cluster no longer has the changes since the last one seen');
      return { name: 'waiting' };
    }
    this.#failures++;
    // A watch would meet the same change again, and a list passes over it once it is undone.
    if (error instanceof OversizeError) this.position.resourceVersion = undefined;
    if (error instanceof KindNotServedError) {
      if (this.watch.optional) return { name: 'not-installed' };
      // A CRD that comes back starts a new history.
      this.position.resourceVersion = undefined;
    }

    this.#runtime.problems.report(this.watch.id, watchProblem(this.watch, error));
    this.#show('failing');
    return { name: 'waiting' };
  }

  #losePlace(why: string): void {
    if (this.position.resourceVersion === undefined) return;
    this.position.resourceVersion = undefined;
    this.#runtime.log.info(`listing ${describeWatch(this.watch)} again: ${why}`);
  }

  #succeed(): void {
    this.#attempts = 0;
    this.#failedInStream = false;
    this.#showWatching();
  }

  #showWatching(): void {
    this.#runtime.problems.clear(this.watch.id);
    this.#show('watching');
  }

  /** A failing watch shows as such throughout its retries. */
  #show(state: WatchHealth['state']): void {
    const { problems, clock } = this.#runtime;
    const shown = state !== 'stopped' && problems.of(this.watch.id) ? 'failing' : state;
    if (shown !== this.#shown.state) this.#shown = { state: shown, since: clock.now() };
  }
}

function isExpiry(error: unknown): boolean {
  return error instanceof ApiError && error.status === 410;
}
