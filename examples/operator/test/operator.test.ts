import { fileURLToPath } from 'node:url';
import { owners, runController } from 'kube-apply';
import { readManifests } from 'kube-apply/manifest';
import { type FakeCluster, fakeCluster } from 'kube-apply/testing';
import { CustomResourceDefinition } from 'kube-apply/v1.36/apiextensions.k8s.io/v1';
import { ApplyStatefulSet, StatefulSet } from 'kube-apply/v1.36/apps/v1';
import {
  ApplySecret,
  ConfigMap,
  Event,
  PersistentVolumeClaim,
  Secret,
  Service,
} from 'kube-apply/v1.36/core/v1';
import { NetworkPolicy } from 'kube-apply/v1.36/networking.k8s.io/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { VerticalPodAutoscaler } from '../src/generated/autoscaling.k8s.io/v1.js';
import { ApplyCache, Cache } from '../src/generated/example.com/v1.js';
import { cacheController, finalizer } from '../src/operator.js';

const pages = ApplyCache('pages').withSpec({ image: 'valkey/valkey:8' });
const ref = { name: 'pages' };
const child = { name: 'pages-cache' };
const readyOf = (cache: Cache) => cache.status?.conditions?.find(({ type }) => type === 'Ready');
const kinds = [
  Cache,
  StatefulSet,
  Service,
  ConfigMap,
  NetworkPolicy,
  Secret,
  Event,
  PersistentVolumeClaim,
  CustomResourceDefinition,
];

/** Runs the operator on an in-memory cluster that holds one Cache, until it has nothing to do. */
async function startOperator(prepare?: (cluster: FakeCluster) => void) {
  const cluster = fakeCluster(kinds, { watchDelayMs: 2 });
  const user = cluster.client({ fieldManager: 'user' });
  await user.apply(pages);
  prepare?.(cluster);

  const controller = cacheController(cluster.client({ fieldManager: 'cache-operator' }));
  const onError = vi.fn();
  const shutdown = new AbortController();
  const running = runController({
    ...controller,
    onError,
    resyncMs: 3_600_000,
    signal: shutdown.signal,
  });
  onTestFinished(() => {
    shutdown.abort();
    return running;
  });
  await cluster.idle();
  return { cluster, user, onError };
}

test('makes the children, owned by the Cache', async () => {
  const { user } = await startOperator();
  const cache = await user.get(Cache, ref);
  expect(cache.metadata.finalizers).toEqual([finalizer]);
  expect(cache.status?.address).toBe('pages-cache.default:6379');
  expect(readyOf(cache)).toMatchObject({ status: 'False', reason: 'Starting' });
  for (const kind of [ConfigMap, Service, StatefulSet]) {
    const { metadata } = await user.get(kind, child);
    expect(metadata.ownerReferences).toMatchObject([{ uid: cache.metadata.uid, controller: true }]);
  }
});

test('sends nothing about a Cache that has not changed', async () => {
  const { cluster } = await startOperator();
  cluster.clearRequests();
  await cluster.advance(3_600_000);
  expect(cluster.requests.filter(({ verb }) => verb !== 'list' && verb !== 'watch')).toEqual([]);
});

test('rolls out new settings, and leaves replicas to their owner', async () => {
  const { cluster, user } = await startOperator();
  const before = await user.get(StatefulSet, child);
  await cluster.client({ fieldManager: 'autoscaler' }).applyScale(StatefulSet, child, 5);
  await user.apply(pages.withSpec({ memoryMb: 256 }));
  await cluster.idle();

  const after = await user.get(StatefulSet, child);
  expect((await user.get(ConfigMap, child)).data?.['valkey.conf']).toContain('maxmemory 256mb');
  expect(after.spec?.template.metadata).not.toEqual(before.spec?.template.metadata);
  expect(after.spec?.replicas).toBe(5);
  expect(
    owners(StatefulSet, after).find(({ path }) => path === 'spec.replicas')?.owners,
  ).toMatchObject([{ manager: 'autoscaler' }]);
});

test('warns of a missing Secret, and rolls out each change to it', async () => {
  const { cluster, user } = await startOperator();
  await user.apply(pages.withSpec({ passwordSecret: 'login' }));
  await cluster.idle();
  expect(cluster.objects(Event)).toMatchObject([{ type: 'Warning', reason: 'SecretMissing' }]);

  const templates = new Set();
  for (const password of ['one', 'two']) {
    await user.apply(ApplySecret('login').withStringData({ password }));
    await cluster.idle();
    templates.add(JSON.stringify((await user.get(StatefulSet, child)).spec?.template));
  }
  expect(templates.size).toBe(2);
});

test('has a NetworkPolicy only while one is asked for', async () => {
  const { cluster, user } = await startOperator();
  await user.apply(pages.withSpec({ allowFrom: { app: 'web' } }));
  await cluster.idle();
  expect(cluster.objects(NetworkPolicy)).toHaveLength(1);
  await user.apply(pages);
  await cluster.idle();
  expect(cluster.objects(NetworkPolicy)).toEqual([]);
});

test('adds an autoscaler once its CRD is installed', async () => {
  const { user } = await startOperator();
  const [crd] = await readManifests(fileURLToPath(new URL('../optional', import.meta.url)));
  await user.applyManifest(crd);
  const autoscaler = await user.waitFor(VerticalPodAutoscaler, child, () => true);
  expect(autoscaler.spec?.targetRef?.name).toBe(child.name);
});

test('is ready once the servers are, and keeps the conditions of others', async () => {
  const { cluster, user } = await startOperator();
  const audited = { type: 'Audited', status: 'True' } as const;
  await user.applyStatus(ApplyCache('pages').withStatus({ conditions: [audited] }));
  const { generation: observedGeneration } = (await user.get(StatefulSet, child)).metadata;
  const counts = {
    replicas: 1,
    readyReplicas: 1,
    currentReplicas: 1,
    updatedReplicas: 1,
    availableReplicas: 1,
  };
  await user.applyStatus(
    ApplyStatefulSet(child.name).withStatus({ ...counts, observedGeneration }),
  );
  await cluster.idle();
  const cache = await user.get(Cache, ref);
  expect(readyOf(cache)?.status).toBe('True');
  expect(cache.status?.conditions).toContainEqual(audited);
});

test('puts back a child that is deleted', async () => {
  const { cluster, user } = await startOperator();
  const deleted = await user.get(Service, child);
  await user.delete(Service, child);
  await cluster.idle();
  expect((await user.get(Service, child)).metadata.uid).not.toBe(deleted.metadata.uid);
});

test('tries again after a failure', async () => {
  const { cluster, onError } = await startOperator((cluster) =>
    cluster.fail({ verb: 'apply', kind: 'Service' }, { code: 500, times: 2 }),
  );
  await cluster.advance(60_000);
  expect(onError).toHaveBeenCalledTimes(2);
  expect(cluster.objects(Service)).toHaveLength(1);
});

test("deletes the Cache's volumes, and no others, before it goes", async () => {
  const { cluster, user } = await startOperator();
  for (const name of ['pages', 'other']) {
    await user.create(PersistentVolumeClaim, {
      metadata: { name, labels: { 'example.com/cache': name } },
    });
  }
  await user.delete(Cache, ref);
  await cluster.idle();
  expect([cluster.objects(Cache), cluster.objects(StatefulSet)]).toEqual([[], []]);
  expect(cluster.objects(PersistentVolumeClaim)).toMatchObject([{ metadata: { name: 'other' } }]);
});
