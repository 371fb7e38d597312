import type { ObjectKey } from '../../events/index.ts';
import type { HandlerBackend } from '../backend/ports.ts';
import type { Streak } from '../backend/run-record.ts';
import type { Admit } from '../claim/gate.ts';
import type { RunEnvironment } from '../run/environment.ts';
import type { RecentWrites } from './echoes.ts';
import type { HotObjects } from './reads/hot-objects.ts';
import type { Listings } from './reads/listings.ts';

export interface Environment extends RunEnvironment {
  backend: HandlerBackend;
  /** Absent where no claim is needed: for an observing reconciler, and in tests. */
  admit?: Admit;
  /** One for each reconciler. Absent where each read is sent when the run makes it, as in tests. */
  listings?: Listings;
  /** Where the bus is in this process, and can ask it. */
  recentWrites?: RecentWrites;
  /** Where the bridge is in this process, and shows it each change. */
  hotObjects?: HotObjects;
  /** Hears of each run that leaves its object looping. */
  onLooping?(key: ObjectKey, streak: Streak): void;
}
