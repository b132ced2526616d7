import { ClientClosedError, ConnectionError, ValidationError } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { ConfigMap, Event, Namespace, Secret } from 'kube-apply/v1.34/core/v1';
import { describe, expect, it, vi } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { widgetCrd } from '../proof/widget-crd.js';
import { testCrd } from '../support/crd.js';
import { configMap, failureOf, ref, Widget } from './contract.js';

function setUp(options?: Parameters<typeof fakeCluster>[1]) {
  const cluster = fakeCluster([ConfigMap, Deployment, Namespace, Widget], options);
  return { cluster, client: cluster.client({ fieldManager: 'test', maxRetries: 0 }) };
}

describe('seeding', () => {
  it('stores builders and objects with their status, owned by "seed"', async () => {
    const { client } = setUp({
      objects: [ApplyDeployment('a').withSpec({ replicas: 2 }).withStatus({ replicas: 1 })],
    });
    const { metadata, status } = await client.get(Deployment, ref);
    expect([metadata.namespace, metadata.generation, status]).toEqual([
      'default',
      1,
      { replicas: 1 },
    ]);
    const { conflicts } = await failureOf(
      client.applyStatus(Deployment, { metadata: ref, status: { replicas: 2 } }),
    );
    expect(conflicts).toMatchObject([{ manager: 'seed', path: 'status.replicas' }]);
  });

  it('fills in defaults that nobody owns', async () => {
    const { client } = setUp({ objects: [ApplyDeployment('a')] });
    expect((await client.get(Deployment, ref)).spec?.replicas).toBe(1);
    const { spec } = await client.apply(ApplyDeployment('a').withSpec({ replicas: 3 }));
    expect(spec?.replicas).toBe(3);
  });

  it('keeps the identity and the owners of an object from another cluster', async () => {
    const live = await setUp().client.apply(ConfigMap, { metadata: ref, data: { k: 'v' } });
    const { client } = setUp({ objects: [live] });
    expect(await client.get(ConfigMap, ref)).toEqual(live);
    expect((await client.apply(ConfigMap, { metadata: ref })).data).toBeUndefined();
  });

  it.each([
    [{ apiVersion: 'v1', kind: 'Pod', metadata: ref }, /not given the kind Pod in v1/],
    [{ apiVersion: 'v1', kind: 'ConfigMap' }, /metadata.name: is required/],
    [{ ...configMap('a'), dta: {} }, /dta/],
  ])('refuses %j', (object, message) => {
    expect(() => setUp().cluster.seed(object)).toThrow(ValidationError);
    expect(() => setUp().cluster.seed(object)).toThrow(message);
  });

  it('shares nothing with what goes in or comes out', () => {
    const data = { k: 'v' };
    const { cluster } = setUp({ objects: [configMap('a', data)] });
    data.k = 'changed';
    cluster.objects(ConfigMap)[0]!.data!.k = 'changed';
    expect(cluster.objects(ConfigMap)[0]!.data).toEqual({ k: 'v' });
  });
});

describe('requests', () => {
  it('records each one with its outcome', async () => {
    const { cluster, client } = setUp();
    await client.find(ConfigMap, ref);
    await client.apply(ConfigMap, { metadata: ref, data: { k: 'v' } }, { force: true });
    expect(cluster.requests).toMatchObject([
      { verb: 'get', kind: 'ConfigMap', namespace: 'default', name: 'a', status: 404 },
      {
        verb: 'apply',
        query: { fieldManager: 'test', force: 'true' },
        body: { data: { k: 'v' } },
        status: 201,
      },
    ]);
    cluster.clearRequests();
    expect(cluster.requests).toEqual([]);
  });

  it('names a kind that it was not given, rather than calling the object missing', async () => {
    await expect(setUp().client.find(Secret, ref)).rejects.toThrow(/not given the kind/);
    await expect(
      setUp().client.applyManifest({ apiVersion: 'v1', kind: 'Secret', metadata: ref }),
    ).rejects.toThrow(/Secret/);
  });

  it('tells a subresource of a Namespace from an object in one', async () => {
    const { client } = setUp();
    await client.apply(Namespace, { metadata: ref });
    expect(
      (await client.applyStatus(Namespace, { metadata: ref, status: { phase: 'Active' } })).status,
    ).toEqual({ phase: 'Active' });
  });

  it('serves Leases unasked', async () => {
    const lease = {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: ref,
      spec: { holderIdentity: 'me' },
    } as const;
    expect(await setUp().client.create(Lease, lease)).toMatchObject(lease);
  });

  it('serves Events unasked', async () => {
    const { cluster, client } = setUp();
    await client.create(Event, { metadata: ref, involvedObject: ref, count: 1 });
    await client.patch(Event, ref, { strategic: { count: 2 } });
    const { items } = await client.list(Event, { fieldSelector: 'involvedObject.name=a' });
    expect(items).toMatchObject([{ count: 2 }]);
    expect(cluster.objects(Event)).toEqual(items);
  });

  it('stores an object whose CEL rule cannot be evaluated, with a warning', async () => {
    const rules = [{ rule: 'self.noSuchFunction("a")' }];
    const crd = testCrd({ spec: { name: { type: 'string', 'x-kubernetes-validations': rules } } });
    const kind = readCrd(crd)[0]!;
    const onWarning = vi.fn();
    const client = fakeCluster([kind]).client({ fieldManager: 'test', onWarning });
    await client.apply(kind, { metadata: ref, spec: { name: 'x' } });
    expect(onWarning.mock.calls).toEqual([[expect.stringMatching(/spec\.name.*noSuchFunction/s)]]);
  });

  it('scales, reads and seeds again a workload that lacks required fields', async () => {
    const { cluster, client } = setUp();
    await client.apply(ApplyDeployment('a'));
    await client.applyScale(Deployment, ref, 5, { force: true });
    const copy = setUp({ objects: cluster.objects(Deployment) });
    expect((await copy.client.get(Deployment, ref)).spec?.replicas).toBe(5);
  });

  it('lists across namespaces', async () => {
    const { client } = setUp({
      objects: [configMap('a', {}, { namespace: 'other' }), configMap('b')],
    });
    expect((await client.list(ConfigMap)).items).toHaveLength(1);
    expect((await client.list(ConfigMap, { allNamespaces: true })).items).toHaveLength(2);
  });

  it('keeps one object for all the versions of a kind', async () => {
    const crd = widgetCrd('example.com');
    crd.spec.versions.push({ ...crd.spec.versions[0]!, name: 'v2', storage: false });
    const [v1, v2] = readCrd(crd);
    const client = fakeCluster([v1!, v2!]).client({ fieldManager: 'test' });
    await client.apply(v1!, { metadata: ref, spec: { note: 'x' } });
    expect(await client.get(v2!, ref)).toMatchObject({
      apiVersion: 'example.com/v2',
      spec: { note: 'x' },
    });
    const same = await client.replace(v2!, await client.get(v2!, ref));
    expect(same).toMatchObject({
      apiVersion: 'example.com/v2',
      metadata: { resourceVersion: (await client.get(v1!, ref)).metadata.resourceVersion },
    });
  });

  it('takes its times and defaults from the test', async () => {
    const { client } = setUp({
      now: () => new Date('2020-01-02T03:04:05.678Z'),
      defaults: (object) => void (object.data ??= { k: 'default' }),
    });
    expect(await client.apply(ConfigMap, { metadata: ref })).toMatchObject({
      metadata: { creationTimestamp: '2020-01-02T03:04:05Z' },
      data: { k: 'default' },
    });
  });

  it('counts a repeated apply of a fractional time as a write, once a second has passed', async () => {
    let seconds = 0;
    const { client } = setUp({
      objects: [ApplyDeployment('a')],
      now: () => new Date(seconds * 1000),
    });
    const versionAfter = async (lastUpdateTime: string) => {
      const status = { conditions: [{ type: 'A', status: 'True', lastUpdateTime }] };
      return (await client.applyStatus(Deployment, { metadata: ref, status })).metadata
        .resourceVersion;
    };
    const first = await versionAfter('2024-01-01T00:00:00.5Z');
    expect(await versionAfter('2024-01-01T00:00:00.5Z')).toBe(first);
    seconds++;
    expect(await versionAfter('2024-01-01T01:00:00+01:00')).toBe(first);
    expect(await versionAfter('2024-01-01T00:00:00.5Z')).not.toBe(first);
  });

  it('answers under fake timers', async () => {
    vi.useFakeTimers();
    try {
      expect((await setUp().client.list(ConfigMap)).items).toEqual([]);
    } finally {
      vi.useRealTimers();
    }
  });
});

describe('fail', () => {
  it('fails the requests that it picks, as often as asked', async () => {
    const { cluster, client } = setUp({ objects: [configMap('a'), configMap('b')] });
    cluster.fail({ verb: 'get', name: 'a' }, { code: 403, times: 2 });
    await client.get(ConfigMap, { name: 'b' });
    expect(await failureOf(client.get(ConfigMap, ref))).toMatchObject({
      code: 403,
      reason: 'Forbidden',
    });
    await failureOf(client.get(ConfigMap, ref));
    await client.get(ConfigMap, ref);
    expect(cluster.requests.map(({ status }) => status)).toEqual([200, 403, 403, 200]);
  });

  it('can be withdrawn', async () => {
    const { cluster, client } = setUp();
    const withdraw = cluster.fail(({ verb }) => verb !== 'get', { code: 500, times: Infinity });
    await failureOf(client.create(ConfigMap, configMap('a')));
    expect(cluster.objects(ConfigMap)).toEqual([]);
    withdraw();
    await client.create(ConfigMap, configMap('a'));
  });

  it('loses the answer to a write that happened', async () => {
    const { cluster, client } = setUp();
    cluster.fail({}, { code: 'reset', afterHandling: true });
    await expect(client.create(ConfigMap, configMap('a'))).rejects.toThrow(ConnectionError);
    expect(cluster.objects(ConfigMap)).toHaveLength(1);
  });

  it("meets the client's retries", async () => {
    const { cluster } = setUp();
    cluster.fail({}, { code: 503, retryAfterSeconds: 0 });
    await cluster.client({ fieldManager: 'test' }).create(ConfigMap, configMap('a'));
    expect(cluster.requests.map(({ status }) => status)).toEqual([503, 201]);
  });

  it('refuses a failure that is none', () => {
    expect(() => setUp().cluster.fail({}, { code: 200 })).toThrow(RangeError);
    expect(() => setUp().cluster.fail({}, { code: 500, times: 0 })).toThrow(RangeError);
  });
});

describe('watches', () => {
  it('lets a watch catch up by listing again after a compaction', async () => {
    const { cluster, client } = setUp({ objects: [configMap('a')] });
    const events = client.watch(ConfigMap)[Symbol.asyncIterator]();
    expect((await events.next()).value).toMatchObject({ type: 'ADDED' });
    const next = events.next();
    await vi.waitFor(() => expect(cluster.requests.at(-1)?.verb).toBe('watch'));
    cluster.endWatches();
    cluster.seed(configMap('b'));
    cluster.compact();
    expect((await next).value).toMatchObject({
      type: 'ADDED',
      object: { metadata: { name: 'b' } },
    });
    expect(cluster.requests.filter(({ verb }) => verb === 'list')).toHaveLength(2);
    await client.close();
  });

  it('answers 410 for a page from before a compaction', async () => {
    const { cluster, client } = setUp({ objects: [configMap('a'), configMap('b')] });
    const pages = client.listPages(ConfigMap, { pageSize: 1 })[Symbol.asyncIterator]();
    await pages.next();
    cluster.compact();
    expect(await failureOf(pages.next())).toMatchObject({ code: 410, reason: 'Expired' });
  });

  it('ends the watches of a client that closes, and no others', async () => {
    const { cluster, client } = setUp();
    const other = cluster.client({ fieldManager: 'other' });
    const [closed, open] = [client, other].map((each) => each.waitFor(ConfigMap, ref, () => true));
    await vi.waitFor(() =>
      expect(cluster.requests.filter(({ verb }) => verb === 'watch')).toHaveLength(2),
    );
    await Promise.all([expect(closed).rejects.toThrow(ClientClosedError), client.close()]);
    cluster.seed(configMap('a'));
    expect((await open!).metadata.name).toBe('a');
  });
});
