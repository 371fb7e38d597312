import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { stringify } from 'yaml';
import { resolveOperator } from '../../cli/operators.ts';
import { loadProject } from '../../cli/project.ts';
import { PodTransitionRule } from '../../functions/pod-transition-rule/resource.ts';
import { onFirstUse } from '../../shared/base/concurrency.ts';
import { UserError } from '../../shared/base/errors.ts';
import { loggerOf } from '../../shared/base/log.ts';
import type { Installation } from '../../shared/config/installation.ts';
import { apiOver, installCrds } from '../../shared/deploy/apply-manifests.ts';
import { crdOf } from '../../shared/deploy/crd/crd.ts';
import { startControlPlane } from '../../shared/testing/control-plane/control-plane.ts';
import { Gadget } from '../operators/gadgets.ts';
import { Cluster } from './cluster.ts';
import { FLEET } from './objects.ts';
import { Program } from './program.ts';

export const REPO = join(import.meta.dirname, '../..');

export const EXAMPLE = join(REPO, 'examples/greeting');

const execute = promisify(execFile);

export interface Settings {
  rounds: number;
  scale: number;
  profile?: string;
}

/** The `operators` of a kubewake.yaml. */
export type Operators = Record<string, object>;

/** What the measures share: one control plane, a scratch folder, and the means to start programs. */
export class Lab implements AsyncDisposable {
  readonly cluster: Cluster;
  readonly #settings: Settings;
  readonly #scratch: string;
  readonly #built = onFirstUse(() => execute(process.execPath, [join(REPO, 'scripts/build.ts')]));
  #paths = 0;

  static async open(settings: Settings): Promise<Lab> {
    if (process.platform !== 'linux') {
      throw new UserError('the benchmark reads memory and CPU time from /proc; run it on Linux');
    }
    const log = loggerOf((_, line) => console.error(line));
    const plane = await startControlPlane({ log, isUntuned: true });
    const { resources = [] } = await resolveOperator(join(EXAMPLE, 'functions/greeting'));
    const crds = [Gadget, PodTransitionRule, ...resources].map((resource) => crdOf(resource));
    await installCrds(apiOver(plane.connection, 'bench'), crds);

    const scratch = await mkdtemp(join(tmpdir(), 'kubewake-bench-'));
    await symlink(join(REPO, 'node_modules'), join(scratch, 'node_modules'));
    return new Lab(settings, new Cluster(plane), scratch);
  }

  private constructor(settings: Settings, cluster: Cluster, scratch: string) {
    this.#settings = settings;
    this.cluster = cluster;
    this.#scratch = scratch;
  }

  /** A second lab, with a control plane of its own. */
  twin(): Promise<Lab> {
    return Lab.open(this.#settings);
  }

  scaled(count: number): number {
    return Math.max(2, Math.round(count * this.#settings.scale));
  }

  /** A new name in the scratch folder. */
  path(name: string): string {
    return join(this.#scratch, `${++this.#paths}-${name}`);
  }

  /** Runs the sides in turn, in reverse order every other round, and gives each one's results. */
  async alternate<Side extends string, Result>(
    sides: Record<Side, () => Promise<Result>>,
    roundsFactor = 1,
  ): Promise<Record<Side, Result[]>> {
    const turns = Object.entries<() => Promise<Result>>(sides).map(([side, run]) => {
      const results: Result[] = [];
      return { side, run, results };
    });
    for (let round = 0; round < this.#settings.rounds * roundsFactor; round++) {
      for (const { run, results } of turns) results.push(await run());
      turns.reverse();
    }
    const bySide = Object.fromEntries(turns.map(({ side, results }) => [side, results]));
    // `fromEntries` forgets which keys there were.
    return bySide as Record<Side, Result[]>;
  }

  async install(operators: Operators, aws: object = {}): Promise<Installation> {
    return loadProject({ config: await this.#configOf(operators, aws) });
  }

  /** `kubewake run` on a new state directory, with every default: history, logs and durability. */
  async kubewake(
    operators: Operators,
    state = this.path('state'),
    flags: string[] = [],
    env: NodeJS.ProcessEnv = {},
  ): Promise<Program> {
    const config = await this.#configOf(operators);
    const args = ['run', '--config', config, '--state-dir', state, ...flags];
    return this.#node(join(REPO, 'cli/bin.js'), args, env);
  }

  /** The same from the package as it is published, for the project in `examples/greeting`. */
  async greeter(state: string): Promise<Program> {
    await this.#built();
    const config = join(EXAMPLE, 'kubewake.yaml');
    const args = ['run', '--config', config, '--state-dir', state];
    return this.#node(join(REPO, 'dist/cli/main.js'), args);
  }

  /** Another command of `kubewake`. */
  async command(args: string[], operators: Operators, state: string): Promise<Program> {
    const project = ['--config', await this.#configOf(operators), '--state-dir', state];
    return this.#node(join(REPO, 'cli/bin.js'), [...args, ...project]);
  }

  /** A command of `kubewake` that has no project. */
  bare(args: string[]): Program {
    return this.#node(join(REPO, 'cli/bin.js'), [...args, '--config', this.path('absent.yaml')]);
  }

  /** One of `bench/programs`. It is compiled first, or it would pay for Node's type stripping. */
  async program(name: string, args: string[] = [], env: NodeJS.ProcessEnv = {}): Promise<Program> {
    const outfile = this.path(`${name}.mjs`);
    const entryPoints = [join(REPO, `bench/programs/${name}.ts`)];
    await build({ entryPoints, outfile, bundle: true, packages: 'external', format: 'esm' });
    return this.#node(outfile, args, env);
  }

  /** It gets nothing of this process's environment, so it can find no other cluster or account. */
  start(file: string, args: string[], env: NodeJS.ProcessEnv = {}): Program {
    const base = { HOME: this.#scratch, KUBECONFIG: this.cluster.plane.kubeconfig };
    return new Program({ file, args, env: { ...base, ...env }, logFile: this.path('log') });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.cluster.plane.stop();
    await rm(this.#scratch, { recursive: true, force: true });
  }

  #node(file: string, args: string[], env?: NodeJS.ProcessEnv): Program {
    const { profile } = this.#settings;
    const flags = profile ? ['--cpu-prof', `--cpu-prof-dir=${resolve(profile)}`] : [];
    return this.start(process.execPath, [...flags, file, ...args], env);
  }

  async #configOf(operators: Operators, aws: object = {}): Promise<string> {
    const file = join(this.path('project'), 'kubewake.yaml');
    const fleet = { in: 'default', from: 'secrets', namespace: FLEET };
    const clusters = {
      default: { kubeconfig: this.cluster.plane.kubeconfig },
      ...(Object.values(operators).some((each) => 'clusters' in each) && { [FLEET]: { fleet } }),
    };
    await mkdir(join(file, '..'));
    await writeFile(file, stringify({ clusters, operators, aws }));
    return file;
  }
}

/** The entry in kubewake.yaml of one of `bench/operators`. */
export function benchOperator(name: string, options: object = {}): Operators {
  return { [name]: { use: join(REPO, `bench/operators/${name}.ts`), ...options } };
}
