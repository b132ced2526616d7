import { cpSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { lazy } from '../../src/internal/lazy.js';
import { writeFiles } from '../generator/sources/support.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { condaPrograms } from '../support/programs.js';
import { rawRequest } from '../support/raw-request.js';
import { describeBundles } from './bundles.js';
import { bareMachine, projectRoot, run, snapshotRepository } from './support.js';
import { followTutorial } from './tutorial.js';

const root = mkdtempSync(join(tmpdir(), 'kube-apply-package-'));
const origin = join(root, 'origin');
const bare = bareMachine(join(root, 'bare'));
const command = 'node_modules/.bin/kube-apply';
const crd = testCrd({
  group: 'package.example.com',
  spec: { size: { type: 'integer' }, code: { type: 'string', pattern: '^a+$' } },
});

const fromGit = lazy(() => consumer('git', [`git+${pathToFileURL(origin).href}`]));

beforeAll(async () => {
  await snapshotRepository(origin);
  // The slowest install runs beside the other tests. Its own test reports a failure.
  const settled = fromGit().catch(() => undefined);
  return () => settled.then(() => rmSync(root, { recursive: true }));
});

async function clone(name: string) {
  await run(root, ['git', 'clone', origin, name]);
  return join(root, name);
}

const started = lazy(async () => {
  const folder = await clone('start');
  return { folder, ...(await run(folder, ['npm', 'start'], bare)) };
});

const tarball = lazy(async () => {
  const { folder } = await started();
  await run(folder, ['npm', 'pack', '--pack-destination', root]);
  return join(
    root,
    readdirSync(root).find((name) => name.endsWith('.tgz'))!,
  );
});

/** Installs packages in an empty folder, and generates from a CRD with the installed command. */
async function consumer(name: string, packages: string[]) {
  const folder = join(root, name);
  writeFiles(folder, { 'package.json': { type: 'module', private: true } });
  await run(folder, ['npm', 'install', '@types/node@20', 'ts-6@npm:typescript@6', ...packages]);
  cpSync(join(projectRoot, 'test/package/fixtures/consumer'), folder, { recursive: true });
  writeFiles(folder, { 'crd.json': crd });
  await run(folder, [command, 'generate', 'crd.json', '--out', 'kinds']);
  return folder;
}

const packed = lazy(async () =>
  consumer('packed', [await tarball(), 'ts-5.9@npm:typescript@5.9', 'ts-7@npm:typescript@7']),
);

function compile(folder: string, version: string, flags: string) {
  const strict = '--strict --exactOptionalPropertyTypes --verbatimModuleSyntax --types node';
  const all = `${strict} --target es2022 --lib es2022 ${flags} main.ts`;
  return run(folder, ['node', `node_modules/ts-${version}/bin/tsc`, ...all.split(' ')]);
}

describe('a fresh clone, with only Node and npm', () => {
  test('npm start sets up and runs the demo', async () => {
    const { folder, stdout } = await started();
    expect(stdout).toMatch(/autoscaler[^]*spec\.replicas/);
    expect((await run(folder, ['git', 'status', '--porcelain'])).stdout).toBe('');
  });

  test('npm test sets up, and says what it skips, which under CI is a failure', async () => {
    const folder = await clone('test');
    const some = ['npm', 'test', '--', 'test/generator/sources'];
    const { stdout, stderr } = await run(folder, some, bare);
    expect(stdout).toMatch(/Tests +\d+ passed \| \d+ skipped/);
    expect(stdout + stderr).toContain('SKIPPED: every test against a real kube-apiserver');
    await expect(run(folder, some, { ...bare, CI: 'true' })).rejects.toThrow('no kube-apiserver');
  });
});

describe('the packed package', () => {
  const tool = (name: string) => join(projectRoot, 'node_modules/.bin', name);

  test('carries its licence and notice, and no tests or sources', async () => {
    const files = readdirSync(join(await packed(), 'node_modules/kube-apply'));
    expect(files).toEqual(expect.arrayContaining(['LICENSE', 'NOTICE', 'dist']));
    expect(files.filter((name) => ['src', 'test', 'generated'].includes(name))).toEqual([]);
  });

  test('publint accepts it', async () => {
    const { stdout } = await run(root, [tool('publint'), 'run', '--strict', await tarball()]);
    expect(stdout).toContain('All good');
  });

  test('are-the-types-wrong accepts it', async () => {
    const flags = ['--profile', 'esm-only', '--include-entrypoints', 'v1.34/apps/v1'];
    const { stdout } = await run(root, [tool('attw'), await tarball(), ...flags]);
    for (const entry of ['v1.34/apps/v1', 'manifest', 'cel', 'client-node']) {
      expect(stdout).toContain(`kube-apply/${entry}`);
    }
  });

  test.concurrent.for(['5.9', '6', '7'])(
    'TypeScript %s checks a consumer',
    async (version, { expect }) => {
      const folder = await packed();
      expect((await compile(folder, version, '--version')).stdout).toContain(`Version ${version}.`);
      for (const modules of ['--module nodenext', '--module esnext --moduleResolution bundler']) {
        expect((await compile(folder, version, `${modules} --noEmit`)).stdout).toBe('');
      }
    },
  );

  async function packagesLoadedBy(...args: string[]) {
    const { stderr } = await run(await packed(), [
      'node',
      '--import',
      './log-modules.mjs',
      ...args,
    ]);
    return [...new Set(stderr.match(/(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/g))];
  }
  const heavy = [
    'ts-morph',
    'prettier',
    '@kubernetes/client-node',
    'js-yaml',
    're2js',
    'prom-client',
    '@marcbachmann/cel-js',
  ];

  test('importing the library loads nothing heavy', async () => {
    const entries = ['kube-apply', 'kube-apply/v1.34/apps/v1'];
    const imports = entries.map((entry) => `import '${entry}';`).join('');
    const loaded = await packagesLoadedBy('--input-type=module', '--eval', imports);
    expect(loaded).toContain('kube-apply');
    expect(loaded.filter((name) => [...heavy, 'commander'].includes(name))).toEqual([]);
  });

  test.for([
    ['testing', ['js-yaml', 're2js', '@marcbachmann/cel-js']],
    ['manifest', ['js-yaml']],
    ['cel', ['re2js', '@marcbachmann/cel-js']],
  ] as const)('kube-apply/%s loads no library that it has no use for', async ([entry, allowed]) => {
    const loaded = await packagesLoadedBy(
      '--input-type=module',
      '--eval',
      `import 'kube-apply/${entry}';`,
    );
    expect(loaded).toContain('kube-apply');
    expect(allowed).toEqual(expect.arrayContaining(loaded.filter((name) => heavy.includes(name))));
  });

  test('--help loads nothing heavy', async () => {
    const loaded = await packagesLoadedBy(command, '--help');
    expect(loaded).toContain('commander');
    expect(loaded.filter((name) => heavy.includes(name))).toEqual([]);
  });

  test('generating from a file, with no prettier configuration, loads only what it needs', async () => {
    const loaded = await packagesLoadedBy(command, 'generate', 'crd.json', '--out', 'again');
    expect(loaded).toContain('ts-morph');
    expect(loaded).not.toContain('prettier');
    expect(loaded).not.toContain('@kubernetes/client-node');
  });

  test('CommonJS can require it', async () => {
    const printed = await run(await packed(), [
      'node',
      '-p',
      'typeof require("kube-apply").connect',
    ]);
    expect(printed.stdout).toBe('function\n');
  });
});

describeBundles(packed);

test('installed from a git URL, it is built and generates', async () => {
  expect(readdirSync(join(await fromGit(), 'kinds'))).toContain(crd.spec.group);
});

describeCluster('generating and applying', () => {
  async function expectToWork(folder: string, node: string) {
    const env = { KUBECONFIG: sharedServer().kubeconfig };
    const cli = (line: string) => run(folder, [node, command, ...line.split(' ')], env);
    await cli('apply -f crd.json');
    await cli(`generate --out kinds --group ${crd.spec.group} --check`);
    const served = () =>
      rawRequest(sharedServer().access, 'GET', `/apis/${crd.spec.group}/v1/widgets`);
    await expect.poll(async () => (await served()).status, { timeout: 30_000 }).toBe(200);

    const { stdout, stderr } = await run(folder, [node, 'main.js', await createNamespace()], env);
    const data = { mode: 'fast' };
    expect(JSON.parse(stdout)).toEqual([
      { size: 3 },
      'spec.size',
      data,
      data,
      ['spec.code'],
      [crd.kind],
      404,
    ]);
    expect(stderr).toBe('');
  }
  const build = (folder: string) => compile(folder, '6', '--module nodenext --noCheck');
  const built = lazy(async () => build(await packed()));

  test.for(['20', '22', '24', '26'])('from npm pack, on Node %s', async (major, { skip }) => {
    const own = process.version.startsWith(`v${major}.`);
    const bin = own ? join(process.execPath, '..') : condaPrograms(`nodejs=${major}`);
    skip(!bin && !process.env.CI, 'other Node versions need micromamba or conda');
    const node = join(bin!, 'node');
    expect((await run(root, [node, '--version'])).stdout).toContain(`v${major}.`);
    await built();
    await expectToWork(await packed(), node);
  });

  test('by following the tutorial', async () => {
    await followTutorial(await tarball(), join(root, 'tutorial'));
  });

  test('from a git URL', async () => {
    const folder = await fromGit();
    await build(folder);
    await expectToWork(folder, process.execPath);
  });
});
