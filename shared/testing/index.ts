export type { Recording } from '../history/recording.ts';
export type { Outcome } from '../history/run-summary.ts';
export type { Call, EffectCall, FetchCall, Interceptor, KubeCall } from '../reconcile/world.ts';
export { type CrashExploration, type CrashReport, exploreCrashes } from './explore-crashes.ts';
export { type ReplayedRun, replayRecording } from './replay-recording.ts';
export { TestClock } from './test-clock.ts';
export { startTestCluster, type TestCluster, type TestClusterOptions } from './test-cluster.ts';
export {
  type RunOptions,
  type SettleOptions,
  type TestOperator,
  type TestOperatorOptions,
  testOperator,
} from './test-operator.ts';
export { apiFailure, type TestRun, writesOf } from './test-run.ts';
