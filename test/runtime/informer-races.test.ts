import { LeadershipLostError, runAsLeader } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { ApplyConfigMap, ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { ClientOptions } from '../../src/client/session.js';
import { internalsOf } from '../../src/runtime/informer-types.js';
import { eventually } from './eventually.js';

function scene(count: number, options: Partial<ClientOptions> = {}) {
  const objects = Array.from({ length: count }, (_, index) =>
    ApplyConfigMap(`m${index}`, 'default').withLabels({ group: `g${index >> 1}` }),
  );
  const cluster = fakeCluster([ConfigMap, Secret, Lease], { objects });
  const client = cluster.client({ fieldManager: 'test', ...options });
  onTestFinished(() => client.close());
  return { cluster, client, rival: cluster.client({ fieldManager: 'rival' }) };
}

test('deleting a few objects as a collection reads only those', async () => {
  const { cluster, client } = scene(40);
  const informer = client.informer(ConfigMap, { pageSize: 10 });
  await informer.start();
  cluster.holdWatches();
  async function listsOfDeleting(group: string) {
    cluster.clearRequests();
    await client.deleteCollection(ConfigMap, { labelSelector: { group } });
    const lists = cluster.requests.filter(({ verb }) => verb === 'list');
    return lists.map(({ query }) => query.fieldSelector);
  }
  expect(await listsOfDeleting('none')).toEqual([]);
  expect(await listsOfDeleting('g0')).toEqual(['metadata.name=m0', 'metadata.name=m1']);
  expect(informer.list()).toHaveLength(38);
  await client.deleteCollection(ConfigMap, { all: true });
  expect(informer.list()).toEqual([]);
});

test("a leader's handler writes nothing once the Lease is lost", async () => {
  const { cluster, client, rival } = scene(0);
  const informer = client.informer(ConfigMap);
  await informer.start();
  const errors: Error[] = [];
  informer.on('error', (error) => errors.push(error));
  const leading = runAsLeader(client, { name: 'lock', leaseSeconds: 3 }, async ({ lost }) => {
    informer.on('add', ({ metadata: { name } }) => client.apply(Secret, { metadata: { name } }));
    await rival.patch(Lease, { name: 'lock' }, { merge: { spec: { holderIdentity: 'rival' } } });
    await vi.waitUntil(() => lost.aborted, 30_000);
  });
  await expect(leading).rejects.toThrow(LeadershipLostError);
  await rival.apply(ApplyConfigMap('late'));
  await vi.waitUntil(() => errors.length + cluster.objects(Secret).length, 30_000);
  expect([errors, cluster.objects(Secret)]).toEqual([[expect.any(LeadershipLostError)], []]);
});

test('an onWarning that throws does not end a cache', async () => {
  const onWarning = vi.fn((message: string) => {
    throw new Error(message);
  });
  const logger = { debug() {}, info() {}, warn() {}, error: vi.fn() };
  const { client, rival } = scene(0, { onWarning, logger });
  const informer = client.informer(ConfigMap);
  informer.on('add', () => {
    throw new Error('a handler failed');
  });
  await informer.start();
  await rival.apply(ApplyConfigMap('a'));
  await eventually(() => expect(onWarning).toHaveBeenCalled());
  await rival.apply(ApplyConfigMap('b'));
  await vi.waitUntil(() => informer.list().length === 2, 10_000);
  expect(logger.error).toHaveBeenCalledTimes(2);
});

test('a 404 that was on its way does not hide a write to a kind that has just come', async () => {
  let answer: (() => void) | undefined;
  let lists = 0;
  const { cluster, client } = scene(0, {
    middleware: [
      async (request, next) => {
        const response = await next(request);
        if (request.method === 'GET' && ++lists === 2) await new Promise<void>((r) => (answer = r));
        return response;
      },
    ],
  });
  cluster.fail({ verb: 'list' }, { code: 404, times: 2 });
  const informer = client.informer(ConfigMap, { waitForCrd: true });
  const heard: string[] = [];
  informer.on('change', ({ type }) => heard.push(type));
  await informer.start();
  const release = await vi.waitUntil(() => answer, 30_000);
  await client.apply(ApplyConfigMap('a'));
  release();
  await vi.waitUntil(() => informer.served, 30_000);
  expect(heard).toEqual(['ADDED']);
});

test.for(['first list', 'relist'])(
  'an informer that a handler stops during a %s announces the rest when it starts again',
  async (when) => {
    const { cluster, client, rival } = scene(0);
    const informer = client.informer(ConfigMap);
    const heard: string[] = [];
    informer.on('add', ({ metadata }) => heard.push(metadata.name) === 1 && informer.stop());
    if (when === 'relist') {
      await informer.start();
      await eventually(() => expect(internalsOf(informer).watching).toBe(true));
      cluster.holdWatches();
    }
    for (const name of ['a', 'b', 'c']) await rival.apply(ApplyConfigMap(name));
    if (when === 'relist') {
      cluster.fail({ verb: 'watch' }, { code: 410 });
      cluster.endWatches();
    } else await informer.start().catch(() => undefined);
    await eventually(() => expect([heard, informer.running]).toEqual([['a'], false]));
    await informer.start();
    expect(heard).toEqual(['a', 'b', 'c']);
  },
);
