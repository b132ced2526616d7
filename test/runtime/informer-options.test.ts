import { type Client, connect, extract, ValidationError } from 'kube-apply';
import { ConfigMap, Namespace, Secret, ServiceAccount } from 'kube-apply/v1.34/core/v1';
import { Role, RoleBinding } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { expect, expectTypeOf, test as serialTest, type TestContext, vi } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { rawRequest } from '../support/raw-request.js';
import { eventually } from './eventually.js';

const test = serialTest.concurrent;
const a = { name: 'a' };

const put = (client: Client, name: string, value = '', namespace?: string) =>
  client.apply(ConfigMap, { metadata: { name, namespace }, data: { value } });

async function scene({ onTestFinished }: TestContext) {
  const { access } = sharedServer();
  const namespace = await createNamespace();
  const proxy = await startFaultProxy(access);
  proxy.delay = ({ watch }) => (watch ? 20 : 0);
  const admin = await connect({ ...access, namespace, fieldManager: 'admin' });
  const client = await connect({ server: proxy.server, namespace, fieldManager: 'test' });
  onTestFinished(async () => {
    await Promise.all([client.close(), admin.close(), proxy.close()]);
  });
  const watches = () => proxy.requests.filter(({ watch }) => watch);
  return { access, namespace, proxy, admin, client, watches };
}

describeCluster('informers', () => {
  test('with metadataOnly get no more from the server, and never stand for the object', async (context) => {
    const { access, namespace, admin } = await scene(context);
    const accepted: unknown[] = [];
    const client = await connect({
      ...{ ...access, namespace, fieldManager: 'test' },
      middleware: [(request, next) => (accepted.push(request.headers.accept), next(request))],
    });
    context.onTestFinished(() => client.close());
    const secret = (name: string) => ({ metadata: { name }, stringData: { key: 'x' } });
    const listed = await admin.apply(Secret, secret('listed'));
    const informer = client.informer(Secret, { metadataOnly: true });
    await informer.start();
    const watched = await admin.apply(Secret, secret('watched'));
    await eventually(() => expect(informer.list()).toHaveLength(2));
    expect(accepted).toEqual(Array(2).fill(expect.stringContaining('as=PartialObjectMetadata')));
    const written = await client.apply(Secret, secret('a'));
    expect(informer.list()).toEqual(
      [listed, watched, written].map(({ metadata }) => ({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata,
      })),
    );

    const current = informer.get(a)!;
    expectTypeOf(current).not.toHaveProperty('data');
    expectTypeOf(current.metadata.namespace).toEqualTypeOf<string>();
    expect(() => extract(Secret, current, 'test')).toThrow(/metadataOnly/);
    await expect(client.replace(Secret, current)).rejects.toThrow(ValidationError);
    expect(await client.apply(Secret, secret('a'), { current })).not.toBe(current);
  });

  test('with a transform keep what it gives, and what identifies the object', async (context) => {
    const { client, admin } = await scene(context);
    await put(admin, 'a', 'four');
    const informer = client.informer(ConfigMap, {
      transform({ data }) {
        if (data?.value === 'bad') throw new Error('cannot');
        return { length: data?.value?.length ?? 0 };
      },
      indexes: { length: ({ length }) => String(length) },
    });
    const onError = vi.fn();
    informer.on('error', onError);
    await informer.start();
    const { name, namespace, uid, resourceVersion } = (await put(client, 'b', 'five!')).metadata;
    const metadata = { name, namespace, uid, resourceVersion };
    expect(informer.byIndex('length', '5')).toEqual([
      { apiVersion: 'v1', kind: 'ConfigMap', metadata, length: 5 },
    ]);
    expectTypeOf(informer.get(a)!.length).toEqualTypeOf<number>();
    expect(Object.isFrozen(informer.get(a)?.metadata)).toBe(true);
    await put(admin, 'a', 'bad');
    await eventually(() => expect(onError).toHaveBeenCalledWith(new Error('cannot')));
    expect(informer.get(a)).toMatchObject({ data: { value: 'bad' } });
  });

  test('with a transform that changes its argument still share parts, and never skip', async (context) => {
    const { client } = await scene(context);
    await Promise.all([put(client, 'a', 'same'), put(client, 'b', 'same')]);
    const informer = client.informer(ConfigMap, {
      transform: (object) => (delete object.metadata.creationTimestamp, object),
    });
    await informer.start();
    const [current, other] = informer.list();
    expect(current?.metadata).not.toHaveProperty('creationTimestamp');
    expect(current?.data).toBe(other?.data);
    const config = { metadata: a, data: { value: 'same' } };
    expect(await client.apply(ConfigMap, config, { current })).not.toBe(current);
  });

  test('follow several namespaces with a Role in each', async (context) => {
    const { access, admin, namespace } = await scene(context);
    const [second, third] = await Promise.all([createNamespace(), createNamespace()]);
    await admin.apply(ServiceAccount, { metadata: a });
    for (const one of [namespace, second]) {
      const metadata = { ...a, namespace: one };
      const rules = [
        { apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch', 'create', 'patch'] },
      ];
      await admin.apply(Role, { metadata, rules });
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', ...a };
      await admin.apply(RoleBinding, {
        metadata,
        roleRef,
        subjects: [{ kind: 'ServiceAccount', ...a, namespace }],
      });
      await put(admin, 'a', one, one);
    }
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/a/token`;
    const { token } = (await rawRequest(access, 'POST', path, { spec: {} })).json.status;
    const client = await connect({ ...access, token, fieldManager: 'test' });
    context.onTestFinished(() => client.close());

    const informer = client.informer(ConfigMap, { namespaces: [namespace, second, second] });
    await eventually(() => informer.start());
    expect(informer.list().map(({ data }) => data?.value)).toEqual([namespace, second]);
    await put(client, 'b', 'own', second);
    expect(informer.get({ name: 'b', namespace: second })?.data).toEqual({ value: 'own' });
    expect(() => informer.get(a)).toThrow('namespace: is required, since the informer follows');
    expect(() => informer.get({ ...a, namespace: third })).toThrow(`not ${third}`);

    const tooWide = client.informer(ConfigMap, { namespaces: [namespace, third] });
    await expect(tooWide.start()).rejects.toMatchObject({ code: 403 });
    expect([tooWide.running, informer.healthy]).toEqual([false, true]);
  });

  test('refuse a scope that could only be empty', async (context) => {
    const { client } = await scene(context);
    for (const namespace of ['a,b', '*', 'Prod', 'a b']) {
      expect(() => client.informer(ConfigMap, { namespace })).toThrow('no namespace can be called');
      expect(() => client.informer(ConfigMap, { namespaces: [namespace] })).toThrow('item 0');
    }
    expect(() => client.informer(ConfigMap, { namespaces: [] })).toThrow('is empty');
    expect(() => client.informer(ConfigMap, { namespaces: ['a'], namespace: 'b' })).toThrow(
      'combined',
    );
    // @ts-expect-error -- cluster-scoped
    expect(() => client.informer(Namespace, { namespaces: ['a'] })).toThrow(ValidationError);
    const all = client.informer(ServiceAccount, { allNamespaces: true });
    await all.start();
    expect(() => all.get(a)).toThrow('follows all namespaces');
    expect(() => all.get({ metadata: a } as never)).toThrow('pass object.metadata');
  });

  test('that are equal share a connection and objects, yet start and stop apart', async (context) => {
    const { client, admin, proxy, watches } = await scene(context);
    await Promise.all([put(admin, 'a'), put(admin, 'b')]);
    const first = client.informer(ConfigMap, { labelSelector: '!x' });
    const second = client.informer(ConfigMap, { labelSelector: ' !x', indexes: { all: () => '' } });
    const heard: string[] = [];
    second.on('change', ({ type, object }) => heard.push(`${type} ${object.metadata.name}`));
    await first.start();
    await second.start();
    expect(second.get(a)).toBe(first.get(a));
    expect(second.byIndex('all', '')).toHaveLength(2);

    await second.stop();
    await admin.delete(ConfigMap, a);
    await eventually(() => expect(first.list()).toHaveLength(1));
    expect(second.list()).toHaveLength(2);
    await second.start();
    await first.stop();
    await put(admin, 'c');
    await eventually(() => expect(heard).toEqual(['ADDED a', 'ADDED b', 'DELETED a', 'ADDED c']));
    expect(second.byIndex('all', '')).toHaveLength(2);
    expect(proxy.requests).toHaveLength(2);

    await client.informer(ConfigMap, { labelSelector: '!y' }).start();
    await eventually(() => expect(watches()).toHaveLength(2));
  });

  test('wait for a CRD, and outlive its removal', async (context) => {
    const { access, client, admin } = await scene(context);
    const crd = testCrd({ group: `${uniqueName('late')}.example.com` });
    const Widget = readCrd(crd)[0]!;
    await expect(client.informer(Widget).start()).rejects.toMatchObject({ code: 404 });
    const informer = client.informer(Widget, { waitForCrd: true });
    const served: boolean[] = [];
    informer.on('served', (now) => served.push(now));
    informer.on('error', () => undefined);
    await informer.start();
    expect([informer.healthy, informer.served, informer.list()]).toEqual([true, false, []]);

    await installCrd(crd);
    await admin.apply(Widget, { metadata: a });
    await eventually(() => expect(informer.list()).toHaveLength(1));
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
    await rawRequest(access, 'DELETE', path);
    await eventually(() => expect(served).toEqual([true, false]));
    expect([informer.healthy, informer.list()]).toEqual([true, []]);
  });

  test('say whether they are healthy, and when they recover', async (context) => {
    const { client, proxy, watches } = await scene(context);
    const informer = client.informer(ConfigMap);
    const states: unknown[] = [];
    informer.on('error', () => states.push(['error', informer.healthy, informer.synced]));
    informer.on('recover', () => states.push(['recover', informer.healthy]));
    expect(informer.healthy).toBe(false);
    await informer.start();
    expect(informer.healthy).toBe(true);
    await eventually(() => expect(watches()).toHaveLength(1));
    proxy.resetOpen();
    await eventually(() =>
      expect(states).toEqual([
        ['error', false, true],
        ['recover', true],
      ]),
    );
  });

  test('read an object nested 3,000 deep that holds a long integer, as lists do', async (context) => {
    const { access, namespace, client } = await scene(context);
    const group = `${uniqueName('deep')}.example.com`;
    const crd = testCrd({
      group,
      spec: { free: { 'x-kubernetes-preserve-unknown-fields': true } },
    });
    await installCrd(crd);
    const Widget = readCrd(crd)[0]!;
    const informer = client.informer(Widget);
    await informer.start();
    const free = `${'['.repeat(3000)}9007199254740993${']'.repeat(3000)}`;
    const body = `{"apiVersion":"${group}/v1","kind":"Widget","metadata":{"name":"a"},"spec":{"free":${free}}}`;
    await rawRequest(access, 'POST', `/apis/${group}/v1/namespaces/${namespace}/widgets`, body);
    await eventually(() => expect(informer.list().length).toBe(1));
    await client.patch(Widget, a, { merge: { metadata: { labels: { a: 'b' } } } });
    await informer.stop();
    await informer.start();
    const awaited = await client.waitFor(Widget, a, () => true);
    for (const { spec } of [informer.get(a)!, awaited, ...(await client.list(Widget)).items]) {
      let value = (spec as { free: unknown }).free;
      while (Array.isArray(value)) [value] = value;
      expect(value).toBe(9007199254740993n);
    }
  });
});
