// Half the objects are of a custom kind with CEL rules, and each of those owns one Deployment.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fakeCluster } from 'kube-apply/testing';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { cpuMs, readJob, report } from './report.js';

const { count, object } = readJob();
const names = Array.from({ length: count / 2 }, (_, index) => `shop-${index}`);

const hosts = { type: 'array', maxItems: 10, items: { type: 'string', maxLength: 63 } };
const spec = {
  type: 'object',
  properties: { min: { type: 'integer' }, max: { type: 'integer' }, hosts },
  'x-kubernetes-validations': [
    { rule: 'self.min <= self.max' },
    { rule: "self.hosts.all(host, host.matches('^[a-z0-9.-]+$'))" },
  ],
};
const schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
const crd = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'shops.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Shop', plural: 'shops' },
    versions: [{ name: 'v1', served: true, storage: true, schema }],
  },
};

const cluster = fakeCluster([CustomResourceDefinition, Deployment], { objects: [crd] });
const client = cluster.client({ fieldManager: 'bench' });
const Shop = await client.resource('example.com/v1', 'Shop');
const watcher = cluster.client({ fieldManager: 'watcher' });
const informers = [watcher.informer(Shop), watcher.informer(Deployment)];
await Promise.all(informers.map((informer) => informer.start()));
const cached = () => informers.map((informer) => informer.list().length);

async function timed(figure: string, objects: number, step: () => Promise<unknown>) {
  const started = cpuMs();
  await step();
  do await nextTurn();
  while (cluster.pending > 0);
  report({ [figure]: ((cpuMs() - started) * 1000) / objects });
}

const refused = client.apply(Shop, {
  metadata: { name: 'a' },
  spec: { min: 2, max: 1, hosts: [] },
});
await assert.rejects(refused, { code: 422 });

const uids: string[] = [];
await timed('apply with CEL, µs', names.length, async () => {
  for (const name of names) {
    const shop = { metadata: { name }, spec: { min: 1, max: 2, hosts: [`${name}.example.com`] } };
    uids.push((await client.apply(Shop, shop)).metadata.uid);
  }
});
await timed('apply, µs', names.length, async () => {
  for (const [index, name] of names.entries()) {
    const owner = { apiVersion: Shop.apiVersion, kind: Shop.kind, name, uid: uids[index]! };
    await client.apply(Deployment, { ...object, metadata: { name, ownerReferences: [owner] } });
  }
});
await timed('list, µs', count, () => Promise.all([client.list(Shop), client.list(Deployment)]));
assert.deepEqual(cached(), [names.length, names.length]);
await timed('collect, µs', count, () => client.deleteCollection(Shop, { all: true }));
assert.deepEqual(cached(), [0, 0]);
report({ result: cluster.requests.length });
await watcher.close();
