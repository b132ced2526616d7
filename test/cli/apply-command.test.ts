import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import { configMap } from '../applyset/objects.js';
import { rawRequest } from '../support/raw-request.js';
import { runCli } from '../support/run-cli.js';
import { apply, succeeded } from './run-apply.js';
import { widget, widgetCrd, yamlStream } from './manifests.js';

const get = (path: string) => rawRequest(sharedServer().access, 'GET', path);

describeCluster('kube-apply apply', () => {
  test('applies CRDs and namespaces first, and a dry run of that stores nothing', async () => {
    const name = uniqueName('apply');
    const group = `${name}.example.com`;
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
    const input = [
      widget(group, { size: 2n ** 53n + 1n }, name),
      configMap('a', {}, name),
      widgetCrd(group),
      namespace,
      namespace,
    ];
    const crd = `customresourcedefinition.apiextensions.k8s.io/widgets.${group}`;

    expect(await apply(input, '--dry-run')).toEqual(
      succeeded(
        `${crd} created (server dry run)`,
        `namespace/${name} created (server dry run)`,
        'configmap/a created (client dry run: its namespace is new)',
        `widget.${group}/one created (client dry run: its CRD is new)`,
      ),
    );
    expect((await get(`/api/v1/namespaces/${name}`)).status).toBe(404);

    const labels = [crd, `namespace/${name}`, 'configmap/a', `widget.${group}/one`];
    expect(await apply(input)).toEqual(succeeded(...labels.map((label) => `${label} created`)));
    expect(await apply(input)).toEqual(succeeded(...labels.map((label) => `${label} unchanged`)));
    const stored = await get(`/apis/${group}/v1/namespaces/${name}/widgets/one`);
    expect(stored.text).toContain('"size":9007199254740993');
  });

  test('applies a new field together with the CRD that adds it', async () => {
    const namespace = await createNamespace();
    const group = `${namespace}.example.com`;
    await installCrd(widgetCrd(group));
    const input = [widget(group, { weight: 1 }, namespace), widgetCrd(group, ['size', 'weight'])];

    const preview = await apply(input, '--force-conflicts', '--dry-run=server');
    expect(preview.lines[1]).toContain('not tried (client dry run: its CRD would change first)');
    expect(await apply(input, '--force-conflicts')).toEqual(
      succeeded(expect.stringMatching(/ configured$/), `widget.${group}/one created`),
    );
  });

  test('sends nothing if any document is wrong', async () => {
    const namespace = await createNamespace();
    const group = `${namespace}.example.com`;
    const input = [
      configMap('good', { a: 'b' }),
      widget(group, { size: '1' }),
      configMap('good', { c: 'd' }),
      configMap('elsewhere', {}, 'default'),
      configMap('a/b', {}),
      widget(`no.${group}`, {}),
      widgetCrd(group),
    ];
    const { code, lines, stderr } = await apply(input, '-n', namespace);
    expect(stderr.trimEnd().split('\n')).toEqual([
      'input.yaml:13:3: spec.size: expected an integer, got the string "1"; remove the quotes',
      'input.yaml:15:1: the same object is given differently at input.yaml:1:1; join the two',
      `input.yaml:26:3: metadata.namespace: is "default", but the namespace given for all objects is "${namespace}"`,
      expect.stringMatching(/^input.yaml:32:3: metadata.name: /),
      expect.stringMatching(/^input.yaml:36:1: kind: the cluster has no kind "Widget"/),
      'error: 5 faults in the input, so nothing was sent',
    ]);
    expect({ code, lines }).toEqual({ code: 1, lines: [] });
    expect((await get(`/api/v1/namespaces/${namespace}/configmaps/good`)).status).toBe(404);
    const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    expect((await get(`${crds}/widgets.${group}`)).status).toBe(404);
  });

  test('--diff shows the changes without Secret values, and stores nothing', async () => {
    const namespace = await createNamespace();
    const input = (value: string) => [
      configMap('same', { a: 'b' }),
      configMap('other', { a: value }),
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { key: value } },
    ];
    await apply(input('old'), '-n', namespace);
    const { code, lines } = await apply(input('new'), '-n', namespace, '--diff');
    expect(lines).toEqual([
      'configmap/same unchanged (server dry run)',
      `ConfigMap ${namespace}/other`,
      '~ data.a: "old" -> "new"',
      'configmap/other configured (server dry run)',
      `Secret ${namespace}/db`,
      expect.stringMatching(/^~ data.key: (?!.*(old|new|b2xk|bmV3))/),
      'secret/db configured (server dry run)',
    ]);
    expect(code).toBe(0);
    const stored = await get(`/api/v1/namespaces/${namespace}/configmaps/other`);
    expect(stored.json.data).toEqual({ a: 'old' });
  });

  test('a conflict fails its own object only, until it is forced', async () => {
    const namespace = await createNamespace();
    const path = `/api/v1/namespaces/${namespace}/configmaps`;
    const theirs = configMap('shared', { a: 'theirs' });
    await rawRequest(sharedServer().access, 'POST', `${path}?fieldManager=other`, theirs);
    const input = [configMap('shared', { a: 'ours' }), configMap('own', {})];
    const flags = ['-n', namespace, '--field-manager', 'ci'];

    const { stderr, ...refused } = await apply(input, ...flags);
    expect(refused).toEqual({ code: 1, lines: ['configmap/own created'] });
    expect(stderr).toMatch(
      /^error: input.yaml:1:1: .*data.a: owned by "other".*--force-conflicts/s,
    );

    expect(await apply(input, ...flags, '--force-conflicts')).toEqual(
      succeeded('configmap/shared configured', 'configmap/own unchanged'),
    );
    expect((await get(`${path}/shared`)).json).toMatchObject({
      data: { a: 'ours' },
      metadata: {
        managedFields: expect.arrayContaining([expect.objectContaining({ manager: 'ci' })]),
      },
    });
  });

  test('reads standard input', async () => {
    const flags = ['--kubeconfig', sharedServer().kubeconfig, '-n', await createNamespace()];
    const stdin = yamlStream(configMap('piped'));
    expect(await runCli(['apply', '-f', '-', ...flags], { stdin })).toEqual({
      code: 0,
      stdout: 'configmap/piped created\n',
      stderr: '',
    });
  });

  test('goes into folders within a folder only with -R', async ({ onTestFinished }) => {
    const folder = await mkdtemp(join(tmpdir(), 'kube-apply-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    await mkdir(join(folder, 'inner'));
    await writeFile(join(folder, 'a.yaml'), yamlStream(configMap('outer', {})));
    await writeFile(join(folder, 'inner', 'b.yaml'), yamlStream(configMap('inner', {})));
    const flags = ['-f', folder, '-n', await createNamespace()];
    expect(await apply([], ...flags)).toEqual(succeeded('configmap/outer created'));
    expect(await apply([], ...flags, '-R')).toEqual(
      succeeded('configmap/outer unchanged', 'configmap/inner created'),
    );
  });
});
