import { join } from 'node:path';
import { expect, test } from 'vitest';
import { progressLine } from '../../src/cli/progress.js';
import { formatYaml } from '../../src/manifest/format-yaml.js';
import { testCrd } from '../support/crd.js';
import { readTree, scratchFolder } from '../generator/sources/support.js';
import { freePort } from '../support/api-server.js';
import { describeCluster, sharedServer } from '../support/cluster.js';
import { runCli } from '../support/run-cli.js';

test('generates from stdin, and --check exits 1 on drift', async () => {
  const cwd = scratchFolder();
  const stdin = formatYaml(testCrd({ group: 'a.example.com' }));
  const args = ['generate', '-', '--out', 'kinds'];
  const written = await runCli([...args, '--import-extension', 'none'], { cwd, stdin });
  expect(written).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^kinds now holds 1 kind in/),
  });
  expect(written.stdout).toContain('added kinds/a.example.com/v1.ts\n');
  expect(readTree(cwd)['kinds/a.example.com/v1.ts']).toMatch(/from '\.\.\/[^']+\/v1'/);

  const checked = await runCli([...args, '--check'], { cwd, stdin });
  expect(checked).toMatchObject({ code: 1, stdout: 'differs kinds/a.example.com/v1.ts\n' });
});

test('sources together with a cluster are wrong usage', async () => {
  const args = ['generate', 'crds', '--out', 'kinds', '--context', 'prod'];
  const run = await runCli(args, { cwd: scratchFolder() });
  expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('not both') });
});

test('an unreachable cluster gets one line', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const kubeconfig = {
    clusters: [{ name: 'gone', cluster: { server: `https://${address}` } }],
    users: [{ name: 'me', user: { token: 'test' } }],
    contexts: [{ name: 'gone', context: { cluster: 'gone', user: 'me' } }],
  };
  const cwd = scratchFolder({ config: { apiVersion: 'v1', kind: 'Config', ...kubeconfig } });
  const flags = ['--kubeconfig', 'config', '--context', 'gone'];
  const { code, stderr } = await runCli(['generate', '--out', 'kinds', ...flags], { cwd });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: the cluster: [^\n]+\n$/);
  expect(stderr).toContain(address);
});

describeCluster('with a cluster', () => {
  test('--group and --kind narrow it', async () => {
    const out = join(scratchFolder(), 'kinds');
    const filter = ['--group', 'core,coordination.k8s.io', '--kind', 'Lease', '--kind', 'Secret'];
    const env = { KUBECONFIG: sharedServer().kubeconfig };
    const run = await runCli(['generate', '--out', out, ...filter], { env });
    expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining('2 kinds in 3 modules') });
  });
});

test.each([
  [true, ['<clear>', 'Generating', '<clear>', '']],
  [false, []],
])('progress where isTTY is %s', (isTTY, expected) => {
  const written: string[] = [];
  const write = (text: string) => written.push(text);
  const stream = { isTTY, columns: 11, write, cursorTo() {}, clearLine: () => write('<clear>') };
  const line = progressLine(stream as unknown as NodeJS.WriteStream);
  line.show('Generating 1/2');
  line.clear();
  expect(written).toEqual(expected);
});
