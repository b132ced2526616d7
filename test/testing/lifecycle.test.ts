// The fake's controllers, beside a real kube-controller-manager.

import fc from 'fast-check';
import type { Client } from 'kube-apply';
import { type ApiServer, fakeCluster, startApiServer } from 'kube-apply/testing';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Job } from 'kube-apply/v1.34/batch/v1';
import { ConfigMap, Namespace } from 'kube-apply/v1.34/core/v1';
import { ClusterRole } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import type { KubeObject } from '../../src/schema/resource.js';
import { Processes } from '../../src/testing/api-server/processes.js';
import { serverPrograms } from '../../src/testing/api-server/programs.js';
import { describeCluster, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { configMap, failureOf, ref } from './contract.js';
import { kindSamples } from './kind-samples.js';

const kinds = [ClusterRole, ConfigMap, CustomResourceDefinition, Job, Namespace];
const finalizers = ['example.com/hold'];
const release = { merge: { metadata: { finalizers: null } } };
const eventually = <Value>(read: () => Promise<Value>) => expect.poll(read, { timeout: 60_000 });

const ownedBy = (owners: KubeObject[], blockOwnerDeletion = true) => ({
  ownerReferences: owners.map(({ apiVersion, kind, metadata: { name = '', uid = '' } }) => {
    return { apiVersion, kind, name, uid, blockOwnerDeletion };
  }),
});
const absent = configMap('absent', {}, { uid: 'absent' });

/** Each ConfigMap with its owners, and with its finalizers if it is being deleted. */
async function graphOf(client: Client) {
  return (await client.list(ConfigMap)).items.map(({ metadata }) =>
    [
      metadata.name,
      ...(metadata.ownerReferences ?? []).map(({ name }) => `<${name}`),
      ...(metadata.deletionTimestamp ? [`held by ${metadata.finalizers?.toSorted()}`] : []),
    ].join(' '),
  );
}

/** The collector has seen every earlier ConfigMap once it has taken this one. */
async function collectorCaughtUp(client: Client) {
  await client.create(ConfigMap, configMap('canary', {}, ownedBy([absent])));
  await eventually(() => client.find(ConfigMap, { name: 'canary' })).toBeUndefined();
}

async function inNewNamespace(cluster: Pick<ApiServer, 'client'> | ReturnType<typeof fakeCluster>) {
  const namespace = uniqueName('test');
  const client = await cluster.client({ fieldManager: 'test', namespace, onWarning() {} });
  onTestFinished(() => client.close());
  await client.apply(Namespace, { metadata: { name: namespace } });
  const add = (name: string, metadata?: object) =>
    client.create(ConfigMap, configMap(name, {}, metadata));
  return { client, add, namespace };
}

function sharedTests(open: () => ReturnType<typeof inNewNamespace>) {
  it.each([
    ['Background', ['held <child held by example.com/hold', 'keeper', 'shared <keeper'], []],
    [
      'Foreground',
      [
        'a held by foregroundDeletion',
        'child <a held by foregroundDeletion',
        'held <child held by example.com/hold',
        'keeper',
        'shared <keeper',
      ],
      [],
    ],
    ['Orphan', ['child', 'held <child', 'keeper', 'shared <keeper'], ['child', 'held <child']],
  ] as const)('deletes an owner with the policy %s', async (propagationPolicy, held, left) => {
    const { client, add } = await open();
    const [owner, keeper] = [await add('a'), await add('keeper')];
    await add('held', { ...ownedBy([await add('child', ownedBy([owner]))]), finalizers });
    await add('shared', ownedBy([owner, keeper]));
    await collectorCaughtUp(client);

    await client.delete(ConfigMap, ref, { propagationPolicy });
    await eventually(() => graphOf(client)).toEqual(held);
    await client.patch(ConfigMap, { name: 'held' }, release);
    await eventually(() => graphOf(client)).toEqual([...left, 'keeper', 'shared <keeper']);
  });

  it('deletes objects that own each other in the foreground', async () => {
    const { client, add } = await open();
    const other = await add('b', ownedBy([await add('a')]));
    await client.patch(ConfigMap, ref, { merge: { metadata: ownedBy([other]) } });
    await collectorCaughtUp(client);
    await client.delete(ConfigMap, ref, { propagationPolicy: 'Foreground' });
    await eventually(() => graphOf(client)).toEqual([]);
  });

  it('does not wait for a dependent whose own dependent was once deleted in the foreground', async () => {
    const { client, add } = await open();
    await add('held', { ...ownedBy([await add('child', ownedBy([await add('a')]))]), finalizers });
    await collectorCaughtUp(client);
    const held = 'held <child held by example.com/hold';
    await client.delete(ConfigMap, { name: 'held' }, { propagationPolicy: 'Foreground' });
    await eventually(() => graphOf(client)).toContain(held);
    await client.delete(ConfigMap, ref, { propagationPolicy: 'Foreground' });
    await eventually(() => client.find(ConfigMap, ref)).toBeUndefined();
  });

  it('collects what names an earlier owner, but not what names an owner of an unknown kind', async () => {
    const { client, add } = await open();
    const earlier = await add('a');
    await client.delete(ConfigMap, ref);
    await add('a');
    await add('unknown', ownedBy([{ ...absent, apiVersion: 'example.com/v1', kind: 'None' }]));
    await add('stale', ownedBy([earlier]));
    await eventually(() => graphOf(client)).toEqual(['a', 'unknown <absent']);
  });

  it("orphans a Job's dependents by default, and follows a cluster-scoped owner", async () => {
    const { client, add, namespace } = await open();
    const job = await client.apply(Job, { metadata: ref, ...kindSamples['batch/v1']!.Job });
    const role = await client.apply(ClusterRole, { metadata: { name: namespace } });
    await add('of-job', ownedBy([job]));
    await add('of-role', ownedBy([role]));
    await collectorCaughtUp(client);
    await client.delete(Job, ref);
    await client.delete(ClusterRole, { name: namespace });
    await eventually(() => graphOf(client)).toEqual(['of-job']);
  });

  it('empties a deleted namespace, takes nothing new in it, and then removes it', async () => {
    const { client, add, namespace: name } = await open();
    await add('a');
    await add('held', { finalizers });
    await client.delete(Namespace, { name });
    expect(await client.get(Namespace, { name })).toMatchObject({
      metadata: { labels: { 'kubernetes.io/metadata.name': name } },
      spec: { finalizers: ['kubernetes'] },
      status: { phase: 'Terminating' },
    });
    await eventually(() => graphOf(client)).toEqual(['held held by example.com/hold']);
    expect((await failureOf(add('new'))).status).toMatchObject({
      code: 403,
      details: { causes: [{ reason: 'NamespaceTerminating' }] },
    });
    await client.patch(ConfigMap, { name: 'held' }, release);
    await eventually(() => client.find(Namespace, { name })).toBeUndefined();
    expect((await failureOf(client.delete(Namespace, { name: 'default' }))).code).toBe(403);
  });

  it('serves the kind of a CRD from its creation to its deletion', async () => {
    const { client } = await open();
    const group = `${uniqueName('test')}.example.com`;
    const crd = testCrd({ group });
    const Widget = readCrd(crd)[0]!;
    expect((await failureOf(client.list(Widget))).code).toBe(404);
    expect(await client.serves(Widget)).toBe(false);

    await client.applyManifest(crd);
    await eventually(() => client.get(CustomResourceDefinition, crd.metadata)).toMatchObject({
      spec: { conversion: { strategy: 'None' } },
      status: {
        acceptedNames: { kind: 'Widget', listKind: 'WidgetList', singular: 'widget' },
        storedVersions: ['v1'],
        conditions: ['NamesAccepted', 'Established'].map((type) => ({ type, status: 'True' })),
      },
    });
    await eventually(() => client.serves(Widget)).toBe(true);
    const type = { apiVersion: Widget.apiVersion, kind: 'Widget' };
    await client.applyManifest({ ...type, metadata: { ...ref, finalizers }, spec: { size: 1 } });
    const found = await client.resource(type.apiVersion, type.kind);
    expect((await client.get(found, ref)).spec).toEqual({ size: 1 });

    const spec = {
      size: { type: 'integer' },
      tags: { type: 'array', items: { type: 'string' }, default: [] },
    };
    await client.applyManifest(testCrd({ group, spec }));
    await eventually(() =>
      client.apply(Widget, { metadata: { name: 'b' }, spec: {} }),
    ).toMatchObject({
      spec: { tags: [] },
    });

    await client.delete(CustomResourceDefinition, crd.metadata);
    await eventually(() => client.find(Widget, { name: 'b' })).toBeUndefined();
    const create = () => failureOf(client.create(Widget, { ...type, metadata: { name: 'c' } }));
    expect((await create()).code).toBe(403);
    await client.patch(Widget, ref, release);
    await eventually(() => client.find(CustomResourceDefinition, crd.metadata)).toBeUndefined();
    await eventually(() => client.list(Widget).catch(({ code }) => code)).toBe(404);
  });

  it('refuses a CRD under a name that is not its own', async () => {
    const { client } = await open();
    const crd = { ...testCrd(), metadata: { name: 'others.example.com' } };
    const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    expect((await failureOf(client.request({ method: 'POST', path, body: crd }))).code).toBe(422);
  });
}

const namespaceObject = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } };
const openFake = () => inNewNamespace(fakeCluster(kinds, { objects: [namespaceObject] }));

describe('in memory', () => {
  sharedTests(openFake);

  it('leaves a seed without its owner alone, and collects seeds when their owner goes', async () => {
    const owner = configMap('a', {}, { uid: 'a' });
    const objects = [configMap('b', {}, ownedBy([owner])), configMap('c', {}, ownedBy([absent]))];
    const client = fakeCluster(kinds, { objects: [...objects, owner] }).client({
      fieldManager: 't',
    });
    await client.apply(ConfigMap, { metadata: { name: 'c' }, data: { k: 'v' } });
    await client.delete(ConfigMap, ref, { dryRun: true, propagationPolicy: 'Foreground' });
    expect(await graphOf(client)).toEqual(['a', 'b <a', 'c <absent']);
    await client.delete(ConfigMap, ref);
    expect(await graphOf(client)).toEqual(['c <absent']);
  });

  it('collects nothing with garbageCollection: false', async () => {
    const { client, add } = await inNewNamespace(fakeCluster(kinds, { garbageCollection: false }));
    await add('b', ownedBy([await add('a')]));
    await client.delete(ConfigMap, ref, { propagationPolicy: 'Foreground' });
    expect(await graphOf(client)).toEqual(['b <a']);
  });

  it('follows a chain of owners that is deeper than the stack', async () => {
    const objects = Array.from({ length: 5000 }, (_, index) =>
      configMap(`c${index}`, {}, { uid: `${index}` }),
    );
    objects
      .slice(1)
      .forEach(({ metadata }, index) => Object.assign(metadata, ownedBy([objects[index]!])));
    const cluster = fakeCluster(kinds, { objects });
    const client = cluster.client({ fieldManager: 'test', timeoutMs: Infinity });
    await client.delete(ConfigMap, { name: 'c0' }, { propagationPolicy: 'Foreground' });
    expect(cluster.objects(ConfigMap)).toEqual([]);
  });

  it('keeps a seeded namespace until it is empty, even if it is written meanwhile', async () => {
    const held = configMap('held', {}, { namespace: 'a', finalizers });
    const cluster = fakeCluster(kinds, { objects: [{ ...namespaceObject, metadata: ref }, held] });
    const client = cluster.client({ fieldManager: 'test', namespace: 'a' });
    await client.delete(Namespace, ref);
    await client.patch(Namespace, ref, { merge: { metadata: { labels: { k: 'v' } } } });
    expect(cluster.objects(Namespace)).toHaveLength(1);
    await client.patch(ConfigMap, { name: 'held' }, release);
    expect(cluster.objects(Namespace)).toEqual([]);
  });

  it('lets an informer wait for a CRD', async () => {
    const { client } = await openFake();
    const Widget = readCrd(testCrd())[0]!;
    const informer = client.informer(Widget, { waitForCrd: true });
    await informer.start();
    expect(informer.served).toBe(false);
    await client.applyManifest(testCrd());
    await client.apply(Widget, { metadata: ref });
    await eventually(async () => [informer.served, informer.list().length]).toEqual([true, 1]);
  });

  it('serves a seeded CRD to the seeds after it', async () => {
    const widget = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: ref };
    const cluster = fakeCluster(kinds, { objects: [testCrd(), widget] });
    expect(cluster.objects(readCrd(testCrd())[0]!)).toMatchObject([widget]);
  });
});

describeCluster('with a real kube-controller-manager', () => {
  let server: ApiServer;
  beforeAll(async () => {
    server = await startApiServer();
    const controllers = new Processes(serverPrograms()!);
    await controllers.start('kube-controller-manager', [
      `--kubeconfig=${server.kubeconfig}`,
      '--controllers=garbagecollector,namespace',
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=500',
      // The collector queues an owner's dependents and then the owner. With several workers the
      // owner may lose `foregroundDeletion` before a dependent that does not block it is looked at.
      // That dependent then stays while another finalizer holds the owner. One worker keeps the order.
      '--concurrent-gc-syncs=1',
    ]);
    return () => Promise.all([controllers.stop(), server.stop()]);
  });
  sharedTests(() => inNewNamespace(server));

  const node = fc.record({
    parent: fc.nat(),
    held: fc.nat(3),
    kept: fc.nat(4),
    blocks: fc.boolean(),
  });
  const policy = fc.constantFrom('Background', 'Foreground', 'Foreground', 'Orphan');
  const scenario = fc.record({
    nodes: fc.array(node, { minLength: 6, maxLength: 9 }),
    deletions: fc.array(fc.tuple(fc.nat(3), policy), { minLength: 2, maxLength: 2 }),
  });
  const numRuns = Number(process.env.KUBE_APPLY_GC_RUNS ?? 6);

  it.each(fc.sample(scenario, { seed: 1, numRuns }))(
    'ends as the fake does, for random tree %#',
    async ({ nodes, deletions }) => {
      const [fake, real] = [await openFake(), await inNewNamespace(server)];
      const parents = nodes.map(({ parent }, index) => parent % index);
      for (const { client, add } of [fake, real]) {
        const keeper = await add('keeper');
        const made: KubeObject[] = [];
        for (const [index, { held, kept, blocks }] of nodes.entries()) {
          const owners = index === 0 ? [] : [made[parents[index]!]!, ...(kept ? [] : [keeper])];
          const references = ownedBy(owners, blocks);
          made.push(await add(`n${index}`, { ...references, ...(!held && { finalizers }) }));
        }
        await collectorCaughtUp(client);
      }
      for (const [index, propagationPolicy] of deletions) {
        for (const { client } of [fake, real]) {
          const options = { propagationPolicy, ignoreNotFound: true };
          await client.delete(ConfigMap, { name: `n${index}` }, options);
        }
        await eventually(() => graphOf(real.client)).toEqual(await graphOf(fake.client));
        await collectorCaughtUp(real.client);
        expect(await graphOf(real.client)).toEqual(await graphOf(fake.client));
      }
    },
  );
});
