import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import LongestFirst from './test/support/longest-first.ts';
import { fastFiles, scenarioFilesAmong, TEST_FILES } from './test/support/suites.ts';

// Workers, and the programs that tests start, inherit these. The first halves a command's start.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, 'node_modules/.cache/node');
// These trade memory for time in Go's programs: kube-apiserver, etcd, esbuild, tsc and Helm.
process.env.GOGC ??= '200';
// Many of them share the cores, and their idle threads would spin.
process.env.GOMAXPROCS ??= `${Math.ceil(availableParallelism() / 4)}`;
process.env.GODEBUG ??= 'gcshrinkstackoff=1,madvdontneed=0,memprofilerate=0';
// With glibc, a program then keeps the memory that it frees, and has fewer page faults.
process.env.GLIBC_TUNABLES ??= [
  'hugetlb=1',
  'top_pad=4194304',
  'trim_threshold=268435456',
  'mmap_threshold=33554432',
  'arena_max=1',
]
  .map((setting) => `glibc.malloc.${setting}`)
  .join(':');

const scenarioFiles = scenarioFilesAmong(process.argv.slice(2));

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'fast' ? fastFiles() : [...TEST_FILES, ...scenarioFiles],
    globalSetup: mode === 'fast' ? [] : ['test/support/global-setup.ts'],
    ...(scenarioFiles.length > 0 && {
      runner: './test/support/scenario-runner.ts',
      includeTaskLocation: true,
    }),
    // Node runs the sources itself, as it does for users, and each worker loads them once.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    isolate: false,
    // A worker has no core to spare for collecting and compiling on the side.
    execArgv: [
      '--min-semi-space-size=32',
      '--single-threaded-gc',
      '--no-maglev-inlining',
      '--invocation-count-for-turbofan=30000',
    ],
    setupFiles: ['test/support/each-file.ts'],
    tags: [{ name: 'long', description: '`npm test` tries a sample, and `test:long` all of it' }],
    ...(process.env.CI === 'true' && {
      reporters: ['default', './test/support/no-skips-reporter.ts'],
    }),
    // Generous, as they only end a test that hangs: no test measures time.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // Most looks are requests, which take CPU time from whatever is awaited.
    expect: { poll: { timeout: 60_000, interval: 200 } },
    sequence: { sequencer: LongestFirst },
    // More than the cores, as a test waits for half of its time. Each may hold a gigabyte of control planes.
    maxWorkers: Math.min(availableParallelism() + 2, 6),
  },
}));
