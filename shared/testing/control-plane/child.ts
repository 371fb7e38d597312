import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { sleep } from '../../base/time.ts';

const KEPT_OUTPUT = 4_000;
const START_TIMEOUT_MS = 150_000;
const POLL_MS = 100;

// The shell becomes the program, and leaves behind a watcher that reads a pipe from this process.
// However this process ends, the kernel closes that pipe. The watcher keeps the process group in
// being, so the id that it kills cannot have passed to a stranger.
const TETHER = `
scratch=$1; shift
exec 3<&0
{ read -r _ <&3; kill -KILL $$; [ -z "$scratch" ] || rm -rf "$scratch" || { sleep 1; rm -rf "$scratch"; }; } >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-
`;

export interface Child {
  /** Resolves, with its last output, if it ends without having been stopped. */
  readonly crashed: Promise<Error>;
  /** Polls until `ready` holds. Rejects, with its last output, if it ends or takes too long. */
  waitUntil(ready: () => Promise<boolean>): Promise<void>;
  /** Kills it outright: there is nothing to save, and a graceful API server takes many seconds. */
  stop(): Promise<void>;
}

/** Starts a program that cannot outlive this process. `scratch` is deleted when it ends. */
export function startChild(
  program: string,
  flags: Record<string, string | number | boolean>,
  scratch = '',
): Child {
  const name = basename(program);
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  // Detached, so that Ctrl-C reaches only us and we can still use it while we shut down.
  const child = spawn('/bin/sh', ['-c', TETHER, name, scratch, program, ...args], {
    detached: true,
    // etcd takes settings from ETCD_* variables, and refuses those that repeat a flag.
    env: {
      PATH: process.env.PATH,
      GOGC: process.env.GOGC,
      GOMAXPROCS: process.env.GOMAXPROCS,
      GODEBUG: process.env.GODEBUG,
      ETCD_UNSUPPORTED_ARCH: process.arch === 'arm64' ? 'arm64' : undefined,
    },
  });

  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-KEPT_OUTPUT);
    });
  }
  const failure = (what: string) =>
    new Error(`${name} ${what}. Its last output:\n${output.trim()}`);

  let stopping = false;
  let end: Error | undefined;
  const crashed = Promise.withResolvers<Error>();
  const ended = new Promise<Error>((resolve) => {
    child.once('error', (cause) => resolve(new Error(`cannot start ${program}`, { cause })));
    child.once('close', (code, signal) =>
      resolve(failure(`ended with ${signal ?? `status ${code}`}`)),
    );
  }).then((error) => {
    end = error;
    if (!stopping) crashed.resolve(error);
  });

  return {
    crashed: crashed.promise,
    async waitUntil(ready) {
      const deadline = Date.now() + START_TIMEOUT_MS;
      while (!(await ready().catch(() => false))) {
        if (end) throw end;
        if (Date.now() > deadline) throw failure('did not become ready');
        await sleep(POLL_MS);
      }
    },
    async stop() {
      stopping = true;
      child.kill('SIGKILL');
      await ended;
    },
  };
}
