import { readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { claim, configMap, deployment, job, namespaceNamed } from '../applyset/objects.js';
import { kubectl, setUp } from '../applyset/support.js';
import { describeCluster, sharedServer, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { kubectlProgram } from '../support/programs.js';
import { describeIf } from '../support/skip.js';
import { apply, runOn, succeeded } from './run-apply.js';

const set = ['--prune', '--applyset', 'shop'];

describeCluster('kube-apply apply, with a set', () => {
  test('previews, prunes and deletes', async () => {
    const { namespace, names } = await setUp();
    const flags = [...set, '-n', namespace];
    await apply([configMap('a', { v: '1' }), configMap('b'), claim('data')], ...flags);
    const input = [configMap('a', { v: '2' }), claim('data')];
    expect((await runOn(input, ['apply', ...flags, '--diff'], { terminal: true })).lines).toEqual([
      `\x1b[1mConfigMap ${namespace}/a\x1b[0m`,
      '\x1b[33m~ data.v: "1" -> "2"\x1b[0m',
      'configmap/a configured (server dry run)',
      'persistentvolumeclaim/data unchanged (server dry run)',
      '\x1b[31mconfigmap/b pruned (server dry run)\x1b[0m',
    ]);
    expect(await apply(input.slice(0, 1), ...flags)).toEqual({
      code: 1,
      lines: ['configmap/a configured', 'configmap/b pruned'],
      stderr: expect.stringMatching(
        /^error: .*data is not deleted.*--allow-delete PersistentVolumeClaim\n$/,
      ),
    });
    const remove = (...args: string[]) =>
      runOn([], ['delete', '--applyset', 'shop', '-n', namespace, ...args]);
    expect(await remove()).toMatchObject({ code: 1, lines: [] });
    expect(await remove('--allow-delete', 'pvc')).toEqual(
      succeeded('configmap/a deleted', 'persistentvolumeclaim/data deleted'),
    );
    expect([await names('configmaps'), await names('secrets')]).toEqual([[], []]);
  });

  test('says what it is waiting for on a terminal, and at a timeout', async () => {
    const { namespace } = await setUp();
    const args = ['apply', '-n', namespace, '--wait', '--timeout', '500ms'];
    const { code, stderr } = await runOn([configMap('a'), deployment('web')], args, {
      terminal: true,
    });
    const reason = `Deployment ${namespace}/web: its controller has not seen generation 1 yet`;
    expect(stderr).toContain('1 of 2 objects applied');
    expect(stderr).toContain(`waiting for 1 object\n${reason}\n`);
    expect(stderr.split('\x1b[0J').at(-1)).toBe(
      `error: Timed out waiting for 1 object:\n  ${reason}\n`,
    );
    expect(code).toBe(1);
    expect(await runOn([configMap('a')], args)).toEqual({
      code: 0,
      lines: ['configmap/a unchanged'],
      stderr: '1 object ready\n',
    });
  });

  test.each([
    ['--prune'],
    ['--timeout', '1m'],
    ['--diff', '-o', 'yaml'],
    ['--allow-delete', 'pods'],
  ])('%s is wrong usage here', async (...flags) => {
    expect(await apply([configMap('a')], ...flags)).toMatchObject({ code: 2, lines: [] });
  });

  test('names --recreate, which recreates', async () => {
    const { namespace } = await setUp();
    await apply([job('migrate')], '-n', namespace);
    const input = [job('migrate', { args: ['up'] })];
    expect((await apply(input, '-n', namespace)).stderr).toContain('--recreate');
    expect(await apply(input, '-n', namespace, '--recreate')).toEqual(
      succeeded('job.batch/migrate recreated'),
    );
  });

  test('-o prints the stored objects', async () => {
    const { namespace } = await setUp();
    const output = async (input: object[], ...flags: string[]) =>
      (await apply(input, '-n', namespace, ...flags)).lines.join('\n');
    const [one, two] = [[configMap('a')], [deployment('web'), configMap('a')]];
    expect(await output(two, '-o', 'name')).toBe('configmap/a\ndeployment.apps/web');
    expect(JSON.parse(await output(two, '-o=json'))).toMatchObject({
      kind: 'List',
      items: [{ spec: { replicas: 1 } }, { kind: 'ConfigMap' }],
    });
    expect(await output(one, '-o', 'yaml')).toMatch(/^(?!.*managedFields).*\ndata:\n {2}name: a/s);
    expect(await output(one, '-o', 'yaml', '--show-managed-fields')).toContain('managedFields');
  });

  test('fetches only the schemas that it needs, and with --validate=false none', async () => {
    const { namespace, proxy } = await setUp();
    const { kubeconfig, access } = sharedServer();
    const file = join(dirname(kubeconfig), namespace);
    await writeFile(
      file,
      (await readFile(kubeconfig, 'utf8')).replace(access.server, proxy.server),
    );
    const flags = ['--kubeconfig', file, '-n', namespace, ...set];
    expect(await apply([deployment('a'), deployment('b')], ...flags)).toMatchObject({ code: 0 });
    const paths = proxy.requests.map(({ url }) => url.pathname);
    expect(paths.filter((path) => path.startsWith('/openapi'))).toEqual([
      '/openapi/v3/apis/apps/v1',
    ]);

    proxy.intercept = ({ url }) =>
      url.pathname.startsWith('/openapi') ? { status: 403 } : undefined;
    const input = [deployment('a', {}, { ports: [{ containerPort: 80 }] }), configMap('c')];
    expect(await apply(input, ...flags)).toMatchObject({
      code: 1,
      lines: [],
      stderr: expect.stringContaining('--validate=false'),
    });
    expect(await apply(input, ...flags, '--validate=false')).toEqual(
      succeeded('configmap/c created', 'deployment.apps/a configured', 'deployment.apps/b pruned'),
    );
    expect(await apply(input, ...flags, '--validate=false')).toEqual(
      succeeded('configmap/c unchanged', 'deployment.apps/a unchanged'),
    );
  });
});

describeCluster("kube-apply apply, and the server's traps", () => {
  test('changes a default strategy to Recreate', async () => {
    const { namespace } = await setUp();
    await apply([deployment('web')], '-n', namespace);
    const input = [deployment('web', { strategy: { type: 'Recreate' } })];
    expect((await apply(input, '-n', namespace, '--diff')).lines).toContain(
      '~ spec.strategy.type: "RollingUpdate" -> "Recreate"',
    );
    expect(await apply(input, '-n', namespace)).toEqual(
      succeeded('deployment.apps/web configured'),
    );
  });

  test('leaves the rules of an aggregated ClusterRole', async () => {
    const { namespace: name, raw } = await setUp();
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { to: name } }] };
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name },
      aggregationRule,
      rules: [],
    };
    await apply([role]);
    const path = `/apis/rbac.authorization.k8s.io/v1/clusterroles/${name}`;
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    await raw('PATCH', path, { rules });
    const label = `clusterrole.rbac.authorization.k8s.io/${name}`;
    expect(await apply([role], '--diff')).toEqual(succeeded(`${label} unchanged (server dry run)`));
    expect(await apply([role], '--force-conflicts')).toEqual(succeeded(`${label} unchanged`));
    expect((await raw('GET', path)).json.rules).toEqual(rules);
  });

  test('applies an object whose managers name a version that its CRD has dropped', async () => {
    const { namespace, raw } = await setUp();
    const group = `${namespace}.example.com`;
    const widget = (version: string, size: number) => ({
      apiVersion: `${group}/${version}`,
      kind: 'Widget',
      metadata: { name: 'one' },
      spec: { size },
    });
    await apply([testCrd({ group, versions: ['v2', 'v1'] }), widget('v1', 1)], '-n', namespace);
    await apply([testCrd({ group, versions: ['v2'] })]);
    await expect
      .poll(async () => (await raw('GET', `/apis/${group}/v1/widgets`)).status, { timeout: 30_000 })
      .toBe(404);
    expect(await apply([widget('v2', 2)], '-n', namespace)).toEqual(
      succeeded(`widget.${group}/one configured`),
    );
  });

  test('names generateName', async () => {
    const { stderr, code } = await apply([{ ...job('x'), metadata: { generateName: 'x-' } }]);
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/^input.yaml:4:3: metadata.generateName: /),
    ]);
  });

  test('--diff shows the fields of an object whose namespace is new too, but no Secret', async () => {
    const name = uniqueName('new');
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's' },
      stringData: { key: 'hunter2' },
    };
    const text = (
      await apply(
        [namespaceNamed(name), configMap('a', { key: 'shown' }), secret],
        '-n',
        name,
        '--diff',
      )
    ).lines.join('\n');
    expect(text).toMatch(/\/a \(new\)\n.*\+ data.*"shown".*configmap\/a created \(client dry run/s);
    expect(text).not.toMatch(/hunter2|aHVudGVyMg/);
  });

  test('says that an object is being deleted', async () => {
    const { namespace, raw } = await setUp();
    await raw('POST', 'configmaps', { metadata: { name: 'a', finalizers: ['example.com/hold'] } });
    await raw('DELETE', 'configmaps/a');
    expect(await apply([configMap('a', { a: 'b' })], '-n', namespace)).toEqual({
      code: 0,
      lines: ['configmap/a configured (being deleted)'],
      stderr: `warning: ConfigMap ${namespace}/a is being deleted\n`,
    });
  });

  describeIf(kubectlProgram(), 'kubectl')('after kubectl', () => {
    const web = (image: string, ...names: string[]) =>
      deployment('web', {}, { image, env: names.map((name) => ({ name, value: '1' })) });

    async function appliedByKubectl(...flags: string[]) {
      const { namespace, raw } = await setUp();
      await kubectl(['apply', '-n', namespace, '-f', '-', ...flags], web('app:1', 'KEEP', 'DEBUG'));
      const env = async () => {
        const { json } = await raw('GET', `/apis/apps/v1/namespaces/${namespace}/deployments/web`);
        return json.spec.template.spec.containers[0].env.map(({ name }: { name: string }) => name);
      };
      return { namespace, env };
    }

    test.each(['kubectl-client-side-apply', 'ci', 'kube-apply'])(
      'apply as %s, its fields are taken over, so that a dropped one goes',
      async (manager) => {
        const { namespace, env } = await appliedByKubectl('--field-manager', manager);
        const configured = succeeded('deployment.apps/web configured');
        expect(
          (await apply([web('app:1', 'KEEP')], '-n', namespace, '--diff')).lines.join(),
        ).toMatch(/- .*DEBUG/);
        expect(await env()).toEqual(['KEEP', 'DEBUG']);
        expect(await apply([web('app:1', 'KEEP')], '-n', namespace)).toEqual(configured);
        expect(await env()).toEqual(['KEEP']);
        expect(await apply([web('app:2', 'KEEP')], '-n', namespace)).toEqual(configured);
      },
    );

    test('apply --server-side, the messages name --take-over', async () => {
      const { namespace, env } = await appliedByKubectl('--server-side');
      const hint = expect.stringContaining('--take-over kubectl');
      expect(await apply([web('app:1', 'KEEP')], '-n', namespace)).toMatchObject({
        code: 0,
        stderr: hint,
      });
      const conflict = await apply([web('app:2', 'KEEP')], '-n', namespace);
      expect(conflict).toMatchObject({ code: 1, stderr: hint });
      expect(conflict.stderr).not.toContain('takeOver');
      expect(
        await apply([web('app:2', 'KEEP')], '-n', namespace, '--take-over', 'kubectl'),
      ).toEqual(succeeded('deployment.apps/web configured'));
      expect(await env()).toEqual(['KEEP']);
    });
  });
});
