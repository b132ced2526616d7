import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { condaPrograms } from '../../src/testing/api-server/programs.js';
import { runCli, spawnCli } from '../support/run-cli.js';

const root = new URL('../../', import.meta.url);

describe.concurrent('kube-apply', () => {
  test('prints the version of the package', async () => {
    const { version } = JSON.parse(await readFile(new URL('package.json', root), 'utf8'));
    expect(await runCli(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
  });

  test('lists its commands', async () => {
    const { code, stdout } = await runCli(['--help']);
    expect(code).toBe(0);
    expect(stdout).toMatch(/generate.*validate.*apply.*patch.*owners/s);
  });

  test.each([
    [[], 'Usage: kube-apply'],
    [['validate', '--no-such-flag'], "error: unknown option '--no-such-flag'"],
    [['validate'], 'error: name a file'],
    [['patch', 'cm/a', '-p', '{}', '-p', '{}'], 'error: give --patch only once'],
    [['validate', '-', '--kubernetes-version', '../1.34'], 'Bundled are 1.32, 1.33, 1.34'],
  ])('%j is wrong usage', async (args, message) => {
    const { stderr, ...rest } = await runCli(args);
    expect(rest).toEqual({ code: 2, stdout: '' });
    expect(stderr).toContain(message);
  });

  test('finishes with its true exit code when the reader of its output leaves', async () => {
    const child = spawnCli(['validate', '-'], { stdin: 'a: 1\n---\n'.repeat(2000) });
    child.stdout.destroy();
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: '2000 objects checked: 4000 faults\n' });
  });

  test("keeps compiled code in the user's own folder on Node 24", async ({
    skip,
    onTestFinished,
  }) => {
    const bin = condaPrograms('nodejs=24');
    if (!bin) return skip('Node 24 comes from micromamba or conda.');
    const HOME = await mkdtemp(join(tmpdir(), 'kube-apply-home-'));
    onTestFinished(() => rm(HOME, { recursive: true }));
    const args = ['--import', 'tsx', 'src/cli/bin.ts', 'validate', '-'];
    const run = promisify(execFile)(join(bin, 'node'), args, { cwd: root, env: { HOME } });
    run.child.stdin!.end('{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}');
    await run;
    const cached = await readdir(join(HOME, '.cache/kube-apply/compiled'), { recursive: true });
    expect(cached.length).toBeGreaterThan(1);
  });

  test('loads no package but commander before a command runs', async () => {
    const { metafile } = await build({
      absWorkingDir: fileURLToPath(root),
      entryPoints: ['src/cli/bin.ts'],
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      write: false,
      metafile: true,
      logLevel: 'silent',
    });
    const loaded = new Set(['src/cli/bin.ts']);
    for (const file of loaded) {
      for (const { path, kind } of metafile.inputs[file]?.imports ?? []) {
        if (kind === 'import-statement') loaded.add(path);
      }
    }
    expect([...loaded].filter((path) => !/^(src\/|node:)/.test(path))).toEqual([
      'commander',
      // The list of versions, for the help.
      'generator/sources/bundled.ts',
    ]);
  });
});
