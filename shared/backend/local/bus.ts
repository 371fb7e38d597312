import {
  type BusEvent,
  type EventPattern,
  envelopeOf,
  isBackground,
} from '../../../events/index.ts';
import { compilePattern } from '../../base/event-pattern.ts';
import { stringifyJson } from '../../base/json-text.ts';
import type { Clock } from '../../base/time.ts';
import type { Bus } from '../ports.ts';
import type { Commit, Haste } from './group-commit.ts';
import type { LocalHistory } from './history.ts';
import { type LocalQueues, laneOf } from './queues.ts';

interface Parts {
  rules: Readonly<Record<string, EventPattern>>;
  isNeedless?(queue: string, event: BusEvent): boolean;
  commit: Commit;
  history: LocalHistory;
  queues: LocalQueues;
  clock: Clock;
}

/** Stores each event, and queues it for each rule that matches, in one transaction. */
export function localBus({ rules, isNeedless, commit, history, queues, clock }: Parts): Bus {
  const routes = Object.entries(rules).map(([queue, pattern]) => ({
    queue,
    matches: compilePattern(pattern),
  }));

  const queuesFor = (event: BusEvent): string[] => {
    const envelope = envelopeOf(event);
    return routes
      .filter(({ queue, matches }) => matches(envelope) && !isNeedless?.(queue, event))
      .map(({ queue }) => queue);
  };

  const deliver = (event: BusEvent, to: readonly string[]): void => {
    const json = stringifyJson(event);
    if (event.type !== 'wake') history.addEvent(event, json);
    for (const queue of to) {
      // Again, as the event of a write may come just before its answer.
      if (isNeedless?.(queue, event)) continue;
      // Spliced, so that a large object is serialised once for the store and every queue.
      const header = JSON.stringify({ ...envelopeOf(event), detail: undefined });
      const lane = laneOf(event.member, mayWait(event));
      queues.add(queue, `${header.slice(0, -1)},"detail":${json}}`, clock.now(), lane);
    }
  };

  return {
    publish(events) {
      const routed = events.map((event) => ({ event, to: queuesFor(event) }));
      const fresh = routed.flatMap(({ event, to }) =>
        to.length > 0 && !mayWait(event) ? event : [],
      );
      return commit(() => {
        for (const { event, to } of routed) deliver(event, to);
      }, hasteFor(fresh));
    },
  };
}

/** The event of a run's write often overtakes the answer, which may show it to be an echo. */
function hasteFor(fresh: readonly BusEvent[]): Haste {
  if (fresh.length === 0) return 'ordinary';
  const areOurs = fresh.every(
    (event) => event.type !== 'wake' && event.writer?.startsWith('kubewake/'),
  );
  return areOurs ? 'patient' : 'urgent';
}

/** A wake of every object is spread at once, so that the runs after it can stand for it. */
function mayWait(event: BusEvent): boolean {
  return isBackground(event) && (event.type !== 'wake' || event.objects !== undefined);
}
