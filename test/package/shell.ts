import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { awsEnvironment } from '../support/moto.ts';

/** What npm and vitest have added for this test run. */
const INHERITED = /^(npm_(?!config_(cache|registry|userconfig)$)|VITEST|NODE_(ENV|PATH)$|INIT_CWD)/;

/** A user's shell: the system's Node, none of this checkout's tools, no cluster and no AWS. */
function environmentIn(directory: string) {
  const entries = Object.entries(process.env).filter(([name]) => !INHERITED.test(name));
  const path = process.env.PATH.split(delimiter).filter((each) => !each.includes('node_modules'));
  return {
    ...Object.fromEntries(entries),
    ...awsEnvironment('http://127.0.0.1:1'),
    PATH: path.join(delimiter),
    KUBECONFIG: join(directory, 'no-kubeconfig'),
    KUBERNETES_SERVICE_HOST: '',
    FORCE_COLOR: undefined,
    NO_COLOR: '1',
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    npm_config_fund: 'false',
    npm_config_logs_max: '0',
    npm_config_update_notifier: 'false',
  };
}

/** Starts a command in a process group of its own, which `interrupt` reaches as Ctrl-C does. */
export function start(directory: string, program: string, ...args: string[]) {
  const child = spawn(program, args, {
    cwd: directory,
    env: environmentIn(directory),
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }
  const exited = once(child, 'close').then(([code]) => ({ code, output }));

  const interrupt = () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGINT');
    return exited;
  };
  return { output: () => output, exited, interrupt };
}

/** Runs a command that must succeed, and gives its output. */
export async function succeed(directory: string, program: string, ...args: string[]) {
  const { code, output } = await start(directory, program, ...args).exited;
  expect(code, `${program} ${args.join(' ')}\n${output}`).toBe(0);
  return output;
}
