import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { runProgram } from '../../src/cli/program.js';
import { parseDocuments } from '../../src/manifest/parse-documents.js';
import { installWidgets, useLive } from '../patch/live.js';
import { addProperty, deployment, specProperties, widgetCrd } from '../patch/samples.js';
import { describeCluster, sharedServer } from '../support/cluster.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { kubeconfigOf } from '../support/mock-server.js';
import { runCli } from '../support/run-cli.js';

const folder = mkdtempSync(join(tmpdir(), 'kube-apply-patch-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, content: string | object): string {
  writeFileSync(
    join(folder, name),
    typeof content === 'string' ? content : JSON.stringify(content),
  );
  return join(folder, name);
}

/** Runs the command in this process, which is far quicker than starting one for each case. */
async function patch(...args: (string | object)[]) {
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockReturnValue(true),
  );
  await runProgram([
    'patch',
    ...args.map((arg) => (typeof arg === 'string' ? arg : JSON.stringify(arg))),
  ]);
  const [stdout, stderr] = spies.map(({ mock }) => mock.calls.map(([text]) => text).join(''));
  for (const spy of spies) spy.mockRestore();
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  return { code, stdout: stdout!, stderr: stderr! };
}

const failure = (message: RegExp, code = 1) => ({
  code,
  stdout: '',
  stderr: expect.stringMatching(message),
});

describe('kube-apply patch --local', () => {
  const map = (name: string, value: string) =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  key: ${value}\n`;
  const text = (value: string) =>
    `# first\n${map('a', "'old'")}---\n${map('b', value)}---\n# last\n{apiVersion: x/v1, kind: Other, metadata: {name: b}}\n`;
  const local = ['--local', '-f', file('maps.yaml', text('old'))];

  test('changes only the document that it names', async () => {
    const run = await runCli(['patch', 'cm/b', '--local', '-f', '-', '-p', 'data: {key: "yes"}'], {
      stdin: text('old'),
    });
    expect(run).toEqual({ code: 0, stdout: text('"yes"'), stderr: 'configmap/b configured\n' });
  });

  test('takes the name from the patch, and says when nothing changed', async () => {
    const named = (value: string) => file('patch.yaml', map('b', value));
    expect((await patch(...local, '--patch-file', named('new'))).stdout).toBe(text('new'));
    expect(await patch(...local, '--patch-file', named('old'))).toEqual({
      code: 0,
      stdout: text('old'),
      stderr: 'configmap/b unchanged\n',
    });
  });

  test('fails unless exactly one document matches', async () => {
    expect(await patch('configmaps/c', ...local, '-p', '{}')).toEqual(
      failure(/matches no document.*ConfigMap\/a/),
    );
    expect(await patch(...local, '-p', { metadata: { name: 'c' } })).toEqual(
      failure(/matches no document/),
    );
    expect(await patch(...local, '-p', '{}')).toEqual(failure(/matches several documents/));
  });

  test('patches an item of a List, chosen by namespace', async () => {
    const item = (namespace: string) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'a', namespace },
    });
    const list = { apiVersion: 'v1', kind: 'List', items: [item('x'), item('y')] };
    const json = [{ op: 'add', path: '/data', value: { a: '1' } }];
    const run = await patch(
      'ConfigMap',
      'a',
      '-n',
      'y',
      '--local',
      '-f',
      file('list.json', list),
      '-p',
      json,
    );
    expect(JSON.parse(run.stdout)).toEqual({
      ...list,
      items: [item('x'), { ...item('y'), data: { a: '1' } }],
    });
  });

  test("merges a CRD's versions by name, and a custom resource by its CRD's keys", async () => {
    const crd = file('crd.json', widgetCrd());
    const args = [
      '--local',
      '-f',
      crd,
      '-p',
      addProperty('v2', 'colour', { type: 'string', 'x-ui': 1 }),
    ];
    expect(await patch(...args)).toEqual(failure(/--merge-key spec\.versions=name/));
    const { stdout } = await patch(...args, '--merge-key', 'spec.versions=name', '-o', 'yaml');
    const before = specProperties(widgetCrd());
    const [merged] = parseDocuments(stdout, 'stdout');
    expect(specProperties(merged!.value as CustomResourceDefinition)).toEqual({
      ...before,
      v2: ['colour', ...before.v2!],
    });
    expect(stdout).toContain('x-ui: 1');

    const widget = { apiVersion: 'patch.example.com/v1', kind: 'Widget', spec: { tags: ['a'] } };
    const run = await patch(
      '--local',
      '-f',
      file('w.json', widget),
      '--schema',
      crd,
      '-p',
      'spec: {tags: [b]}',
    );
    expect(JSON.parse(run.stdout).spec.tags).toEqual(['b', 'a']);
  });

  test.each([
    [['cm/a'], /-p or --patch-file/],
    [['-p', '{}'], /KIND\/NAME/],
    [['cm', '-p', '{}'], /KIND\/NAME/],
    [['--local', '-p', '{}'], /go together/],
    [['cm/a', '-p', '{}', '--type', 'apply'], /merge, strategic, json/],
    [['cm/a', '-p', '{}', '--merge-key', 'spec.versions'], /PATH=KEY/],
  ])('%j is wrong usage', async (args, message) => {
    expect(await patch(...args)).toEqual(failure(message, 2));
  });
});

describeCluster('kube-apply patch', () => {
  const live = useLive();
  let widgets: Awaited<ReturnType<typeof installWidgets>>;
  const inCluster = (...args: (string | object)[]) =>
    patch(...args, '--kubeconfig', sharedServer().kubeconfig, '-n', live.namespace);
  const widget = () => `${widgets.crdRef.name}/w`;

  beforeAll(async () => {
    widgets = await installWidgets();
    await live.other.create(Deployment, deployment());
    await live.other.apply(widgets.Widget, { metadata: { name: 'w' }, spec: { size: 1 } });
  });

  test('says configured or unchanged, in a dry run too', async () => {
    const run = async (...args: (string | object)[]) =>
      (await inCluster('deploy/web', ...args)).stdout;
    const two = ['-p', { spec: { replicas: 2 } }];
    expect(await run('--dry-run=server', ...two)).toBe(
      'deployment.apps/web configured (server dry run)\n',
    );
    expect(await run(...two)).toBe('deployment.apps/web configured\n');
    expect(await run(...two, '--dry-run')).toBe('deployment.apps/web unchanged (server dry run)\n');
    const json = [{ op: 'replace', path: '/spec/replicas', value: 2 }];
    expect(await run('-p', json, '--subresource', 'scale')).toBe('deployment.apps/web unchanged\n');
  });

  test("does not report another's write as its own, nor fail on an object that never rests", async () => {
    const ref = { name: 'busy' };
    await live.other.create(ConfigMap, { metadata: ref, data: { a: '1' } });
    const proxy = await startFaultProxy(sharedServer().access);
    onTestFinished(() => proxy.close());
    let [writes, limit] = [0, 1];
    // A second writer comes between the server's answer to a read and its arrival.
    proxy.delay = (request) => {
      if (request.method === 'GET' && request.url.pathname.endsWith('/busy') && writes < limit) {
        const merge = { data: { count: String(++writes) } };
        void live.other.patch(ConfigMap, ref, { merge }).then(proxy.hold((one) => one === request));
      }
      return 0;
    };
    const config = file('proxied', kubeconfigOf({ server: proxy.server }, {}));
    const set = (a: string) =>
      patch('cm/busy', '-p', { data: { a } }, '--kubeconfig', config, '-n', live.namespace);
    expect((await set('1')).stdout).toBe('configmap/busy unchanged\n');
    limit = Infinity;
    expect(await set('2')).toEqual({ code: 0, stdout: 'configmap/busy configured\n', stderr: '' });
    expect((await live.other.get(ConfigMap, ref)).data?.a).toBe('2');
  });

  test('refuses an operation given as a merge patch', async () => {
    const operation = { op: 'add', path: '/users', value: 'x' };
    expect(await inCluster(widget(), '--type', 'merge', '-p', operation)).toEqual(
      failure(/one JSON Patch operation/),
    );
  });

  test('has no strategic merge for a custom resource, and guesses only where it is safe', async () => {
    const size = ['-p', { spec: { size: 2 } }];
    expect(await inCluster(widget(), '--type', 'strategic', ...size)).toEqual(
      failure(/use a merge patch/),
    );
    expect(await inCluster(widget(), '-p', { spec: { users: ['a'] } })).toEqual(
      failure(/--type merge/, 2),
    );
    expect(JSON.parse((await inCluster(widget(), ...size, '-o', 'json')).stdout).spec).toEqual({
      size: 2,
    });
  });

  test("loses none of a CRD's versions", async () => {
    const args = [`crd/${widgets.crdRef.name}`, '-p', addProperty('v2', 'colour')];
    expect(await inCluster(...args)).toEqual(
      failure(/--merge-key spec\.versions=name.*\$patch: 'replace'/),
    );
    expect((await inCluster(...args, '--merge-key', 'spec.versions=name')).stdout).toMatch(
      / configured\n$/,
    );
    const before = specProperties(widgets.crd);
    const stored = await live.other.get(CustomResourceDefinition, widgets.crdRef);
    expect(specProperties(stored)).toEqual({ ...before, v2: ['colour', ...before.v2!] });
  });

  test('gives the path of a wrong type, and nothing of the Secret', async () => {
    await live.other.create(Secret, {
      metadata: { name: 's' },
      stringData: { password: 'stored' },
    });
    const run = await inCluster('secret/s', '--type', 'merge', '-p', {
      stringData: { pin: 271828 },
    });
    expect(run).toEqual(failure(/stringData\.pin: expected a string/));
    expect(run.stderr).not.toMatch(new RegExp(`271828|${btoa('stored')}`));
  });
});
