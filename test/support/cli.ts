import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { RUNNER_SERVICE_ACCOUNT } from '../../shared/deploy/rbac.ts';
import { kubeconfigOf } from '../../shared/testing/service-accounts.ts';
import { BRIEF_NODE } from './brief-node.ts';

export const REPO = join(import.meta.dirname, '../..');

/** A folder for one test, with these files in it. An object is written as YAML. */
export function makeProject(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'kubewake-test-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  symlinkSync(join(REPO, 'node_modules'), join(directory, 'node_modules'));
  writeFiles(directory, { 'package.json': '{"type":"module"}', ...files });
  return directory;
}

export function writeFiles(directory: string, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(
      join(directory, name),
      typeof content === 'string' ? content : stringify(content),
    );
  }
}

/**
 * A project whose kubewake.yaml reaches each test cluster, by its name, as a ServiceAccount that
 * holds only what `kubewake manifests rbac` prints.
 */
export async function projectUnderRbac(clusters, config, files = {}) {
  const names = Object.keys(clusters);
  const entries = names.map((name) => [name, { kubeconfig: `./${name}.kubeconfig` }]);
  const directory = makeProject({
    ...files,
    'kubewake.yaml': { clusters: Object.fromEntries(entries), ...config },
  });

  for (const name of names) {
    const { stdout, stderr } = await kubewake(directory, ['manifests', 'rbac', '--cluster', name]);
    expect(stderr).toBe('');
    await clusters[name].apply(...parseAllDocuments(stdout).map((document) => document.toJS()));
    writeFiles(directory, {
      [`${name}.kubeconfig`]: await kubeconfigOf(clusters[name], RUNNER_SERVICE_ACCOUNT),
    });
  }
  return directory;
}

/** Starts the command line in a process of its own, which ends with the test at the latest. */
export function startKubewake(directory: string, args: string[], env = {}) {
  const child = spawn(process.execPath, [...BRIEF_NODE, join(REPO, 'cli/bin.js'), ...args], {
    cwd: directory,
    // No test may find a real cluster by default.
    env: {
      ...process.env,
      KUBECONFIG: join(directory, 'no-kubeconfig'),
      KUBERNETES_SERVICE_HOST: '',
      FORCE_COLOR: undefined,
      ...env,
    },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  const exited = once(child, 'close').then(([code]) => ({ code, ...output }));

  const stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(() => stop('SIGKILL').then(() => {}));
  const closeOutput = () => child.stdout.destroy();
  return {
    pid: child.pid,
    output,
    exited,
    stop,
    closeOutput,
    logs: () => jsonLines(output.stdout),
  };
}

/** Runs a command to its end: `{ code, stdout, stderr }`. */
export function kubewake(directory: string, args: string[], env = {}) {
  return startKubewake(directory, args, env).exited;
}

/** The complete lines of the text, parsed. */
export function jsonLines(text: string) {
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** Every byte under a folder, as text to search. */
export function contentsOf(directory: string) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('\n');
}
