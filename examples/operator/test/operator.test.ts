import { owners, runController } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ApplyStatefulSet, StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, PersistentVolumeClaim, Service } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ApplyCache, Cache } from '../src/generated/example.com/v1.js';
import { cacheController, finalizer } from '../src/operator.js';

const pages = ApplyCache('pages').withSpec({ image: 'valkey/valkey:8' });
const ref = { name: 'pages' };
const child = { name: 'pages-cache' };
const readiness = (cache: Cache) => cache.status?.conditions?.find(({ type }) => type === 'Ready');

/** Runs the operator on an in-memory cluster that holds one Cache. */
async function startOperator(prepare?: (cluster: ReturnType<typeof fakeCluster>) => void) {
  const cluster = fakeCluster([Cache, StatefulSet, Service, ConfigMap, PersistentVolumeClaim]);
  const user = cluster.client({ fieldManager: 'user' });
  await user.apply(pages);
  prepare?.(cluster);

  const controller = cacheController(cluster.client({ fieldManager: 'cache-operator' }));
  const reconcile = vi.fn(controller.reconcile);
  const onError = vi.fn();
  const shutdown = new AbortController();
  const { signal } = shutdown;
  const running = runController({ ...controller, reconcile, onError, resyncMs: 20, signal });
  onTestFinished(() => {
    shutdown.abort();
    return running;
  });

  const cache = await user.waitFor(Cache, ref, (cache) => cache.status !== undefined);
  async function resyncs() {
    const wanted = reconcile.mock.calls.length + 3;
    await vi.waitUntil(() => reconcile.mock.calls.length >= wanted, { timeout: 30_000 });
  }
  return { cluster, user, cache, onError, resyncs };
}

test('makes the children, owned by the Cache', async () => {
  const { user, cache } = await startOperator();
  expect(cache.metadata.finalizers).toEqual([finalizer]);
  expect(cache.status?.address).toBe('pages-cache.default:6379');
  expect(readiness(cache)).toMatchObject({ status: 'False', reason: 'Starting' });
  for (const kind of [ConfigMap, Service, StatefulSet]) {
    const { metadata } = await user.get(kind, child);
    expect(metadata.ownerReferences).toMatchObject([{ uid: cache.metadata.uid, controller: true }]);
  }
});

test('writes nothing while nothing changes', async () => {
  const { cluster, resyncs } = await startOperator();
  await resyncs();
  cluster.clearRequests();
  await resyncs();
  expect(cluster.requests).toEqual([]);
});

test('rolls out new settings, and leaves replicas to their owner', async () => {
  const { cluster, user } = await startOperator();
  const before = await user.get(StatefulSet, child);
  await cluster.client({ fieldManager: 'autoscaler' }).applyScale(StatefulSet, child, 5);
  const { metadata } = await user.apply(pages.withSpec({ memoryMb: 256 }));
  await user.waitFor(
    Cache,
    ref,
    (cache) => readiness(cache)?.observedGeneration === metadata.generation,
  );

  const after = await user.get(StatefulSet, child);
  expect((await user.get(ConfigMap, child)).data?.['valkey.conf']).toContain('maxmemory 256mb');
  expect(after.spec?.template.metadata).not.toEqual(before.spec?.template.metadata);
  expect(after.spec?.replicas).toBe(5);
  expect(
    owners(StatefulSet, after).find(({ path }) => path === 'spec.replicas')?.owners,
  ).toMatchObject([{ manager: 'autoscaler' }]);
});

test('is ready once the servers are, and keeps the conditions of others', async () => {
  const { user } = await startOperator();
  const audited = { type: 'Audited', status: 'True' } as const;
  await user.applyStatus(ApplyCache('pages').withStatus({ conditions: [audited] }));
  const { generation } = (await user.get(StatefulSet, child)).metadata;
  const status = {
    replicas: 1,
    readyReplicas: 1,
    updatedReplicas: 1,
    observedGeneration: generation,
  };
  await user.applyStatus(ApplyStatefulSet(child.name).withStatus(status));
  const cache = await user.waitFor(Cache, ref, (cache) => readiness(cache)?.status === 'True');
  expect(cache.status?.conditions).toContainEqual(audited);
});

test('puts back a child that is deleted', async () => {
  const { user } = await startOperator();
  const deleted = await user.get(Service, child);
  await user.delete(Service, child);
  const restored = await user.waitFor(Service, child, () => true);
  expect(restored.metadata.uid).not.toBe(deleted.metadata.uid);
});

test('tries again after a failure', async () => {
  const { cluster, onError } = await startOperator((cluster) =>
    cluster.fail({ verb: 'apply', kind: 'Service' }, { code: 500, times: 2 }),
  );
  expect(onError).toHaveBeenCalledTimes(2);
  expect(cluster.objects(Service)).toHaveLength(1);
});

test("deletes the Cache's volumes, and no others, before it goes", async () => {
  const { cluster, user } = await startOperator();
  for (const name of ['pages', 'other']) {
    const metadata = { name, labels: { 'example.com/cache': name } };
    await user.create(PersistentVolumeClaim, { metadata });
  }
  await user.delete(Cache, ref);
  await user.waitFor(Cache, ref, 'deleted');
  expect(cluster.objects(PersistentVolumeClaim)).toMatchObject([{ metadata: { name: 'other' } }]);
});
