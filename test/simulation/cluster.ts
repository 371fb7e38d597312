import { cloneJson } from '../../shared/base/json.ts';
import { applyMergePatch } from '../../shared/kube/merge-patch.ts';

const KINDS = {
  widgets: { apiVersion: 'test.kubewake.dev/v1', kind: 'Widget' },
  configmaps: { apiVersion: 'v1', kind: 'ConfigMap' },
  secrets: { apiVersion: 'v1', kind: 'Secret' },
  services: { apiVersion: 'v1', kind: 'Service' },
};
const BOOKMARK_MS = 60_000;

const failure = (code, name) => ({
  status: code,
  body: { kind: 'Status', code, message: `${code}`, details: { name } },
});

/**
 * The little of an API server that the bridge and a run depend on: versions, guarded patches and
 * applies, paged lists and watches that expire. The tests against the real one show that it behaves so.
 */
export class Cluster {
  revision = 1;
  /** The times of status writes that changed something. */
  readonly statusWrites: number[] = [];
  /** The name of the object that a run wrote, by the revision that the write made. */
  readonly runWrites = new Map<number, string>();
  readonly #faults;
  readonly #lists = [];
  readonly #objects = new Map();
  readonly #listeners = new Set<() => void>();
  #changes = [];
  #oldest = 0;
  #lease;

  constructor(faults) {
    this.#faults = faults;
  }

  get(plural, name) {
    return this.#objects.get(`${plural}/${name}`);
  }

  put(plural, name, fields) {
    const old = this.get(plural, name);
    const resourceVersion = `${++this.revision}`;
    const metadata = {
      namespace: 'default',
      name,
      uid: `uid-${resourceVersion}`,
      ...old?.metadata,
      ...fields.metadata,
      resourceVersion,
    };
    const object = { ...KINDS[plural], ...old, ...fields, metadata };
    this.#objects.set(`${plural}/${name}`, object);
    this.#announce(plural, old ? 'MODIFIED' : 'ADDED', object);
    return object;
  }

  /** A new spec for a Widget. */
  edit(name) {
    const time = new Date(this.#faults.time.now()).toISOString().replace(/\.\d+/, '');
    const metadata = { managedFields: [{ manager: 'user', time }] };
    this.put('widgets', name, { metadata, spec: { size: this.revision } });
  }

  delete(plural, name) {
    const old = this.get(plural, name);
    if (!old) return;
    this.#objects.delete(`${plural}/${name}`);
    this.#announce(plural, 'DELETED', {
      ...old,
      metadata: { ...old.metadata, resourceVersion: `${++this.revision}` },
    });
  }

  connectionFor(process) {
    return {
      server: 'simulated',
      request: (request, signal) =>
        process
          .call(`${request.method} ${request.path}`, () => cloneJson(this.#answer(request)), signal)
          .then((answer) => {
            signal?.throwIfAborted();
            return answer;
          }),
      stream: ({ path, query }, signal) =>
        process.call(`watch ${path}`, () => ({
          status: 200,
          body: this.#watch(path.split('/').at(-1), query, signal),
        })),
    };
  }

  #announce(plural, type, object) {
    this.#changes.push({ plural, revision: this.revision, type, object });
    if (this.#faults.strikes('expired watch', 0.05)) this.compact();
    for (const listener of this.#listeners) listener();
  }

  #answerForLease({ method, body }) {
    if (method === 'GET') return this.#lease ? { status: 200, body: this.#lease } : failure(404);
    const version = this.#lease?.metadata.resourceVersion;
    if (body.metadata.resourceVersion !== version) return failure(409);
    this.#lease = {
      metadata: { ...body.metadata, resourceVersion: `${Number(version ?? 0) + 1}` },
    };
    return { status: 200, body: this.#lease };
  }

  #answer({ method, path, query, body }) {
    if (path.includes('/leases')) return this.#answerForLease({ method, body });
    if (path.endsWith('/kube-system'))
      return { status: 200, body: { metadata: { uid: 'cluster', resourceVersion: '1' } } };
    const [, plural, name] = /(widgets|configmaps|secrets|services)(?:\/([^/]+))?/.exec(path);
    if (name === undefined) return { status: 200, body: this.#page(plural, query) };

    const object = this.get(plural, name);
    if (query?.force) return this.#apply(plural, object, body, query.fieldManager);
    if (!object) return failure(404, name);
    if (method === 'GET') return { status: 200, body: object };
    if (body.metadata.resourceVersion !== object.metadata.resourceVersion)
      return failure(409, name);
    this.statusWrites.push(this.#faults.time.elapsed);
    return this.#write(plural, name, { status: applyMergePatch(object.status, body.status) });
  }

  #write(plural, name, fields) {
    this.runWrites.set(this.revision + 1, name);
    return { status: 200, body: this.put(plural, name, fields) };
  }

  #apply(plural, old, { metadata: { uid, resourceVersion, ...metadata }, spec }, manager) {
    const isOutdated = resourceVersion && resourceVersion !== old?.metadata.resourceVersion;
    const isRefused = old ? isOutdated || uid !== old.metadata.uid : uid;
    if (isRefused) return failure(409, metadata.name);
    if (JSON.stringify(spec) === JSON.stringify(old?.spec)) return { status: 200, body: old };

    const whole = (object) =>
      Object.fromEntries(Object.keys(object).map((key) => [`f:${key}`, {}]));
    const fieldsV1 = {
      'f:spec': whole(spec),
      'f:metadata': whole({ labels: 0, ownerReferences: 0 }),
    };
    const managedFields = [{ manager, operation: 'Apply', time: 'now', fieldsV1 }];
    return this.#write(plural, metadata.name, { metadata: { ...metadata, managedFields }, spec });
  }

  /** Every page is of the first one's revision. */
  #page(plural, { limit = Number.POSITIVE_INFINITY, continue: token } = {}) {
    const { revision, rest } = this.#lists[token] ?? {
      revision: this.revision,
      rest: [...this.#objects.values()]
        .filter(({ kind }) => kind === KINDS[plural].kind)
        .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)),
    };
    const metadata = { resourceVersion: `${revision}` };
    if (rest.length > limit) {
      metadata.continue = `${this.#lists.push({ revision, rest: rest.slice(limit) }) - 1}`;
    }
    const items = rest.slice(0, limit);
    return { apiVersion: KINDS[plural].apiVersion, metadata, items };
  }

  /** As etcd's compaction does: no watch can begin before the present. */
  compact() {
    this.#changes = [];
    this.#oldest = this.revision;
  }

  async *#watch(plural, { resourceVersion, timeoutSeconds }, signal) {
    const { time } = this.#faults;
    const line = (type, object) => Buffer.from(`${JSON.stringify({ type, object })}\n`);
    let position = Number(resourceVersion);
    let isStalled = false;
    const isLagging = this.#faults.strikes('lagging watch', 0.4, plural);

    for (;;) {
      signal.throwIfAborted();
      isStalled ||= this.#faults.strikes('stalled watch', 0.02, plural);
      if (!isStalled && position < this.#oldest) return yield line('ERROR', failure(410).body);

      const change =
        !isStalled &&
        this.#changes.find((each) => each.plural === plural && each.revision > position);
      if (change) {
        position = change.revision;
        await time.sleep(isLagging ? time.upTo(1_000) : this.#faults.latency());
        yield line(change.type, change.object);
      } else if (timeoutSeconds && !isStalled) {
        // A bookmark passes the changes of other kinds too.
        yield line('BOOKMARK', { metadata: { resourceVersion: `${this.revision}` } });
        return time.sleep(2_000);
      } else if ((await this.#nextChange(signal)) === 'quiet' && !isStalled) {
        yield line('BOOKMARK', { metadata: { resourceVersion: `${position}` } });
      }
    }
  }

  async #nextChange(signal) {
    const { promise, resolve } = Promise.withResolvers();
    const timer = setTimeout(() => resolve('quiet'), BOOKMARK_MS);
    this.#listeners.add(resolve);
    signal.addEventListener('abort', resolve);
    const reason = await promise;
    clearTimeout(timer);
    this.#listeners.delete(resolve);
    signal.removeEventListener('abort', resolve);
    return reason;
  }
}
