import type { ObjectRef } from '../../events/index.ts';
import type { HandlerBackend } from '../backend/ports.ts';
import type { Logger } from '../base/log.ts';
import type { Clock } from '../base/time.ts';
import type { SecretRef } from '../config/options.ts';
import type { RunSummary } from '../history/run-summary.ts';
import type { Connections } from '../kube/connection.ts';
import type { Deadline } from './deadline.ts';
import type { World } from './world.ts';

/** All that differs between Lambda, a laptop and a test. */
export interface Environment {
  backend: HandlerBackend;
  connections: Connections;
  clock: Clock;
  log: Logger;
  /** Tells, in each run's summary, which code made it. */
  codeVersion: string;
  readSecret(option: SecretRef): Promise<string>;
  /** Hears of every run, for metrics. */
  onRun?(summary: RunSummary): void;
  /** Lets a test that abandons an invocation clear its timers. */
  onDeadline?(deadline: Deadline): void;
  /** Lets a test stand between a run and the live world. */
  wrapWorld?(world: World, run: { id: string; reconciler: string; key: ObjectRef }): World;
}
