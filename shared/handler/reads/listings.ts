import type { Clock } from '../../base/time.ts';
import { type KubeResponse, METADATA_LIST } from '../../kube/connection.ts';
import { keyOf } from '../../kube/object.ts';
import type { KubeCall, World } from '../../run/world/world.ts';
import { Listing, type Paging } from './listing.ts';
import { inWaves, takingTurns } from './taking-turns.ts';

/** A run that would read from a list. */
export interface Reader {
  world: World;
  /** The list must have begun after this. */
  notBefore: number;
  /** When it took its lease, which is after that. */
  startedAt: number;
  /** How many other wake-ups of its cluster are known to wait. */
  others: number;
  /** It may list all namespaces at once. */
  spansCluster: boolean;
}

/** The version of a get's object that a watch last saw, if any. Undefined if none is watching it. */
export type Watched = (call: KubeCall) => { version: string | undefined } | undefined;

interface Tuning extends Paging {
  /** Not every change wakes a run, so a list serves only this long unless a watch bears it out. */
  maxAgeMs: number;
}

const TUNING: Tuning = { pageSize: 250, pageCost: 20, maxAgeMs: 3_000 };
const MAX_WATCHED_AGE_MS = 120_000;
/** After a list that cost more than it saved. */
const REST_MS = 60_000;

interface Collection {
  member?: string;
  listing?: Listing;
  /** Reads that the listing was too old for. */
  missed: number;
  usedAt: number;
  restsUntil: number;
}

/** The lists that answer the first reads of one reconciler's mass wakes, in one process. */
export class Listings {
  /** For the other answers of a large mass wake. */
  readonly wave = inWaves();
  readonly #clock: Clock;
  readonly #watched: Watched | undefined;
  readonly #tuning: Tuning;
  readonly #collections = new Map<string, Collection>();
  /** Runs that wait for no request would otherwise keep a fresh change from the event loop. */
  readonly #turn = takingTurns();
  #sweep: NodeJS.Timeout | undefined;

  constructor(clock: Clock, watched?: Watched, tuning = TUNING) {
    this.#clock = clock;
    this.#watched = watched;
    this.#tuning = tuning;
  }

  /** What the API server would have said when a list began. Undefined if it must be asked now. */
  async answer(
    call: KubeCall,
    reader: Reader,
  ): Promise<(KubeResponse & { listedAt: number }) | undefined> {
    const { listable, subject } = call;
    if (!listable || !subject?.name) return undefined;
    const { kind, namespace, name } = subject;
    const key = keyOf({ namespace, name });
    const { labelSelector, isOftenAbsent } = listable;
    const { world, others } = reader;

    const query = labelSelector ? { labelSelector } : undefined;
    const objects = this.#listingFor(call, { query }, reader);
    const found = await objects?.take(key, world, others);
    if (!objects || !found) return undefined;
    if (found !== 'passed') {
      await this.#turn();
      if (!this.#stillHolds(objects, call, found.metadata.resourceVersion)) return undefined;
      return { status: 200, body: found, listedAt: objects.startedAt };
    }

    // The first list holds only what is ours, and the name may be another's.
    const names = isOftenAbsent && this.#listingFor(call, { accept: METADATA_LIST }, reader);
    if (!names || !(await names.lacks(key, world, others))) return undefined;
    if (!this.#stillHolds(names, call, undefined)) return undefined;
    objects.credit();
    const message = `${kind} "${name}" not found`;
    const body = { kind: 'Status', code: 404, reason: 'NotFound', message, details: { name } };
    return { status: 404, body, listedAt: names.startedAt };
  }

  forget(member: string | undefined): void {
    for (const [id, each] of this.#collections) {
      if (each.member === member) this.#collections.delete(id);
    }
  }

  #stillHolds(listing: Listing, call: KubeCall, version: string | undefined): boolean {
    const watched = this.#watched?.(call);
    return (!watched || watched.version === version) && this.#isYoung(listing, Boolean(watched));
  }

  #isYoung({ startedAt }: Listing, isWatched: boolean): boolean {
    const age = Math.abs(this.#clock.now() - startedAt);
    return age <= (isWatched ? MAX_WATCHED_AGE_MS : this.#tuning.maxAgeMs);
  }

  #listingFor(
    get: KubeCall,
    { query, accept }: Pick<KubeCall['request'], 'query' | 'accept'>,
    { notBefore, startedAt, others, spansCluster }: Reader,
  ): Listing | undefined {
    const inNamespace = get.request.path.replace(/\/[^/]+$/, '');
    const path = spansCluster
      ? inNamespace.replace(/\/namespaces\/[^/]+(?=\/[^/]+$)/, '')
      : inNamespace;
    const collection = this.#collectionAt(
      [get.member, path, query?.labelSelector, accept],
      get.member,
    );

    const { listing } = collection;
    const isYoung = listing && this.#isYoung(listing, Boolean(this.#watched?.(get)));
    if (isYoung && listing.startedAt > notBefore) return listing;
    if (!isYoung) retire(collection);

    // A list that others are reading from does not give way to one late wake-up.
    const demand = ++collection.missed + (isYoung ? 0 : others);
    if (demand < this.#tuning.pageCost || collection.usedAt < collection.restsUntil)
      return undefined;
    const { type, cluster, member, subject } = get;
    const kind = subject && { ...subject, name: undefined };
    const request = { method: 'GET', path, query, accept } as const;
    const call = { type, cluster, member, verb: 'list', subject: kind, request } as const;
    collection.missed = 0;
    collection.listing = new Listing(call, startedAt, this.#tuning);
    return collection.listing;
  }

  #collectionAt(address: (string | undefined)[], member: string | undefined): Collection {
    const id = address.join(' ');
    const collection = this.#collections.get(id) ?? { member, missed: 0, usedAt: 0, restsUntil: 0 };
    collection.usedAt = this.#clock.now();
    this.#collections.set(id, collection);
    this.#sweepSoon();
    return collection;
  }

  /** Drops what no run has asked for lately, as it may hold Secrets. */
  #sweepSoon(): void {
    const { maxAgeMs } = this.#tuning;
    this.#sweep ??= setTimeout(() => {
      this.#sweep = undefined;
      for (const [id, collection] of this.#collections) {
        const idleMs = Math.abs(this.#clock.now() - collection.usedAt);
        if (idleMs < maxAgeMs) continue;
        retire(collection);
        // Slow runs leave such gaps, and would each time pay for the list again.
        if (collection.usedAt + idleMs >= collection.restsUntil) this.#collections.delete(id);
      }
      if (this.#collections.size > 0) this.#sweepSoon();
    }, maxAgeMs).unref();
  }
}

function retire(collection: Collection): void {
  if (collection.listing?.hasPaid === false) collection.restsUntil = collection.usedAt + REST_MS;
  collection.listing = undefined;
}
