import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bundledKinds } from '../../generator/sources/bundled.js';
import { describeCluster, installCrd, sharedServer, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { runCli } from '../support/run-cli.js';
import { widget, widgetCrd, yamlStream } from './manifests.js';

const deployment = `# The web tier.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: "1"
  selector: {matchLabels: {app: web}}
  template:
    spec:
      containers:
      - name: app
        imagee: web
        env:
        - name: DEBUG
          value: yes
`;

const files = {
  'a-broken.yaml': 'name: {{ .Values.name }}\n',
  'b-web.yaml': deployment,
  'c-secret.json': '{\n "apiVersion": "v1", "kind": "Secret",\n "data": {"a": "hunter2!"}}',
  'crd.txt': yamlStream(widgetCrd('example.com')),
};

/** `size` has a default, a rule, and perhaps more rules. */
function ruledCrd(group: string, ...rules: string[]) {
  const validations = [
    { rule: 'self.size < 5', message: 'too big', fieldPath: '.size' },
    ...rules.map((rule) => ({ rule })),
  ];
  const spec = {
    type: 'object',
    properties: { size: { type: 'integer', default: 1 } },
    'x-kubernetes-validations': validations,
  };
  return testCrd({ group, schema: { type: 'object', properties: { spec } } });
}

let cwd: string;
beforeAll(async () => {
  cwd = await mkdtemp(join(tmpdir(), 'kube-apply-'));
  for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
});
afterAll(() => rm(cwd, { recursive: true }));

const validate = (stdin: string, ...args: string[]) =>
  runCli(['validate', '-', ...args], { stdin, cwd });

describe.concurrent('kube-apply validate', () => {
  test('prints every fault of a folder with its place, and no Secret value', async () => {
    const { code, stdout, stderr } = await runCli(['validate', '.', 'gone.yaml'], { cwd });
    expect(stdout.trimEnd().split('\n')).toEqual([
      expect.stringMatching(/^a-broken.yaml:1:7: this is a Helm template/),
      'b-web.yaml:7:3: spec.replicas: expected an integer, got the string "1"; remove the quotes',
      'b-web.yaml:9:3: spec.template.metadata.labels: the selector needs the label "app"',
      expect.stringMatching(/^b-web.yaml:13:9: .*containers\[name=app\].imagee: unknown.*"image"/),
      'b-web.yaml:16:11: spec.template.spec.containers[name=app].env[name=DEBUG].value: expected a string, got the boolean true; quote it',
      'c-secret.json:1:1: metadata.name: required field is missing',
      expect.stringMatching(/^c-secret.json:3:11: data.a: .*base64/),
      'gone.yaml: cannot be read: no such file or directory',
    ]);
    expect(stdout).not.toContain('hunter2');
    expect({ code, stderr }).toEqual({ code: 1, stderr: '2 objects checked: 8 faults\n' });
  });

  test('places a fault in the right one of two items that share a key', async () => {
    const pod = `apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers:
  - {name: a}
  - {name: a, image: 1}`;
    const { stdout } = await validate(pod, '--as', 'apply');
    expect(stdout).toMatch(/^<stdin>:7:5: .*duplicate key.*\n<stdin>:7:15: .*image: expected/);
  });

  test('names the apiVersion that has a kind', async () => {
    const { stdout } = await validate('apiVersion: extensions/v1beta1\nkind: Ingress');
    expect(stdout).toContain('did you mean the one in "networking.k8s.io/v1"?');
  });

  const partial =
    'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 1}';

  test('checks whole objects, and prints JSON for tools', async () => {
    const { code, stdout } = await validate(partial, '-o', 'json');
    const place = { type: 'invalid', file: '<stdin>', line: 4, column: 1 };
    const object = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const findings = ['spec.selector', 'spec.template'].map((path) => ({
      ...place,
      ...object,
      path,
      message: 'required field is missing',
    }));
    expect(JSON.parse(stdout)).toEqual({ valid: false, objects: 1, findings });
    expect(code).toBe(1);
  });

  test('checks apply configurations on request, and warns of a repeated key', async () => {
    expect(await validate(`${partial}\nspec: {}`, '--as', 'apply')).toEqual({
      code: 0,
      stdout: '',
      stderr:
        'warning: <stdin>:5:1: this key is repeated; the last value counts\n1 object checked: no faults\n',
    });
  });

  test('reports a kind without a schema, and what is no object', async () => {
    const input = yamlStream(widget('example.com', {}), { apiVersion: 'v1', kind: 'Pood' }, [1]);
    const { code, stdout } = await validate(input);
    expect(stdout.trimEnd().split('\n')).toEqual([
      expect.stringMatching(/^<stdin>:2:1: kind: .* no schema for "Widget" .*--schema$/),
      expect.stringMatching(/^<stdin>:8:1: kind: .*did you mean "Pod"\?$/),
      '<stdin>:10:1: expected a Kubernetes object, got a list',
    ]);
    expect(code).toBe(1);
  });

  test('--ignore-missing-schemas still says what was not checked', async () => {
    const input = yamlStream(widget('example.com', {}));
    const { code, stderr } = await validate(input, '--ignore-missing-schemas');
    expect(stderr).toMatch(/^warning: .*no schema.*\n0 objects checked, 1 without a schema/);
    expect(code).toBe(0);
  });

  test('takes CRDs from --schema and from the input, beside the bundled kinds', async () => {
    const wrong = ['example.com', 'example.org'].map((group) => widget(group, { size: 'big' }));
    const input = yamlStream(...wrong, widgetCrd('example.org'));
    const { stdout, stderr } = await validate(input, '--schema', 'crd.txt');
    expect(stdout).toMatch(/^<stdin>:6:3: spec.size: .*\n<stdin>:13:3: spec.size: .*\n$/);
    expect(stderr).toBe('3 objects checked: 2 faults\n');
  });

  test('evaluates CEL rules, and only warns of one that it cannot', async () => {
    const input = (size: number) =>
      yamlStream(widget('example.com', { size }), ruledCrd('example.com', 'later(self)'));
    const stderr =
      'warning: <stdin>:5:1: spec: a rule was not evaluated (unknown function later): later(self)\n2 objects checked, 1 rule not evaluated: ';
    expect(await validate(input(1))).toEqual({
      code: 0,
      stdout: '',
      stderr: `${stderr}no faults\n`,
    });
    expect(await validate(input(9))).toEqual({
      code: 1,
      stdout: '<stdin>:6:3: spec.size: too big\n',
      stderr: `${stderr}1 fault\n`,
    });
  });

  test('follows --kubernetes-version', async () => {
    const spec = { containers: [{ name: 'app' }], hostnameOverride: 'new-in-1-34' };
    const input = yamlStream({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec });
    expect((await validate(input)).code).toBe(0);
    const older = await validate(input, '--kubernetes-version', 'v1.32.3');
    expect(older.stdout).toContain('spec.hostnameOverride: unknown field');
  });

  test('does not pass an empty input', async () => {
    expect(await validate('# nothing\n---\n')).toEqual({
      code: 1,
      stdout: '',
      stderr: 'error: the input holds no objects\n',
    });
  });
});

test.each(['../v1', '../../src/cli/bin', 'apps/../v1', 'apps/v1.d', 'apps/v1?a', 'core/v1', '/v1'])(
  'the apiVersion %s selects no module',
  async (apiVersion) => {
    expect(await bundledKinds('1.34', apiVersion)).toEqual([]);
  },
);

describeCluster('kube-apply validate, with a cluster', () => {
  test('uses its schemas', async () => {
    const group = `${uniqueName('validate')}.example.com`;
    await installCrd(ruledCrd(group));
    const input = yamlStream(
      widget(group, { sise: 1 }),
      widget(`no.${group}`, {}),
      widget(group, { size: 9 }),
    );
    const { code, stdout } = await validate(input, '--kubeconfig', sharedServer().kubeconfig);
    expect(stdout).toMatch(
      /^<stdin>:6:3: spec.sise: .*"size".*\n<stdin>:9:1: kind: the cluster has no.*\n.*: spec.size: too big\n$/,
    );
    expect(code).toBe(1);
  });
});
