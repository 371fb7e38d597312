import { isJsonObject } from '../../base/json.ts';
import { METADATA_LIST } from '../../kube/connection.ts';
import { OversizeError } from '../../kube/errors.ts';
import { keyOf } from '../../kube/object.ts';
import type { StoredObject } from '../../kube/read-object.ts';
import type { KubeCall, World } from '../../run/world/world.ts';

export interface Paging {
  pageSize: number;
  /** A page costs about as much as so many gets, and is read only once as many may be saved. */
  pageCost: number;
}

/** For one page, and for those that are kept. Large objects are read one by one. */
const MAX_BYTES = 4 * 2 ** 20;
const PAGE_TIMEOUT_MS = 5_000;

interface Page {
  objects: Map<string, StoredObject>;
  bytes: number;
}

/** One consistent list, of which a page is read when a run needs it. */
export class Listing {
  /** No later than its first request. */
  readonly startedAt: number;
  readonly #call: KubeCall;
  readonly #paging: Paging;
  /** In a list of metadata only the names are kept, and all of them. */
  readonly #names = new Set<string>();
  #kept: Page[] = [];
  #state: 'open' | 'complete' | 'failed' = 'open';
  #token: string | undefined;
  #lastKey = '';
  #reading: Promise<void> | undefined;
  readonly #count = { pages: 0, asked: 0, answered: 0 };

  constructor(call: KubeCall, startedAt: number, paging: Paging) {
    this.#call = call;
    this.startedAt = startedAt;
    this.#paging = paging;
  }

  /** Whether it has saved more than it has cost. */
  get hasPaid(): boolean {
    const { pages, answered } = this.#count;
    return this.#state !== 'failed' && answered >= pages * this.#paging.pageCost;
  }

  /** For a read that it has helped another list to answer. */
  credit(): void {
    this.#count.answered++;
  }

  /** Each object is given out once. `passed` if the list has nothing at its place. */
  async take(
    key: string,
    world: World,
    others: number,
  ): Promise<StoredObject | 'passed' | undefined> {
    // The order only tells when to stop reading: nothing is concluded from it.
    // One run reads ahead as a page runs low, so that the others need not wait at its end.
    const isStocked = (): boolean =>
      this.#reading !== undefined || (this.#kept[0]?.objects.size ?? 0) * 4 > this.#paging.pageSize;
    await this.#readUntil(() => key <= this.#lastKey && isStocked(), world, others);
    for (const { objects } of this.#kept) {
      const object = objects.get(key);
      if (!object) continue;
      objects.delete(key);
      this.#count.answered++;
      return object;
    }
    return this.#state === 'complete' || key <= this.#lastKey ? 'passed' : undefined;
  }

  /** For a list of metadata: whether it has been read to its end, and the name was not in it. */
  async lacks(key: string, world: World, others: number): Promise<boolean> {
    await this.#readUntil(() => this.#names.has(key), world, others);
    const isAbsent = this.#state === 'complete' && !this.#names.has(key);
    if (isAbsent) this.#count.answered++;
    return isAbsent;
  }

  async #readUntil(isFarEnough: () => boolean, world: World, others: number): Promise<void> {
    const count = this.#count;
    count.asked++;
    while (this.#state === 'open' && !isFarEnough()) {
      if (!this.#reading && count.asked + others < count.pages * this.#paging.pageCost) return;
      this.#reading ??= this.#readPage(world).then(() => {
        this.#reading = undefined;
      });
      await this.#reading;
    }
  }

  /** Never rejects: whatever is wrong, the run's own get will say it better. */
  async #readPage(world: World): Promise<void> {
    const { request, subject } = this.#call;
    const page: Page = { objects: new Map(), bytes: 0 };
    const meter = ({ length }: Uint8Array): void => {
      page.bytes += length;
      if (page.bytes > MAX_BYTES) throw new OversizeError('the page is too large');
    };
    const limit = String(this.#paging.pageSize);
    const query = { ...request.query, limit, ...(this.#token && { continue: this.#token }) };

    this.#count.pages++;
    const answer = await world
      .kube({ ...this.#call, request: { ...request, query, meter, timeoutMs: PAGE_TIMEOUT_MS } })
      .catch(() => undefined);
    const body = answer?.status === 200 ? answer.body : undefined;
    if (!isJsonObject(body) || !isJsonObject(body.metadata) || !isListOfObjects(body.items)) {
      this.#state = 'failed';
      return;
    }

    for (const item of body.items) {
      this.#lastKey = keyOf(item.metadata);
      if (request.accept === METADATA_LIST) this.#names.add(this.#lastKey);
      // Items of built-in kinds come without their type.
      else
        page.objects.set(
          this.#lastKey,
          Object.assign(item, { apiVersion: body.apiVersion, kind: subject?.kind }),
        );
    }
    this.#keep(page);
    this.#token = typeof body.metadata.continue === 'string' ? body.metadata.continue : undefined;
    if (!this.#token) this.#state = 'complete';
  }

  #keep(page: Page): void {
    let room = MAX_BYTES;
    this.#kept = [page, ...this.#kept].filter(({ objects, bytes }) => {
      if (objects.size > 0) room -= bytes;
      return objects.size > 0 && room >= 0;
    });
  }
}

function isListOfObjects(items: unknown): items is StoredObject[] {
  return Array.isArray(items) && items.every((item) => typeof item?.metadata?.name === 'string');
}
