import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { operatorFile, publicModuleFile } from '../../cli/operators.ts';
import { silentLogger } from '../../shared/base/log.ts';
import { loadInstallation } from '../../shared/config/file/load.ts';
import { buildBundles } from '../../shared/deploy/bundle/bundles.ts';
import { compileOperator, compileWebhooks } from '../../shared/deploy/bundle/compile.ts';
import { zipOf } from '../../shared/deploy/bundle/files.ts';
import { bundledOptions } from '../../shared/deploy/bundle/options.ts';
import { programsOf } from '../../shared/deploy/bundle/programs.ts';
import { artifactNameOf, writeBundles } from '../../shared/deploy/bundle/write.ts';
import {
  ConfigMap,
  defineOperator,
  defineReconciler,
  pathOption,
  secretOption,
} from '../../shared/index.ts';
import { OVERLAP_MS, PERIOD_MS, STOP_MS, watchTimeMs } from '../../shared/lambda/bridge-timing.ts';
import { readBundledConfig } from '../../shared/lambda/bundled-config.ts';
import { certificateFor } from '../support/certificates.ts';
import { makeProject, REPO } from '../support/cli.ts';
import { listenOnLoopback } from '../support/loopback.ts';
import { awsEnvironment } from '../support/moto.ts';
import { scratchDirectory } from '../support/scratch-directory.ts';
import { packageConfig } from './package.ts';
import { bytesAtStart, filesAtStart, GERMAN, holds } from './start-size.ts';

const optional = {
  helmPath: pathOption(),
  template: pathOption(),
  note: z.string(),
  token: secretOption(),
};
const charts = defineOperator({
  name: 'charts',
  options: z
    .object({ ...optional, sets: z.record(z.string(), z.array(z.union([z.int(), pathOption()]))) })
    .partial(),
  reconcilers: ({ helmPath: path }) => [
    defineReconciler({
      name: 'render',
      for: ConfigMap,
      programs: path ? [{ name: 'helm', path }] : [],
      async reconcile() {},
    }),
    defineReconciler({ name: 'check', for: ConfigMap, async reconcile() {} }),
  ],
});

/** The start of a Linux program for that ELF machine. */
const elf = (machine: number) =>
  `\x7fELF\x02\x01\x01${'\0'.repeat(11)}${String.fromCharCode(machine)}\0`;
const X86_64 = elf(62);

/** A project with the options for `charts`. Its bundles hold `code` in the operator's place. */
async function project(options, files = {}, code = 'export default {};') {
  const directory = makeProject({
    'charts.ts': code,
    'kubewake.yaml': {
      clusters: { default: { kubeconfig: './admin' } },
      operators: { './charts.ts': options },
    },
    ...files,
  });
  const file = join(directory, 'kubewake.yaml');
  const installation = await loadInstallation(file, async () => charts, { builtIns: [] });
  const bridgeFile = join(REPO, 'functions/bridge/handler.ts');
  const target = { stack: { service: 'kubewake', stage: 'dev' }, architecture: 'x86_64' };
  const sources = { directory, bridgeFile, operatorFile, publicModuleFile };
  return {
    directory,
    sources,
    build: () => buildBundles(installation, target, sources, silentLogger),
    options: () => bundledOptions(installation.operators[0], directory),
    programs: (architecture) => programsOf(installation.reconcilers[0], architecture, silentLogger),
  };
}

async function unpack(bundle) {
  const folder = scratchDirectory();
  await writeBundles(new Map([['one', bundle]]), folder, 'unpacked');
  return join(folder, artifactNameOf('one', bundle));
}

const configOf = ({ files }) => JSON.parse(files.get('kubewake.json'));

describe('a build', () => {
  const options = { helmPath: './helm', template: './a.txt' };
  const files = { helm: X86_64, 'a.txt': 'text', admin: 'token: hunter2hunter2' };

  // A build takes seconds, so the tests share one.
  let shared;
  const built = () =>
    (shared ??= project(options, files).then(async ({ directory, build }) => ({
      directory,
      bundles: await build(),
    })));

  it('gives equal zips for an equal project in another folder', async () => {
    const { bundles } = await built();
    const again = await (await project(options, files)).build();
    const zip = (from) => Buffer.from(zipOf(from.get('render').files, 'render'));
    expect(zip(bundles).equals(zip(again))).toBe(true);
    expect(again.get('bridge').codeVersion).toBe(bundles.get('bridge').codeVersion);
  });

  it('gives new code a new code version, and the plan a new revision', async () => {
    const { bundles } = await built();
    const changed = await (await project(options, files, 'export default { a: 1 };')).build();
    const [before, after] = [bundles, changed].map((each) => ({
      codeVersion: configOf(each.get('check')).codeVersion,
      revision: configOf(each.get('bridge')).plan.revision,
    }));
    expect(after.codeVersion).not.toBe(before.codeVersion);
    expect(after.revision).not.toBe(before.revision);
  });

  it('holds no path of this machine, and no kubeconfig', async () => {
    const { directory, bundles } = await built();
    const places = [directory, realpathSync(REPO), realpathSync(join(REPO, 'node_modules'))];
    for (const bundle of bundles.values()) {
      const text = Buffer.concat([...bundle.files.values()]).toString();
      // A short name, such as /src, is also a part of other paths.
      const telling = places.map((path) => path.slice(1)).filter((path) => path.includes('/'));
      for (const mark of [...telling, 'hunter2']) expect(text.includes(mark), mark).toBe(false);
      expect(configOf(bundle).clusters).toEqual({
        default: {
          parameter: `/kubewake/kubewake/dev/${configOf(bundle).reconciler ?? 'bridge'}/cluster/default`,
        },
      });
    }

    const sources = [...bundles.get('render').files]
      .filter(([name]) => name.endsWith('.map'))
      .flatMap(([, map]) => JSON.parse(map).sources);
    expect(sources).toContain('node_modules/kubewake/shared/handler/handler.ts');
    expect(sources.filter((source) => /^(\.\.)?\//.test(source))).toEqual([]);
  });

  it('holds nothing of client-node, which only a kubeconfig on disk can need', async () => {
    for (const { files } of (await built()).bundles.values()) {
      const text = Buffer.concat([...files.values()]).toString();
      expect(text.match(/node_modules\/(@kubernetes|openid-client)/)?.[0]).toBeUndefined();
    }
  });

  it('holds nothing of the library that the testing kit generates specs with', async () => {
    for (const { files } of (await built()).bundles.values()) {
      const text = Buffer.concat([...files.values()]).toString();
      expect(text.match(/node_modules\/(fast-check|pure-rand)/)?.[0]).toBeUndefined();
    }
  });

  it('packages a program only with the function that runs it', async () => {
    const { bundles } = await built();
    const helms = (id) => [...bundles.get(id).files.keys()].filter((path) => path.includes('helm'));
    expect(['render', 'check', 'bridge'].map(helms)).toEqual([['bin/helm'], [], []]);
  });

  it('points path options at their copies, wherever it is unpacked', async () => {
    const root = await unpack((await built()).bundles.get('render'));
    const { instance } = readBundledConfig(root);
    expect(instance.options.helmPath).toBe(join(root, 'bin/helm'));
    expect(readFileSync(instance.options.template, 'utf8')).toBe('text');
  });
});

it('can fetch from a bundle, under a CA of its own', async () => {
  const tls = await certificateFor('127.0.0.1');
  const port = await listenOnLoopback(createServer(tls, (_, response) => response.end('hello')));
  const call = { url: `https://127.0.0.1:${port}`, ca: tls.cert, timeoutMs: 60_000, maxBytes: 99 };
  const code = `
    import { fetchOnce } from '${REPO}/shared/run/world/fetch.ts';
    console.log(String((await fetchOnce(${JSON.stringify(call)}, new AbortController().signal)).body));
    export default process.exit();`;

  const { sources } = await project({}, {}, code);
  const files = await compileOperator(join(sources.directory, 'charts.ts'), sources);
  const entry = join(await unpack({ files, codeVersion: '1' }), 'index.js');
  // The last two have undici take a parser that lies in a file of its own.
  for (const choice of [{}, { UNDICI_NO_WASM_SIMD: '1' }, { UNDICI_USE_MILO: '1' }]) {
    const env = { ...process.env, ...choice };
    expect((await promisify(execFile)(process.execPath, [entry], { env })).stdout).toBe('hello\n');
  }
});

describe("a reconciler's bundle", () => {
  async function compileOwn(statement: string) {
    const { sources } = await project({}, {}, `import * as z from 'zod'; ${statement}`);
    return compileOperator(join(sources.directory, 'charts.ts'), sources);
  }

  it('of webhooks starts with under 600 kB, with no YAML and no client for clusters', async () => {
    const uses = [join(REPO, 'examples/webapp/operator.ts')];
    const files = await compileWebhooks(uses, (await project({})).sources);
    expect(bytesAtStart(files)).toBeLessThan(600_000);
  });

  it('reads no file of OpenTelemetry unless an endpoint is set', async () => {
    const code = `
      import { ConfigMap, defineOperator, defineReconciler } from 'kubewake';
      const reconcilers = () => [defineReconciler({ name: 'check', for: ConfigMap, async reconcile() {} })];
      export default defineOperator({ name: 'charts', reconcilers });`;
    const { files, codeVersion } = (await (await project({}, {}, code)).build()).get('check');
    const isSdk = (name) => Buffer.from(files.get(`${name}.map`) ?? '').includes('@opentelemetry/');
    const rest = new Map([...files].filter(([name]) => !isSdk(name)));
    const entry = join(await unpack({ files: rest, codeVersion }), 'index.js');

    const closed = 'http://127.0.0.1:1';
    const start = (variables) => {
      const env = { ...awsEnvironment(closed), KUBEWAKE_ACCOUNT: '123456789012', ...variables };
      return promisify(execFile)(process.execPath, [entry], { env });
    };
    expect(await start({})).toEqual({ stdout: '', stderr: '' });
    const { stderr } = await start({ OTEL_EXPORTER_OTLP_ENDPOINT: closed });
    expect(stderr).toContain('no traces are sent: Cannot find module');
  });

  it("holds zod's locales only if a user's operator asks for one", async () => {
    const schema = 'export default z.object({ at: z.iso.date(), count: z.coerce.number() });';
    const plain = await compileOwn(schema);
    // With no library of its own, this is what the runtime costs.
    expect(bytesAtStart(plain)).toBeLessThan(750_000);
    expect(filesAtStart(plain).length).toBeLessThanOrEqual(5);
    expect(holds(plain, GERMAN)).toBe(false);
    expect(holds(await compileOwn(`z.config(z.locales.de()); ${schema}`), GERMAN)).toBe(true);
  });
});

it('leaves out a native addon, so that a package which can do without it loads', async () => {
  const operator = `
    import { ConfigMap, defineOperator, defineReconciler } from 'kubewake';
    import speed from './optional.cjs';
    if (speed !== 'slow') throw new Error(speed);
    const reconcilers = () => [defineReconciler({ name: 'own', for: ConfigMap, async reconcile() {} })];
    export default defineOperator({ name: 'own', reconcilers });`;
  const { functions } = await packageConfig(
    { operators: { './own.ts': {} } },
    {
      'own.ts': operator,
      'fast.node': 'compiled for the machine that packages',
      'optional.cjs': `
        require('node:path').join(__dirname, 'x');
        try { module.exports = require('./fast.node'); } catch { module.exports = 'slow'; }`,
    },
  );
  expect(Object.keys(functions.own.files).filter((path) => path.endsWith('.node'))).toEqual([]);
  await functions.own.expectToLoad();
});

it('tells a mistake through the framework, with its line and no stack', async () => {
  const config = 'operators:\n  pod-transition-rule: {}\naws: { keepHistroy: false }\n';
  const { message } = await packageConfig(config).catch((error) => error);
  expect(message).toContain('kubewake.yaml:3: unknown key "keepHistroy" under aws; did you mean');
  expect(message).not.toMatch(/\n\s+at /);
});

describe('options', () => {
  it('bring their files and folders along, wherever the schema has a path', async () => {
    const files = { 'a/x.txt': 'one', 'b/x.txt': 'two', 'b/deep/y.txt': 'three', 'b/.env': 'no' };
    const own = await project(
      { note: '/etc/hosts', sets: { first: [1, './a/x.txt', './b'] } },
      files,
    );
    const bundled = own.options();
    expect(bundled.options).toEqual({
      note: '/etc/hosts',
      sets: { first: [1, 'kubewake-bundle:files/0/x.txt', 'kubewake-bundle:files/1/b'] },
    });
    expect([...bundled.files.keys()]).toEqual([
      'files/0/x.txt',
      'files/1/b/deep/y.txt',
      'files/1/b/x.txt',
    ]);
  });

  it('keep a path that only the function will have', async () => {
    const template = '/opt/a-layer/template.txt';
    expect((await project({ template })).options().options).toEqual({ template });
  });

  it.each([
    ['a missing file', { template: './typo' }, {}, /charts\.template: .*typo does not exist/],
    [
      "a proxy's password",
      { note: 'http://scout:pw-7c1e@proxy.example' },
      {},
      /^(?!.*pw-7c1e)charts\.note holds a credential.*secretArn/,
    ],
    [
      'a private key',
      { template: './keys' },
      { 'keys/id': '-----BEGIN OPENSSH PRIVATE KEY-----' },
      /id holds a private key/,
    ],
    [
      'a kubeconfig',
      { template: './k' },
      { k: 'clusters: []\ncontexts: []' },
      /holds a kubeconfig/,
    ],
    [
      'one in JSON',
      { template: './k' },
      { k: '{"clusters":[],"contexts":[]}' },
      /holds a kubeconfig/,
    ],
  ])('may not name %s', async (_name, options, files, problem) => {
    expect((await project(options, files)).options).toThrow(problem);
  });
});

describe('programs', () => {
  it("must fit the function's architecture", async () => {
    const own = await project({ helmPath: './helm' }, { helm: X86_64 });
    await expect(own.programs('arm64')).rejects.toThrow(
      /render runs on arm64, but .* is for x86_64; .*"architecture: x86_64" under charts.reconcilers.render/,
    );
    writeFileSync(join(own.directory, 'helm'), elf(183), 'latin1');
    expect([...(await own.programs('arm64')).keys()]).toEqual(['bin/helm']);
  });

  it.each(['#!/bin/sh\nexec helm "$@"\n', ''])(
    'must be Linux programs, unlike %j',
    async (helm) => {
      const own = await project({ helmPath: './helm' }, { helm });
      await expect(own.programs('x86_64')).rejects.toThrow('is no Linux program');
    },
  );

  it('are the only executable files of a zip', () => {
    const modeIn = (path) => {
      const zip = Buffer.from(zipOf(new Map([[path, Buffer.from('x')]]), 'render'));
      return zip.readUInt16LE(zip.indexOf('PK\x01\x02') + 40).toString(8);
    };
    expect([modeIn('bin/helm'), modeIn('index.js')]).toEqual(['100755', '100644']);
  });
});

it("refuses a bundle over Lambda's limits, and names its largest file", () => {
  const zip = (bytes) => () =>
    zipOf(
      new Map([
        ['index.js', Buffer.from('x')],
        ['files/big', bytes],
      ]),
      'render',
    );
  expect(zip(Buffer.alloc(251 * 2 ** 20))).toThrow(/render is 252 MB unzipped.*files\/big/);
  expect(zip(randomBytes(51 * 2 ** 20))).toThrow(/zipped, over Lambda's limit of 50 MB/);
});

it("ends a bridge's invocation when the next must have begun, however late it started", () => {
  const plenty = 900_000;
  expect(watchTimeMs(0, 0, plenty)).toBe(PERIOD_MS + OVERLAP_MS);
  expect(60_000 + watchTimeMs(0, 60_000, plenty)).toBe(PERIOD_MS + OVERLAP_MS);
  expect(watchTimeMs(0, 2 * PERIOD_MS, plenty)).toBeLessThan(0);
  expect(watchTimeMs(0, 0, 30_000)).toBe(30_000 - STOP_MS);
});
