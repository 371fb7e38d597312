import type { Logger } from '../base/log.ts';
import { backoffDelay, type Clock, sleep } from '../base/time.ts';
import { KindApi } from '../bridge/kind-api.ts';
import { explain, Problems } from '../bridge/problems.ts';
import type { Tuning } from '../bridge/runtime.ts';
import { linesOf, noticeOf } from '../bridge/watch-stream.ts';
import type { FoundFleet } from '../config/config.ts';
import { type Collection, collectionsOf, type FleetPlan } from '../config/fleet.ts';
import type { Connections } from '../kube/connection.ts';
import { ApiError, ConnectionError } from '../kube/errors.ts';
import { keyOf } from '../kube/object.ts';
import { withinLimit } from '../kube/transport/limit.ts';
import { entriesOf, type Ignored, type Sighting, sightingOf } from './entries.ts';
import { PAGE_SIZE } from './look-up.ts';
import { Roster } from './roster.ts';

/** How long a run waits for the hub's first answer. */
const FIRST_ANSWER_MS = 3_000;

interface Surroundings {
  connections: Connections;
  log: Logger;
  clock: Clock;
  tuning: Tuning;
}

/** Keeps a fleet's roster true by watching its hub. Only an answer of the hub can make a member leave. */
export class Discovery {
  readonly roster: Roster;
  ignored: Ignored[] = [];
  /** The hub has told of all members at least once. */
  isKnown = false;
  readonly #plan: FleetPlan;
  readonly #surroundings: Surroundings;
  readonly #problems: Problems;
  readonly #known = Promise.withResolvers<void>();
  /** By kind, and then by key. */
  readonly #seen = new Map<string, Map<string, Sighting>>();

  constructor(plan: FleetPlan, surroundings: Surroundings) {
    this.#plan = plan;
    this.#surroundings = surroundings;
    this.#problems = new Problems(surroundings.log);
    this.roster = new Roster(() => this.#untilKnown(), surroundings.clock);
  }

  get problem(): string | undefined {
    return (this.#problems.of('Cluster') ?? this.#problems.of('Secret'))?.message;
  }

  /** Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    const { config } = this.#plan;
    if ('members' in config) {
      this.isKnown = true;
      return this.roster.addListed(config.members, this.#surroundings.connections);
    }
    await Promise.all(
      collectionsOf(config).map((each) => this.#keepFollowing(config, each, signal)),
    );
  }

  async #untilKnown(): Promise<void> {
    if (this.isKnown) return;
    await withinLimit(FIRST_ANSWER_MS, undefined, () => this.#known.promise).catch(() => {
      throw new ConnectionError(
        this.problem ?? `the members of "${this.#plan.name}" are not known yet`,
      );
    });
  }

  async #keepFollowing(
    fleet: FoundFleet,
    collection: Collection,
    signal: AbortSignal,
  ): Promise<void> {
    const { clock, tuning } = this.#surroundings;
    const members = `the members of "${this.#plan.name}" in cluster "${fleet.in}"`;
    for (let attempt = 1; !signal.aborted; attempt++) {
      const began = clock.now();
      try {
        await this.#follow(fleet, collection, signal);
        if (clock.now() - began > tuning.retry.maxMs) attempt = 1;
      } catch (error) {
        if (signal.aborted || (error instanceof ApiError && error.status === 410)) continue;
        this.#problems.report(collection.kind, {
          cause: 'hub',
          message: explain(`cannot watch ${members}, so none joins or leaves`, error),
          recovery: `watching ${members} again`,
        });
      } finally {
        await sleep(backoffDelay(attempt, tuning.retry), signal);
      }
    }
  }

  /** Lists, and watches until the stream ends. Each attempt lists, so a restored hub needs no care. */
  async #follow(fleet: FoundFleet, collection: Collection, signal: AbortSignal): Promise<void> {
    const { connections, tuning, clock } = this.#surroundings;
    const { kind, selector } = collection;
    const api = new KindApi(
      collection,
      connections(fleet.in),
      signal,
      selector ? { labelSelector: selector } : {},
    );
    const endpoint = await api.endpoint();

    const seen = new Map<string, Sighting>();
    let from = '';
    for await (const { objects, resourceVersion } of api.pages(endpoint, PAGE_SIZE)) {
      from = resourceVersion;
      for (const object of objects) {
        const sighting = sightingOf(fleet, collection, object);
        if (sighting) seen.set(keyOf(sighting), sighting);
      }
    }
    this.#seen.set(kind, seen);
    this.#update(fleet);

    const request = new AbortController();
    const body = await api.open(endpoint, from, request.signal);
    this.#problems.clear(kind);
    for await (const lines of linesOf(body, tuning.idleMs, () => request.abort(), clock)) {
      for (const { type, object } of lines.values().map(noticeOf)) {
        if (type === 'bookmark' || signal.aborted) continue;
        const sighting = type === 'deleted' ? undefined : sightingOf(fleet, collection, object);
        if (sighting) seen.set(keyOf(sighting), sighting);
        if (sighting || seen.delete(keyOf(object.metadata))) this.#update(fleet);
      }
    }
  }

  #update(fleet: FoundFleet): void {
    if (this.#seen.size < collectionsOf(fleet).length) return;
    const sightings = [...this.#seen.values()].flatMap((seen) => [...seen.values()]);
    const { entries, ignored } = entriesOf(fleet, sightings);

    const told = new Set(this.ignored.map(({ source, problem }) => source + problem));
    for (const { source, problem } of ignored) {
      if (told.has(source + problem)) continue;
      this.#surroundings.log.warn(`${source} is no member of "${this.#plan.name}": ${problem}`);
    }
    this.ignored = ignored;
    this.roster.replaceAll(entries);
    this.isKnown = true;
    this.#known.resolve();
  }
}
