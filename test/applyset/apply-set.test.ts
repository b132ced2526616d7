import { inspect } from 'node:util';
import { ApplyCustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { ApplyDeployment } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, test } from 'vitest';
import {
  ConflictError,
  ConnectionError,
  DeletionRefusedError,
  extract,
  SetValidationError,
} from '../../src/index.js';
import { describeCluster, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { account, claim, configMap, deployment, job, namespaceNamed, service } from './objects.js';
import { failureOf, outcomes, setUp } from './support.js';

const many = (count: number, prefix = 'c') =>
  Array.from({ length: count }, (_, index) =>
    configMap(`${prefix}${index}`, { index: `${index}` }),
  );

describeCluster('applySet', () => {
  test('applies builders and manifests in stages, and gives results in the order given', async () => {
    const { client, writes } = await setUp();
    const namespace = uniqueName('set');
    const group = `${namespace}.example.com`;
    const objects = [
      {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: { name: namespace },
      },
      { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' }, spec: { size: 1 } },
      ApplyDeployment('web').withSpec(deployment('web').spec),
      ApplyConfigMap('settings').withData({ a: 'b' }),
      account('web'),
      testCrd({ group }),
      namespaceNamed(namespace),
    ];
    const { results } = await client.applySet(objects, { name: 'shop', namespace });
    expect(results.map(({ kind, index, outcome }) => [kind, index, outcome])).toEqual(
      [
        'ValidatingWebhookConfiguration',
        'Widget',
        'Deployment',
        'ConfigMap',
        'ServiceAccount',
        'CustomResourceDefinition',
        'Namespace',
      ].map((kind, index) => [kind, index, 'created']),
    );
    expect(results[3]!.object).toMatchObject({ metadata: { namespace }, data: { a: 'b' } });
    expect([...new Set(writes().map(({ url }) => url.pathname.split('/').at(-2)))]).toEqual([
      'namespaces',
      'secrets',
      'customresourcedefinitions',
      'serviceaccounts',
      'configmaps',
      'deployments',
      'widgets',
      'validatingwebhookconfigurations',
    ]);
  });

  test('names every invalid object, and writes nothing', async () => {
    const { client, writes } = await setUp();
    const objects = [
      configMap('good'),
      deployment('web', { replicas: '1' }),
      ApplyConfigMap('a/b'),
      undefined as never,
      configMap('good', { a: 'b' }),
    ];
    const error = await client.applySet(objects, { name: 'shop' }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SetValidationError);
    expect(error.issues).toMatchObject([
      { index: 1, path: '[1].spec.replicas' },
      { index: 2, path: '[2].metadata.name' },
      { index: 3, message: expect.stringContaining('expected a Kubernetes object') },
      { index: 4, duplicateOf: 0 },
    ]);
    expect(error.message).toContain('[1] Deployment web');
    await expect(client.applySet([], { name: 'shop', prune: true })).rejects.toThrow('it is empty');
    await expect(client.applySet([configMap('a')], { prune: true })).rejects.toThrow(
      'needs the name',
    );
    await expect(client.applySet([configMap('a')], { dryrun: true } as never)).rejects.toThrow(
      'did you mean "dryRun"',
    );
    expect(writes()).toEqual([]);
  });

  test('a new client writes nothing for what is unchanged, and reads it with lists', async () => {
    const first = await setUp();
    const objects = [
      ...many(30),
      deployment('web', {}, { ports: [{ containerPort: 80 }] }),
      service('web'),
    ];
    const options = { name: 'shop', namespace: first.namespace, prune: true };
    await first.client.applySet(objects, options);
    const { client, proxy, writes } = await setUp();
    const { results } = await client.applySet(objects, options);
    expect(new Set(results.map(({ outcome }) => outcome))).toEqual(new Set(['unchanged']));
    expect(writes()).toEqual([]);
    expect(proxy.requests.length).toBeLessThan(12);
  });

  test('a large set is read while it is validated, with the same results', async () => {
    const { client, namespace, writes } = await setUp();
    const objects = [...many(100), configMap('blank', {}, ''), ApplyConfigMap('built', namespace)];
    await expect(client.applySet([...objects, configMap('bad', { a: 1 })])).rejects.toThrow(
      SetValidationError,
    );
    await expect(client.applySet([...objects, configMap('a/b')])).rejects.toThrow(
      SetValidationError,
    );
    expect(writes()).toEqual([]);
    await client.applySet(objects);
    const { results } = await client.applySet([...objects, objects[0]!]);
    expect(new Set(results.map(({ outcome }) => outcome))).toEqual(new Set(['unchanged']));
  });

  test('a kind that cannot be listed is still applied', async () => {
    const { client, proxy } = await setUp({ maxRetries: 0 });
    proxy.intercept = ({ url }) =>
      url.pathname.endsWith('/configmaps') ? { status: 429 } : undefined;
    expect(outcomes(await client.applySet(many(8)))).toContain('ConfigMap/c7 created');
  });

  test('does not read a whole namespace to apply a few objects', async () => {
    const { client, proxy } = await setUp();
    await client.applySet([...many(60, 'a'), ...many(8, 'z')]);
    proxy.requests.length = 0;
    const { results } = await client.applySet(many(8, 'z'));
    expect(results.every(({ outcome }) => outcome === 'unchanged')).toBe(true);
    const lists = proxy.requests.filter(({ url }) => url.pathname.endsWith('/configmaps'));
    expect(lists.map(({ url }) => url.searchParams.get('limit'))).toEqual(['16']);
  });

  test('keeps as many requests under way as the bound allows', async () => {
    let [running, most] = [0, 0];
    const { client } = await setUp({
      middleware: [
        (request, next) => {
          most = Math.max(most, ++running);
          return next(request).finally(() => running--);
        },
      ],
    });
    await client.applySet(many(20), { concurrency: 5 });
    expect(most).toBe(5);
  });

  test('a refusal fails its own object, and a lost connection stops the rest', async () => {
    const { client, raw, proxy } = await setUp({ maxRetries: 0 });
    await raw('POST', 'configmaps', configMap('theirs', { a: 'theirs' }));
    const refused = await failureOf(
      client.applySet([configMap('theirs', { a: 'ours' }), deployment('web')]),
    );
    expect(outcomes(refused)).toEqual(['ConfigMap/theirs failed', 'Deployment/web created']);
    expect(refused.cause).toBeInstanceOf(ConflictError);

    proxy.intercept = ({ method }) => (method === 'PATCH' ? 'reset' : undefined);
    const lost = await failureOf(client.applySet([configMap('a'), deployment('other')]));
    expect(outcomes(lost)).toEqual(['ConfigMap/a failed', 'Deployment/other not-sent']);
    expect(lost.cause).toBeInstanceOf(ConnectionError);
  });

  test('takes a CRD as a builder, with a manifest of its kind', async () => {
    const { client, namespace } = await setUp();
    const { metadata, spec } = testCrd({ group: `${namespace}.example.com` });
    const crd = ApplyCustomResourceDefinition(metadata.name).withSpec(spec as never);
    const widget = (size: unknown) => ({
      apiVersion: `${spec.group}/v1`,
      kind: 'Widget',
      metadata: { name: 'one' },
      spec: { size },
    });
    await expect(client.applySet([widget('1'), crd])).rejects.toThrow('[0].spec.size');
    expect(outcomes(await client.applySet([widget(1), crd]))[0]).toBe('Widget/one created');
  });

  test('waits for a new custom resource whose CRD defaults observedGeneration', async () => {
    const { client, namespace } = await setUp();
    const group = `${namespace}.example.com`;
    const status = {
      type: 'object',
      default: { observedGeneration: -1 },
      properties: { observedGeneration: { type: 'integer' } },
    };
    const crd = testCrd({
      group,
      schema: { type: 'object', properties: { status } },
      subresources: { status: {} },
    });
    const widget = { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' } };
    const error = await failureOf(client.applySet([crd, widget], { wait: true, timeoutMs: 300 }));
    expect(error.reason).toBe('WaitTimedOut');
    expect(error.message).toContain(
      `Widget ${namespace}/one: its controller has not seen generation 1`,
    );
  });

  test('an error that is logged shows nothing of a Secret that was applied', async () => {
    const { client } = await setUp();
    const data = { key: 'aHVudGVyMg==' };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, data };
    const error = await failureOf(client.applySet([secret, service('web', { clusterIP: 'no' })]));
    expect(error.results[0]?.object).toMatchObject({ data });
    expect(inspect(error, { depth: null }) + JSON.stringify(error)).not.toContain(data.key);
  });

  test('a stale extraction does not undo a later apply', async () => {
    const { client, raw } = await setUp();
    const live = await client.apply(ApplyConfigMap('a').withData({ a: '1' }));
    const stale = extract(ConfigMap, live, 'shop').withData({ z: '1' });
    await client.apply(ApplyConfigMap('a').withData({ a: '1', b: '1' }));
    await expect(client.applySet([stale])).rejects.toThrow('would undo that (data.b)');
    await expect(client.applyManifest(stale.build())).rejects.toThrow('would undo that (data.b)');
    expect((await raw('GET', 'configmaps/a')).json.data).toEqual({ a: '1', b: '1' });
  });

  test('a signal stops it', async () => {
    const { client, names } = await setUp();
    const stop = new AbortController();
    const options = { signal: stop.signal, concurrency: 1, onResult: () => stop.abort('enough') };
    await expect(client.applySet(many(5), options)).rejects.toBe('enough');
    expect(await names('configmaps')).toEqual(['c0']);
  });

  test('a diff shows changes and what would be pruned, and stores nothing', async () => {
    const { client, raw, names } = await setUp();
    const options = { name: 'shop', prune: true };
    await client.applySet([configMap('a', { v: '1' }), configMap('same'), account('old')], options);
    const before = (await raw('GET', 'secrets/shop')).json;
    const result = await client.applySet(
      [configMap('a', { v: '2' }), configMap('same'), service('new')],
      { ...options, diff: true },
    );
    expect(outcomes(result)).toEqual([
      'ConfigMap/a configured',
      'ConfigMap/same unchanged',
      'Service/new created',
      'ServiceAccount/old deleted',
    ]);
    expect(result.results[0]!.diff!.changes).toEqual([
      { type: 'change', path: 'data.v', before: '1', after: '2' },
    ]);
    expect(result.results[2]!.diff!.exists).toBe(false);
    expect((await raw('GET', 'configmaps/a')).json.data).toEqual({ v: '1' });
    expect([await names('services'), await names('serviceaccounts')]).toEqual([[], ['old']]);
    expect((await raw('GET', 'secrets/shop')).json).toEqual(before);
  });

  test('an object of a CRD whose names clash fails with the reason', async () => {
    const { client, namespace } = await setUp();
    const group = `${namespace}.example.com`;
    await client.applySet([testCrd({ group })], { wait: true });
    const clash = testCrd({ group, kind: 'Gadget' });
    Object.assign(clash.spec.names, { singular: 'widget' });
    const gadget = { apiVersion: `${group}/v1`, kind: 'Gadget', metadata: { name: 'one' } };
    expect((await failureOf(client.applySet([clash, gadget]))).message).toMatch(
      /not established: .*already in use/,
    );
  });
});

describeCluster('recreating', () => {
  const changed = job('migrate', { image: 'example.com/app:2' });

  test('happens only on request, and never in a dry run', async () => {
    const { client } = await setUp();
    const uidAfter = async (objects: (typeof changed)[], options = {}) =>
      (await client.applySet(objects, options)).results[0]!.object!.metadata.uid;
    const uid = await uidAfter([job('migrate')]);
    expect((await failureOf(client.applySet([changed]))).message).toContain('immutable');
    expect(outcomes(await client.applySet([changed], { recreate: true, dryRun: true }))).toEqual([
      'Job/migrate recreated',
    ]);
    expect(await uidAfter([job('migrate')])).toBe(uid);
    expect(await uidAfter([changed], { recreate: true })).not.toBe(uid);
  });

  test('knows how each kind words an immutable field', async () => {
    const { client } = await setUp();
    const set = (version: string) => [
      { ...configMap('fixed', { version }), immutable: true },
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'typed' },
        type: `example.com/${version}`,
      },
      service('web', version === 'a' ? {} : { clusterIP: 'None' }),
      { ...deployment(version), metadata: { name: 'web' } },
      { ...deployment('db', { serviceName: version }), kind: 'StatefulSet' },
      {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'RoleBinding',
        metadata: { name: 'web' },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: version },
      },
      {
        apiVersion: 'v1',
        kind: 'Pod',
        ...job('pod', { args: [version] }).spec.template,
        metadata: { name: 'pod' },
      },
    ];
    await client.applySet(set('a'), { name: 'shop' });
    const { results } = await client.applySet(set('b'), { name: 'shop', recreate: true });
    expect(results.map(({ outcome }) => outcome)).toEqual(set('b').map(() => 'recreated'));
  });

  test('deletes nothing if the new object is invalid, another apply failed, or the old one is not ours', async () => {
    const { client, raw, writes, namespace } = await setUp();
    const options = { name: 'shop', recreate: true };
    await client.applySet([job('migrate'), claim('data')], options);
    await raw('POST', 'configmaps', configMap('theirs', { a: 'theirs' }));
    await raw('POST', `/apis/batch/v1/namespaces/${namespace}/jobs`, job('foreign'));

    const invalid = job('migrate', { image: 'example.com/app:2', env: [{ name: 'A=B' }] });
    expect((await failureOf(client.applySet([invalid], options))).message).toContain('A=B');
    await failureOf(client.applySet([changed, configMap('theirs', { a: 'ours' })], options));
    const foreign = job('foreign', { image: 'example.com/app:2' });
    const notOurs = await failureOf(client.applySet([foreign], { ...options, force: true }));
    expect(notOurs.message).toContain('applied by someone else');
    const volume = await failureOf(
      client.applySet([claim('data', { accessModes: ['ReadWriteMany'] })], options),
    );
    expect(volume.cause).toBeInstanceOf(DeletionRefusedError);
    expect(writes().filter(({ method }) => method === 'DELETE')).toEqual([]);
  });
});
