import { isJsonObject } from '../base/json.ts';
import { tryParseJson } from '../base/json-text.ts';
import { type Clock, sleep } from '../base/time.ts';
import { apiErrorOf, OversizeError } from '../kube/errors.ts';
import type { WatchedObject } from './index-entry.ts';
import { hasMetadata } from './kind-api.ts';
import { lineSplitter } from './lines.ts';

/** One line of a watch. A bookmark's object holds a resourceVersion and nothing else. */
interface Notice {
  type: 'changed' | 'deleted' | 'bookmark';
  object: WatchedObject;
}

/** A busy watch is read so often, as each read costs more than a line. Large chunks show a backlog. */
const GATHER_MS = 25;
const SMALL_CHUNK_BYTES = 16_384;
const BUSY = { lines: 25, withinMs: 250 };

/**
 * The lines of a watch, chunk by chunk, until it ends, breaks or is silent for `idleMs`. All three
 * are routine and mean "connect again". The time that the consumer takes is not silence.
 */
export async function* linesOf(
  body: AsyncIterable<Uint8Array>,
  idleMs: number,
  hangUp: () => void,
  clock: Clock,
): AsyncGenerator<string[]> {
  const split = lineSplitter();
  const isBusy = busyMeter(clock);
  let deadline = setTimeout(hangUp, idleMs);
  try {
    for await (const chunk of body) {
      clearTimeout(deadline);
      const lines = split(chunk);
      yield lines;
      if (isBusy(lines.length) && chunk.length < SMALL_CHUNK_BYTES) await sleep(GATHER_MS);
      deadline = setTimeout(hangUp, idleMs);
    }
  } catch (error) {
    if (error instanceof OversizeError) throw error;
    // If the cause lasts, the next attempt to connect reports it.
  } finally {
    clearTimeout(deadline);
  }
}

/** Is told of each read's lines, and says whether they have been coming fast. */
function busyMeter(clock: Clock): (lines: number) => boolean {
  let [since, count, wasBusy] = [0, 0, false];
  return (lines) => {
    const now = clock.now();
    if (Math.abs(now - since) > BUSY.withinMs) {
      wasBusy = count >= BUSY.lines && now - since < 2 * BUSY.withinMs;
      [since, count] = [now, 0];
    }
    count += lines;
    return wasBusy;
  };
}

/** Throws the error that a line carries: a watch that began with 200 has no other way to fail. */
export function noticeOf(line: string): Notice {
  const parsed = tryParseJson(line);
  const { type, object } = isJsonObject(parsed) ? parsed : {};

  if (type === 'ERROR' && isJsonObject(object)) {
    throw apiErrorOf({ status: typeof object.code === 'number' ? object.code : 500, body: object });
  }
  if (hasMetadata(object)) {
    if (type === 'ADDED' || type === 'MODIFIED') return { type: 'changed', object };
    if (type === 'DELETED') return { type: 'deleted', object };
    if (type === 'BOOKMARK') return { type: 'bookmark', object };
  }
  throw new Error('the server sent a line that is not a watch event');
}
