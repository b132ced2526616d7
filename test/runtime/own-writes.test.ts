import { type Client, connect, extract, type Informer } from 'kube-apply';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { HorizontalPodAutoscaler as HpaV1 } from 'kube-apply/v1.34/autoscaling/v1';
import { HorizontalPodAutoscaler as HpaV2 } from 'kube-apply/v1.34/autoscaling/v2';
import { Job } from 'kube-apply/v1.34/batch/v1';
import { ConfigMap, Pod, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { expect, test as serialTest, type TestContext, vi } from 'vitest';
import { currentScope, runInScope } from '../../src/internal/work-scope.js';
import { internalsOf, scopeOf } from '../../src/runtime/informer-types.js';
import { deployment } from '../ownership/support.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { startFaultProxy, statusOf } from '../support/fault-proxy.js';
import { eventually } from './eventually.js';

const test = serialTest.concurrent;

const put = (client: Client, name: string, data: object = {}, metadata: object = {}) =>
  client.apply(ConfigMap, { metadata: { name, ...metadata }, data: { ...data } }, { force: true });

/** A client behind a proxy, and a rival that is not. */
async function scene({ onTestFinished }: TestContext, rivalName = 'rival') {
  const { access } = sharedServer();
  const namespace = await createNamespace();
  const proxy = await startFaultProxy(access);
  const rival = await connect({ ...access, namespace, fieldManager: rivalName });
  const client = await connect({ server: proxy.server, namespace, fieldManager: 'test' });
  onTestFinished(async () => {
    await Promise.all([client.close(), rival.close(), proxy.close()]);
  });

  /** Starts an informer, and keeps its events back until `hear` is called. */
  async function lagging<I extends Informer>(informer: I) {
    await informer.start();
    await eventually(() => expect(internalsOf(informer).watching).toBe(true));
    const heard: string[] = [];
    informer.on('change', ({ type, object, own }) =>
      heard.push(`${own ? 'own' : 'other'} ${type} ${object.metadata.name}`),
    );
    const release = proxy.hold(({ watch }) => watch);
    async function hear(...expected: string[]) {
      release();
      await eventually(() => expect(heard).toEqual(expected));
      await eventually(() => expect(internalsOf(informer).caughtUp).toBe(true));
      expect(heard).toEqual(expected);
    }
    return { cache: informer, heard, hear, release };
  }
  const reads = () => proxy.requests.filter(({ method, watch }) => method === 'GET' && !watch);
  return { namespace, proxy, client, rival, lagging, reads };
}

const a = { name: 'a' };
const containers = [{ name: 'app', image: 'app:1' }];

describeCluster("an informer whose watch lags shows its client's", () => {
  test('applies, creations, patches, replacements and deletions, with no request', async (context) => {
    const { client, lagging, reads } = await scene(context);
    const indexes = { n: ({ data }: ConfigMap) => data?.n };
    const { cache, hear } = await lagging(client.informer(ConfigMap, { indexes }));
    const applied = await put(client, 'a', { n: '1' });
    expect(cache.get(a)).toEqual(applied);
    expect(() => (cache.get(a)!.data!.n = '0')).toThrow(TypeError);
    applied.data!.n = "the caller's to change";
    expect(cache.get(a)?.data).toEqual({ n: '1' });
    await put(client, 'a', { n: '2' });
    await client.patch(ConfigMap, a, { merge: { data: { n: '3' } } });
    expect([cache.byIndex('n', '2'), cache.byIndex('n', '3')]).toEqual([[], [cache.get(a)]]);
    await client.replace(ConfigMap, { ...cache.get(a)!, data: { n: '4' } });
    const made = await client.create(ConfigMap, { metadata: { generateName: 'made-' } });
    expect(cache.list().map(({ data }) => data?.n)).toEqual(['4', undefined]);
    await client.delete(ConfigMap, a, { dryRun: true });
    await client.apply(ConfigMap, { metadata: { name: 'tried' } }, { dryRun: true });
    expect(cache.list()).toHaveLength(2);
    await client.delete(ConfigMap, a);
    expect([cache.list(), cache.byIndex('n', '4')]).toEqual([[made], []]);
    expect(reads()).toHaveLength(1);
    const modified = Array<string>(3).fill('own MODIFIED a');
    await hear('own ADDED a', ...modified, `own ADDED ${made.metadata.name}`, 'own DELETED a');
  });

  test('writes to an extraction, so that no key is lost', async (context) => {
    const { client, lagging } = await scene(context);
    const { cache } = await lagging(client.informer(Secret));
    await client.apply(Secret, { metadata: a, stringData: { first: 'x' } });
    for (let count = 1; count < 50; count++) {
      await client.apply(
        extract(Secret, cache.get(a)!, 'test').withData({ [`k${count}`]: 'eA==' }),
      );
    }
    expect(Object.keys((await client.get(Secret, a)).data!)).toHaveLength(50);
  });

  test('writes that move an object into and out of its selectors', async (context) => {
    const { client, lagging } = await scene(context);
    const selectors = { labelSelector: 'app in (db,web)', fieldSelector: 'metadata.name!=b' };
    const { cache, hear } = await lagging(client.informer(ConfigMap, selectors));
    const label = (name: string, app: string) => put(client, name, {}, { labels: { app } });
    await label('a', 'db');
    await label('b', 'db');
    await label('c', 'other');
    expect(cache.list().map(({ metadata }) => metadata.name)).toEqual(['a']);
    await label('a', 'other');
    expect(cache.list()).toEqual([]);
    await hear('own ADDED a', 'own DELETED a');
  });

  test('writes under a field selector that only the server understands', async (context) => {
    const { client, lagging, reads } = await scene(context);
    const fieldSelector = { 'status.successful': '0' };
    const { cache } = await lagging(client.informer(Job, { fieldSelector }));
    const template = { spec: { containers, restartPolicy: 'Never' as const } };
    await client.apply(Job, { metadata: a, spec: { template } });
    expect(cache.get(a)).toBeDefined();
    await client.applyStatus(Job, { metadata: a, status: { succeeded: 1 } });
    expect(cache.get(a)).toBeUndefined();
    await client.create(Job, { metadata: { name: 'b' }, spec: { template } });
    expect(cache.get({ name: 'b' })).toBeDefined();
    expect(JSON.stringify(reads().at(-1))).toMatch(/metadata\.name(=|%3D)b/);
  });

  test('status, scale, and writes at another version or by a raw request', async (context) => {
    const { client, namespace, lagging } = await scene(context);
    await client.apply(deployment('a'));
    const { cache, hear } = await lagging(client.informer(Deployment));
    await client.applyStatus(Deployment, { metadata: a, status: { replicas: 7 } });
    expect(cache.get(a)?.status?.replicas).toBe(7);
    await client.applyScale(Deployment, a, 5);
    expect(cache.get(a)?.spec?.replicas).toBe(5);
    const path = `/apis/apps/v1/namespaces/${namespace}/deployments/a`;
    await client.request({ method: 'DELETE', path });
    expect(cache.get(a)).toBeUndefined();
    await hear('own MODIFIED a', 'own MODIFIED a', 'own DELETED a');

    const { cache: v2 } = await lagging(client.informer(HpaV2));
    const scaleTargetRef = { kind: 'X', name: 'x', apiVersion: 'x/v1' };
    await client.apply(HpaV1, { metadata: a, spec: { maxReplicas: 2, scaleTargetRef } });
    expect(v2.get(a)).toEqual(await client.get(HpaV2, a));
  });

  test('deletions that a finalizer holds up, and the removal of the last one', async (context) => {
    const { client, lagging } = await scene(context);
    await put(client, 'a');
    const { cache, hear } = await lagging(client.informer(ConfigMap));
    await client.addFinalizer(ConfigMap, cache.get(a)!, 'example.com/hold');
    await client.delete(ConfigMap, a);
    expect(cache.get(a)?.metadata.deletionTimestamp).toBeDefined();
    await client.removeFinalizer(ConfigMap, cache.get(a)!, 'example.com/hold');
    expect(cache.get(a)).toBeUndefined();
    await hear('own MODIFIED a', 'own MODIFIED a', 'own DELETED a');
  });

  test('deletions that answer with the object, evictions, and deleted collections', async (context) => {
    const { client, rival, lagging } = await scene(context);
    const pod = (name: string, spec: object = {}) =>
      rival.apply(Pod, { metadata: { name, labels: { name } }, spec: { containers, ...spec } });
    await Promise.all([pod('a'), pod('b'), pod('c'), pod('running', { nodeName: 'n' })]);
    await rival.apply(Service, { metadata: a, spec: { clusterIP: 'None' } });
    const services = client.informer(Service);
    await services.start();
    const { cache: pods, heard, release } = await lagging(client.informer(Pod));
    await client.delete(Service, a);
    expect(services.list()).toEqual([]);
    await pod('unseen');
    await client.delete(Pod, a);
    await client.evict(Pod, { name: 'b' });
    expect(pods.list().map(({ metadata }) => metadata.name)).toEqual(['c', 'running']);
    await client.deleteCollection(Pod, { all: true });
    const left = [await client.get(Pod, { name: 'running' })];
    expect(pods.list()).toEqual(left);
    const shown = new Set<string>();
    pods.on('change', () => pods.list().forEach(({ metadata }) => shown.add(metadata.name)));
    const lastHeard = () => heard.filter((line) => line.includes('DELETED')).length === 4;
    release();
    await vi.waitUntil(lastHeard, 90_000);
    expect([...shown]).toEqual(['running']);
  });

  test('deletion of an object that it has not seen, or that was gone already', async (context) => {
    const { client, rival, lagging } = await scene(context);
    await put(rival, 'gone');
    const { cache, hear } = await lagging(client.informer(ConfigMap));
    await put(rival, 'a');
    await client.delete(ConfigMap, a);
    await rival.delete(ConfigMap, { name: 'gone' });
    await client.delete(ConfigMap, { name: 'gone' }, { ignoreNotFound: true });
    const sizes = [cache.list().length];
    cache.on('change', () => sizes.push(cache.list().length));
    await hear('other ADDED a', 'own DELETED a', 'other DELETED gone');
    expect(sizes).toEqual([0, 0, 0, 0]);
  });
});

describeCluster('an informer tells whose change it announces', () => {
  test('when a write that changes nothing answers with the version of a rival', async (context) => {
    const { client, rival, lagging } = await scene(context);
    await put(client, 'a', { ours: '1' });
    const { cache, hear } = await lagging(client.informer(ConfigMap));
    for (const theirs of ['1', '2']) {
      await put(rival, 'a', { theirs });
      await put(client, 'a', { ours: '1' });
      await client.patch(ConfigMap, a, { merge: { data: { theirs } } });
      expect(cache.get(a)?.data?.theirs).toBe(theirs);
    }
    await hear('other MODIFIED a', 'other MODIFIED a');
  });

  test('when the rival has the same field manager', async (context) => {
    const { client, rival, lagging } = await scene(context, 'test');
    await client.create(ConfigMap, { metadata: a, data: { ours: '1' } });
    const { hear } = await lagging(client.informer(ConfigMap));
    await rival.patch(ConfigMap, a, { merge: { data: { theirs: '1' } } });
    await client.patch(ConfigMap, a, { merge: { data: { ours: '1' } } });
    await hear('other MODIFIED a');
  });

  test("when a rival's change lands just before its own", async (context) => {
    const { client, rival, lagging } = await scene(context);
    await put(client, 'a', { n: '1' });
    const { hear } = await lagging(client.informer(ConfigMap));
    await put(rival, 'a', { n: '2' });
    await put(client, 'a', { n: '3' });
    await hear('other MODIFIED a', 'own MODIFIED a');
  });

  test('when someone else ends a deletion that it began', async (context) => {
    const { client, rival, lagging } = await scene(context);
    const held = { finalizers: ['example.com/hold'] };
    await Promise.all([put(rival, 'a', {}, held), put(rival, 'b', {}, held)]);
    const { hear } = await lagging(client.informer(ConfigMap));
    await client.delete(ConfigMap, a);
    await client.deleteCollection(ConfigMap, { all: true });
    for (const name of ['a', 'b']) {
      await rival.patch(ConfigMap, { name }, { merge: { metadata: { finalizers: null } } });
    }
    await hear('own MODIFIED a', 'own MODIFIED b', 'other DELETED a', 'other DELETED b');
  });

  test('when the event comes before the response, in the scope of the write', async (context) => {
    const { client, rival, proxy } = await scene(context);
    const cache = client.informer(ConfigMap);
    const heard: unknown[] = [];
    cache.on('change', (change) =>
      heard.push([change.object.metadata.name, change.own, scopeOf(change), currentScope()]),
    );
    const scope = { urgent: false };
    await runInScope(scope, () => cache.start());
    const answer = proxy.hold(({ method }) => method === 'PATCH');
    const writing = runInScope(scope, () => put(client, 'a', { n: '1' }));
    await eventually(() => expect(cache.get(a)).toBeDefined());
    await put(rival, 'b');
    await eventually(() => expect(heard).toEqual([['b', false, undefined, undefined]]));
    answer();
    await writing;
    expect(heard.slice(1)).toEqual([['a', true, scope, undefined]]);
  });

  test('when a late response is older than what the watch has given', async (context) => {
    const { client, rival, proxy } = await scene(context);
    const cache = client.informer(ConfigMap);
    await cache.start();
    const answer = proxy.hold(({ method }) => method === 'PATCH');
    const writing = put(client, 'a');
    await eventually(() => expect(cache.get(a)).toBeDefined());
    await rival.delete(ConfigMap, a);
    await eventually(() => expect(cache.get(a)).toBeUndefined());
    answer();
    await writing;
    expect(cache.get(a)).toBeUndefined();
  });

  test('when a list folds changes, or misses an object that came and went', async (context) => {
    const { client, rival, proxy, lagging } = await scene(context);
    await put(client, 'a', { ours: '1' });
    const { cache, hear } = await lagging(client.informer(ConfigMap));
    proxy.stallOpen();
    await put(rival, 'a', { theirs: '1' });
    await put(client, 'a', { ours: '2' });
    await put(client, 'brief');
    await rival.delete(ConfigMap, { name: 'brief' });
    const expired = [{ status: 410, body: JSON.stringify(statusOf(410, 'Expired')) }];
    proxy.intercept = ({ watch }) => (watch ? expired.pop() : undefined);
    proxy.resetOpen();
    await hear('other MODIFIED a', 'own ADDED brief', 'other DELETED brief');
    expect(cache.list()).toHaveLength(1);
  });

  test.for([{ metadataOnly: true }, { transform: () => ({}) }] as const)(
    'in a chain of writes to objects that do not show what changed: %o',
    async (options, context) => {
      const { client, rival, lagging } = await scene(context);
      const { hear } = await lagging(client.informer(ConfigMap, options as object));
      for (const n of ['1', '2', '3']) await put(client, 'a', { n });
      await put(rival, 'a', { theirs: '1' });
      await put(client, 'a', { n: '3' });
      await hear('own ADDED a', 'own MODIFIED a', 'own MODIFIED a', 'other MODIFIED a');
    },
  );
});
