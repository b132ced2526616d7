// What skipping remembers: for how many objects, for how long, and from which copies.
import type { Client, Stored } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sessionOf } from '../../src/client/session.js';
import { compareVersions } from '../../src/client/write-outcome.js';
import { advanceClock } from '../support/clock.js';

type Current = Stored<typeof ConfigMap> | undefined;

function scene() {
  const cluster = fakeCluster([ConfigMap]);
  const client = cluster.client({ fieldManager: 'test', maxRetries: 0, onWarning: vi.fn() });
  const rival = cluster.client({ fieldManager: 'rival' });
  onTestFinished(() => client.close());
  return {
    ...{ cluster, client, rival },
    records: () => sessionOf(client)!.writes.of(ConfigMap).size,
    /** How many requests other than watches some work makes. */
    async requestsOf(work: () => Promise<unknown>) {
      cluster.clearRequests();
      await work();
      return cluster.requests.filter(({ verb }) => verb !== 'watch').length;
    },
  };
}

const put = (client: Client, name: string, options: { current?: Current } = {}, value = 'a') =>
  client.apply(ConfigMap, { metadata: { name }, data: { value } }, options);
const names = (count: number) => Array.from({ length: count }, (_, index) => `o${index}`);
const a = { name: 'a' };

test('orders versions as integers, and others only by equality', () => {
  const orders = ['', '9', '10', '100', 'x'].map((version) => compareVersions(version, '10'));
  expect(orders.map(Math.sign)).toEqual([-1, -1, 0, 1, NaN]);
  expect(compareVersions('x', 'x')).toBe(0);
});

test('skips 21,000 objects, from earlier applies, a list and an informer', async () => {
  const { client, requestsOf } = scene();
  const applied = await Promise.all(names(21_000).map((name) => put(client, name)));
  const { items } = await client.list(ConfigMap, { pageSize: Infinity });
  const informer = client.informer(ConfigMap, { pageSize: Infinity });
  const pass = (objects: Current[]) => async () => {
    for (const current of objects) await put(client, current!.metadata.name, { current });
  };
  expect([await requestsOf(pass(applied)), await requestsOf(pass(items))]).toEqual([0, 0]);
  await informer.start();
  expect(await requestsOf(pass(informer.list()))).toBe(0);
});

test('keeps no record of what an informer holds, or has seen deleted', async () => {
  const { cluster, client, rival, records, requestsOf } = scene();
  const informer = client.informer(ConfigMap);
  await informer.start();
  const stale = await put(client, 'a');
  await put(client, 'a', {}, 'b');
  for (const name of names(20)) await put(client, name);
  expect(records()).toBe(0);
  await client.apply(ConfigMap, { metadata: { name: 'rewritten' }, immutable: false, data: {} });
  await client.delete(ConfigMap, { name: 'o0' });
  await rival.deleteCollection(ConfigMap, { fieldSelector: 'metadata.name!=a' });
  await cluster.idle();
  expect(records()).toBe(0);
  await informer.stop();
  expect(await requestsOf(() => put(client, 'a', { current: stale }))).toBe(1);
});

test('without an informer, drops idle records and still tells stale copies from fresh', async () => {
  const { client, records, requestsOf } = scene();
  const stale = await put(client, 'a');
  await put(client, 'a', {}, 'b');
  for (const name of names(20)) await put(client, name);
  advanceClock(61);
  await put(client, 'another');
  expect(records()).toBe(1);
  const current = await client.get(ConfigMap, { name: 'o1' });
  expect(await requestsOf(() => put(client, 'o1', { current }))).toBe(0);
  expect(await requestsOf(() => put(client, 'a', { current: stale }))).toBe(1);
});

test('keeps a bounded number of deletions, none of which a stale copy outlasts', async () => {
  const { client, records, requestsOf } = scene();
  const applied = await Promise.all(names(2100).map((name) => put(client, name)));
  for (const { metadata } of applied) await client.delete(ConfigMap, metadata);
  expect(records()).toBeLessThan(1000);
  expect(await requestsOf(() => put(client, 'o0', { current: applied[0] }))).toBe(1);
});

test('a deletion does not make it send for other objects', async () => {
  const { cluster, client, requestsOf } = scene();
  const earlier = cluster.client({ fieldManager: 'test' });
  await Promise.all([put(earlier, 'a'), put(earlier, 'b')]);
  const [current] = (await client.list(ConfigMap)).items;
  await client.delete(ConfigMap, { name: 'b' });
  expect(await requestsOf(() => put(client, 'a', { current }))).toBe(0);
});

test.for([true, false])('sends after a deletion, however made (informer: %s)', async (cached) => {
  const { cluster, client } = scene();
  if (cached) await client.informer(ConfigMap).start();
  cluster.holdWatches();
  const held = await client.addFinalizer(ConfigMap, await put(client, 'a'), 'example.com/hold');
  await client.delete(ConfigMap, a);
  const terminating = await client.get(ConfigMap, a);
  const last = await client.removeFinalizer(ConfigMap, terminating, 'example.com/hold');
  for (const current of [terminating, last, held]) {
    const again = await put(client, 'a', { current });
    expect(cluster.objects(ConfigMap)).toHaveLength(1);
    await client.deleteCollection(ConfigMap, { all: true });
    await put(client, 'a', { current: again });
    await client.delete(ConfigMap, a);
  }
});

test('a deleted collection does not end the skipping of the objects that it left', async () => {
  const { client, requestsOf } = scene();
  const [current, gone] = [await put(client, 'a'), await put(client, 'b')];
  await client.deleteCollection(ConfigMap, { fieldSelector: 'metadata.name=b' });
  expect(await requestsOf(() => put(client, 'a', { current }))).toBe(0);
  expect(await requestsOf(() => put(client, 'b', { current: gone }))).toBe(1);
});

test('sends while another write is in flight, or if the cache knows a newer version', async () => {
  const { cluster, client, rival } = scene();
  const current = await put(client, 'a');
  const [, second] = await Promise.all([put(client, 'a', {}, 'b'), put(client, 'a', { current })]);
  expect(second).not.toBe(current);
  await client.informer(ConfigMap).start();
  await rival.delete(ConfigMap, a);
  await cluster.idle();
  await put(client, 'a', { current: second });
  expect(cluster.objects(ConfigMap)).toHaveLength(1);
});

test.for([409, 500, 'reset'] as const)(
  'an idle addFinalizer makes at most one read after a %s',
  async (code) => {
    const { cluster, client, rival, requestsOf } = scene();
    const informer = client.informer(ConfigMap);
    await informer.start();
    await put(client, 'a');
    const add = (who: Client) => who.addFinalizer(ConfigMap, informer.get(a)!, 'example.com/hold');
    cluster.fail({ verb: 'patch' }, { code, afterHandling: true });
    await add(client).catch(() => add(rival));
    await cluster.idle();
    const counts = [];
    for (let pass = 0; pass < 3; pass++) counts.push(await requestsOf(() => add(client)));
    expect(counts).toEqual([code === 409 ? 0 : 1, 0, 0]);
  },
);
