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

/** Many tests have the same project. */
const printedRbac = new Map();

async function printRbac(directory: string, cluster: string) {
  const { stdout, stderr } = await kubewake(directory, ['manifests', 'rbac', '--cluster', cluster]);
  expect(stderr).toBe('');
  return stdout;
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
    const inputs = JSON.stringify([name, names, config, files]);
    const printed = printedRbac.get(inputs) ?? (await printRbac(directory, name));
    printedRbac.set(inputs, printed);
    await clusters[name].apply(...parseAllDocuments(printed).map((document) => document.toJS()));
    writeFiles(directory, {
      [`${name}.kubeconfig`]: await kubeconfigOf(clusters[name], RUNNER_SERVICE_ACCOUNT),
    });
  }
  return directory;
}

/** Starts the command line in a process of its own, which ends with the test at the latest. */
export function startKubewake(directory: string, args: string[], env = {}, flags = BRIEF_NODE) {
  // `run` changes a flag of V8's before it loads, and each would discard what the other has compiled.
  const cache = join(process.env.NODE_COMPILE_CACHE, args[0] === 'run' ? 'run' : '');
  const child = spawn(process.execPath, [...flags, join(REPO, 'cli/bin.js'), ...args], {
    cwd: directory,
    // No test may find a real cluster by default.
    env: {
      ...process.env,
      KUBECONFIG: join(directory, 'no-kubeconfig'),
      KUBERNETES_SERVICE_HOST: '',
      FORCE_COLOR: undefined,
      NODE_COMPILE_CACHE: cache,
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
