import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { unzipSync } from 'fflate';
import { expect } from 'vitest';
import { modeOf } from '../../shared/deploy/bundle/files.ts';
import { BRIEF_NODE } from '../support/brief-node.ts';
import { makeProject, REPO, writeFiles } from '../support/cli.ts';
import { condaEnvironment } from '../support/conda.ts';
import { awsEnvironment } from '../support/moto.ts';

/** Packaging needs no AWS, so its endpoint is a closed port. */
const OFFLINE = awsEnvironment('http://127.0.0.1:1');

/** Runs a program to its end: `{ code, output }`. */
function run(program: string, args: string[], cwd: string, env = {}) {
  const options = { cwd, env: { ...process.env, ...OFFLINE, FORCE_COLOR: '0', ...env } };
  return promisify(execFile)(program, args, options).then(
    ({ stdout, stderr }) => ({ code: 0, output: stdout + stderr }),
    ({ code, stdout, stderr }) => ({ code, output: stdout + stderr }),
  );
}

/** The repository's own serverless.yml, for a project in another folder. */
export function deployFiles() {
  const read = (name: string) => readFileSync(join(REPO, name), 'utf8');
  return {
    'serverless.yml': read('serverless.yml'),
    'serverless.cjs': read('serverless.cjs').replace('./cli/', `${REPO}/cli/`),
  };
}

/** Makes a folder that outlasts one test into such a project. */
export function setUpProject(directory: string, files) {
  symlinkSync(join(REPO, 'node_modules'), join(directory, 'node_modules'));
  writeFiles(directory, { 'package.json': '{"type":"module"}', ...deployFiles(), ...files });
}

export function serverless(directory: string, args: string[], env = {}) {
  const program = join(REPO, 'node_modules/.bin/serverless');
  return run(process.execPath, [...BRIEF_NODE, program, ...args], directory, env);
}

/** Runs `serverless package` on a kubewake.yaml, in a project that lasts as long as the test. */
export function packageConfig(config, files = {}) {
  return packageProject(makeProject({ ...deployFiles(), 'kubewake.yaml': config, ...files }));
}

/** Gives the template, and each function by its reconciler's id, or `bridge`. */
export async function packageProject(directory: string, stage = 'dev') {
  const { code, output } = await serverless(directory, ['package', '--stage', stage]);
  if (code !== 0) throw new Error(output);

  const templateFile = join(directory, '.serverless/cloudformation-template-update-stack.json');
  const template = JSON.parse(readFileSync(templateFile, 'utf8'));
  return { directory, template, templateFile, functions: functionsIn(template, directory) };
}

/** Those of the project's last build. */
export function functionsIn(template, directory: string) {
  const functions = {};
  for (const { Type, Properties } of Object.values(template.Resources)) {
    const [, id] = /^Kubewake (\S+),/.exec(Properties?.Description) ?? [];
    if (Type === 'AWS::Lambda::Function' && id) functions[id] = functionOf(Properties, directory);
  }
  return functions;
}

function functionOf(properties, project: string) {
  const name = basename(properties.Code.S3Key, '.zip');
  const zip = readFileSync(join(project, '.kubewake/build', `${name}.zip`));
  const files = unzipSync(zip);

  /** Returns the folder that it is unpacked in. */
  const unpack = (): string => {
    const root = join(project, 'unpacked', name);
    rmSync(root, { recursive: true, force: true });
    for (const [path, bytes] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), bytes, { mode: modeOf(path) });
    }
    return root;
  };

  /** Has a fresh process do what Lambda does at a cold start, with access to the bundle only. */
  const expectToLoad = async (): Promise<void> => {
    const root = unpack();
    const script = "console.log(typeof (await import('./index.js')).handler)";
    const flags = ['--permission', `--allow-fs-read=${root}`, '--input-type=module'];
    const env = { KUBEWAKE_ACCOUNT: '123456789012', LAMBDA_TASK_ROOT: root };
    const loaded = await run(process.execPath, [...flags, '--eval', script], root, env);
    expect(loaded).toEqual({ code: 0, output: 'function\n' });
  };
  return { properties, zip, files, unpack, expectToLoad };
}

/** What cfn-lint says of templates: `{ code, output }`. */
export async function cfnLint(...templateFiles: string[]) {
  const bin = await condaEnvironment('cfn-lint', ['cfn-lint=1.47.1']);
  // The package's own launcher does not start.
  const main = 'import gc; gc.disable(); from cfnlint.runner import main; main()';
  return run(join(bin, 'python'), ['-W', 'ignore', '-c', main, ...templateFiles], REPO);
}
