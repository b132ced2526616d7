import fc from 'fast-check';
import { type Client, ValidationError } from 'kube-apply';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { ConfigMap, Namespace, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { inspect } from 'node:util';
import { beforeEach, expect, it, onTestFinished } from 'vitest';
import { openSession } from '../../src/client/open-session.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { connected, mockServer } from '../support/mock-server.js';

const crdWith = (group: string, spec: object) => testCrd({ group, kind: 'Thing', spec });

describeCluster('object methods', () => {
  let client: Client;
  const ref = { name: 'a' };
  const seed = (...names: string[]) =>
    Promise.all(
      names.map((name) => client.create(ConfigMap, { metadata: { name, labels: { app: name } } })),
    );
  const names = async (options = {}) =>
    (await client.list(ConfigMap, options)).items.map(({ metadata }) => metadata.name);
  const rawSession = async () => {
    const session = await openSession({
      ...sharedServer().access,
      fieldManager: 'raw',
      namespace: client.namespace,
    });
    onTestFinished(() => session.close());
    return session;
  };

  beforeEach(async () => {
    client = await connected({ ...sharedServer().access, namespace: await createNamespace() });
  });

  it('creates, reads, replaces and deletes', async () => {
    expect(await client.find(ConfigMap, ref)).toBeUndefined();
    await client.create(ConfigMap, { metadata: ref }, { dryRun: true });
    await expect(client.get(ConfigMap, ref)).rejects.toMatchObject({
      code: 404,
      reason: 'NotFound',
    });
    const created = await client.create(ConfigMap, { metadata: ref, data: { k: '1' } });
    expect(created.metadata.managedFields?.[0]?.manager).toBe('test');
    await expect(seed('a')).rejects.toMatchObject({ reason: 'AlreadyExists' });
    expect((await client.replace(ConfigMap, { ...created, data: { k: '2' } })).data).toEqual({
      k: '2',
    });
    await expect(client.replace(ConfigMap, created)).rejects.toMatchObject({
      name: 'ApiError',
      code: 409,
    });
    await client.delete(ConfigMap, ref, { dryRun: true });
    await expect(
      client.delete(ConfigMap, ref, { preconditions: { uid: 'other' } }),
    ).rejects.toMatchObject({ code: 409 });
    await client.delete(ConfigMap, ref, { preconditions: { uid: created.metadata.uid } });
    await expect(client.delete(ConfigMap, ref)).rejects.toMatchObject({ code: 404 });
    await client.delete(ConfigMap, ref, { ignoreNotFound: true });
  });

  it('passes on the propagation policy', async () => {
    await seed('a');
    await client.delete(ConfigMap, ref, { propagationPolicy: 'Foreground' });
    expect((await client.get(ConfigMap, ref)).metadata.finalizers).toEqual(['foregroundDeletion']);
  });

  it('does not take a missing kind for a missing object', async () => {
    for (const absent of [{ apiVersion: 'absent.test/v1' }, { plural: 'absents' }]) {
      await expect(client.find({ ...Lease, ...absent }, ref)).rejects.toMatchObject({ code: 404 });
    }
  });

  it('lists in pages, with selectors', async () => {
    await seed('a', 'b', 'c');
    const pages = [];
    for await (const { items } of client.listPages(ConfigMap, { pageSize: 2 })) pages.push(items);
    expect(pages.map((items) => items.length)).toEqual([2, 1]);
    expect(pages[1]![0]).toEqual(await client.get(ConfigMap, { name: 'c' }));
    expect(await names({ pageSize: 1, labelSelector: 'app!=a' })).toEqual(['b', 'c']);
    const matchExpressions = [{ key: 'app', operator: 'NotIn', values: ['a', 'b'] }];
    expect(await names({ labelSelector: { matchExpressions } })).toEqual(['c']);
    expect(await names({ fieldSelector: { 'metadata.name': 'a,metadata.name=a' } })).toEqual([]);
    const everywhere = await connected(sharedServer().access);
    const fieldSelector = { 'metadata.namespace': client.namespace };
    expect(
      (await everywhere.list(ConfigMap, { allNamespaces: true, fieldSelector })).items,
    ).toHaveLength(3);
  });

  it('deletes a collection only as far as it was asked to', async () => {
    await seed('a', 'b');
    const empties = ['', ' ', {}, undefined, { app: undefined }, { matchLabels: {} }];
    const wrong = [
      {},
      { fieldSelector: ',' },
      { all: true, namespace: '' },
      ...empties.map((labelSelector) => ({ labelSelector })),
    ];
    for (const options of wrong) {
      await expect(client.deleteCollection(ConfigMap, options as never)).rejects.toThrow(
        ValidationError,
      );
    }
    for (const name of ['', '.', '..', 'a/b', 'a%2Fb', undefined]) {
      await expect(client.delete(ConfigMap, { name } as never)).rejects.toThrow(ValidationError);
    }
    await client.deleteCollection(ConfigMap, { all: true, dryRun: true });
    await client.deleteCollection(ConfigMap, { labelSelector: { app: 'a' } });
    expect(await names()).toEqual(['b']);
    await client.deleteCollection(ConfigMap, { all: true });
    expect(await names()).toEqual([]);
  });

  it('refuses a wrong scope or verb, when compiling and when running', async () => {
    // @ts-expect-error a Namespace is in no namespace
    await expect(client.get(Namespace, { name: 'a', namespace: 'b' })).rejects.toThrow(
      'cluster-scoped',
    );
    // @ts-expect-error Namespaces cannot be deleted together
    await expect(client.deleteCollection(Namespace, { all: true, dryRun: true })).rejects.toThrow(
      'does not support',
    );
    // @ts-expect-error misspelt
    await expect(client.create(ConfigMap, { metadata: ref, dta: {} })).rejects.toThrow(
      ValidationError,
    );
  });

  it('refuses a status that the server would ignore', async () => {
    const service = { metadata: ref, spec: { clusterIP: 'None' } };
    const status = { loadBalancer: { ingress: [{ hostname: 'a.test' }] } };
    await expect(client.create(Service, { ...service, status })).rejects.toThrow('applyStatus');
    const live = await client.create(Service, { ...service, status: { loadBalancer: {} } });
    await expect(client.replace(Service, { ...live, status })).rejects.toThrow('applyStatus');
    live.metadata.labels = { a: 'b' };
    expect((await client.replace(Service, live)).metadata.labels).toEqual({ a: 'b' });
  });

  it('writes back newer fields and huge integers as they were', async () => {
    const group = `${uniqueName('client')}.test`;
    const known = { count: { type: 'integer', format: 'int64' } };
    const crd = crdWith(group, { ...known, newer: { type: 'string' } });
    await installCrd(crd);
    const [current, older] = [crd, crdWith(group, known)].map((source) => readCrd(source)[0]!);
    const spec = { count: 9007199254740993n, newer: 'kept' };
    await expect(client.create(older!, { metadata: ref, spec })).rejects.toThrow('spec.newer');
    await client.create(current!, { metadata: ref, spec });
    const live = await client.get(older!, ref);
    expect((await client.replace(older!, live)).spec).toEqual(spec);
    await expect(client.replace(older!, { ...live, spec: { cuont: 1 } })).rejects.toThrow(
      'spec.cuont',
    );
  });

  it("gets any text through apply's YAML parser", async () => {
    const awkward = fc.constantFrom(
      ...'\u007f\u0085\u009f\u2028\u2029\ufeff\ufffe\uffff /\\"\n\0😀',
    );
    const unit = fc.oneof(awkward, fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }));
    const data = {
      ...fc.sample(fc.string({ unit }), { seed: 1, numRuns: 500 }),
    } as object as Record<string, string>;
    expect((await client.apply(ConfigMap, { metadata: ref, data })).data).toEqual(data);
  });

  it.each([
    ['application/merge-patch+json', { immutable: 'yes' }],
    ['application/merge-patch+json', { unknown: 1 }],
    ['application/strategic-merge-patch+json', { unknown: 1 }],
    ['application/strategic-merge-patch+json', { data: { k: 31337 } }],
    ['application/json-patch+json', [{ op: 'add', path: '/data/k', value: 'hunter22!' }]],
    ['application/apply-patch+yaml', { apiVersion: 'v1', kind: 'Secret', data: ['hunter22'] }],
  ])('keeps a Secret out of the error for %s %j', async (contentType, body) => {
    await client.create(Secret, { metadata: ref, stringData: { password: 'hunter22' } });
    const session = await rawSession();
    const query = { fieldManager: 'raw', fieldValidation: 'Strict' };
    const target = session.target(Secret, 'patch', ref);
    const error = await session
      .request({ method: 'PATCH', target, query, contentType, body })
      .catch((e) => e);
    expect(error.status.message).toContain('[redacted]');
    expect(inspect(error, { depth: null })).not.toMatch(/hunter|aHVudGVy|31337/);
  });

  it('cuts the echoed object of any kind, and keeps the cause', async () => {
    await client.create(ConfigMap, { metadata: ref, data: { k: 'private' } });
    const session = await rawSession();
    const patch = { target: session.target(ConfigMap, 'patch', ref), body: { immutable: 'yes' } };
    const error = await session
      .request({ method: 'PATCH', contentType: 'application/merge-patch+json', ...patch })
      .catch((e) => e);
    expect(error.message).toContain('cannot unmarshal string');
    expect(inspect(error, { depth: null })).not.toContain('private');
  });
});

it('lists again in one piece when a continue token expires', async () => {
  const { access } = await mockServer((response, { request }) => {
    if (request.url!.includes('continue')) return response.writeHead(410).end();
    const page = request.url!.includes('limit')
      ? { metadata: { resourceVersion: '1', continue: 'next' }, items: [{ data: 'old' }] }
      : { metadata: { resourceVersion: '2' }, items: [{ data: 'new' }] };
    return response.end(JSON.stringify(page));
  });
  expect(await (await connected(access)).list(ConfigMap)).toEqual({
    resourceVersion: '2',
    items: [{ apiVersion: 'v1', kind: 'ConfigMap', data: 'new' }],
  });
});
