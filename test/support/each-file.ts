import { flushCompileCache } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { afterAll, vi } from 'vitest';
import { shareRuntime } from '../../cli/operators.ts';

// The examples import `kubewake` as users do. Here that must be the sources, and never dist/.
shareRuntime();

const { stackTraceLimit } = Error;

// The next file runs in the same process.
afterAll(() => {
  vi.unstubAllEnvs().restoreAllMocks().useRealTimers();
  // A command that a test runs in this process takes that for its own.
  Error.stackTraceLimit = stackTraceLimit;
  setFlagsFromString('--heap-growing-percent=0');
  // Node writes it at a process's end, but a worker is killed.
  flushCompileCache();
});
