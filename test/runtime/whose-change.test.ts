import { AsyncResource } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, externalTrigger, type Stored } from 'kube-apply';
import { ApplySecret, ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { describe, expect, test } from 'vitest';
import { controllerScene, hourly } from './controller-scene.js';

const a = { name: 'a' };
let serial = 0;
const newId = () => `id-${serial++}`;

const writes: Record<string, (client: Client) => Promise<unknown>> = {
  'an apply': (client) => client.apply(Secret, { metadata: a, stringData: { id: newId() } }),
  async 'two merge patches in turn'(client) {
    await client.patch(Secret, a, { merge: { stringData: { first: newId() } } });
    await client.patch(Secret, a, { merge: { stringData: { second: newId() } } });
  },
  'a JSON patch': (client) =>
    client.patch(Secret, a, { json: [{ op: 'add', path: '/data/id', value: btoa(newId()) }] }),
  async 'a merge patch that undoes another'(client) {
    await client.patch(Secret, a, { merge: { metadata: { labels: { busy: 'yes' } } } });
    await client.patch(Secret, a, { merge: { metadata: { labels: { busy: null } } } });
  },
  async 'a JSON patch that undoes another'(client) {
    await client.patch(Secret, a, { json: [{ op: 'add', path: '/data/busy', value: 'eA==' }] });
    await client.patch(Secret, a, { json: [{ op: 'remove', path: '/data/busy' }] });
  },
};

function withoutManagedFields(secret: Stored<typeof Secret>) {
  delete secret.metadata.managedFields;
  return secret;
}

const shapes = {
  whole: {},
  'metadata-only': { metadataOnly: true },
  transformed: { transform: withoutManagedFields },
};

describe.for(Object.entries(shapes))('with a %s child', ([, options]) => {
  describe.for(['event', 'response'])('whose %s comes first', (first) => {
    test.for(Object.keys(writes))('%s does not keep ending a backoff', async (name) => {
      const scene = await controllerScene(first === 'event' ? 0 : 5);
      const { cluster, run, takeReconciled, reconciled } = scene;
      const client = cluster.client({
        fieldManager: 'test',
        middleware: [(request, next) => next(request).finally(() => first === 'event' && sleep(2))],
      });
      const rival = cluster.client({ fieldManager: 'rival' });
      await rival.delete(ConfigMap, { name: 'b' });
      await rival.apply(ApplySecret('a').withController(scene.a).withData({ theirs: 'eA==' }));
      const { shutdown, running } = run({
        for: client.informer(ConfigMap),
        owns: [client.informer(Secret, options as object)],
        backoff: hourly,
        onError() {},
        async reconcile() {
          if (reconciled.length < 10) await writes[name]!(client);
          throw new Error('failed');
        },
      });
      // A partial object may not show whose the first write to each field was.
      expect((await takeReconciled()).length).toBeLessThanOrEqual(options === shapes.whole ? 1 : 3);
      await rival.patch(Secret, a, { merge: { stringData: { theirs: 'changed' } } });
      expect(await takeReconciled()).toContain('a');
      shutdown.abort();
      await running;
    });
  });
});

describe.for([0, 5])('with %i ms of lag', (lagMs) => {
  test.for(['delete', 'deleteCollection'])(
    'a child that was held after %s and then goes ends a backoff',
    async (verb) => {
      const scene = await controllerScene(lagMs);
      const { cluster, client, run, expectReconciled } = scene;
      const rival = cluster.client({ fieldManager: 'rival' });
      const child = ApplySecret('a').withController(scene.a).withFinalizers('example.com/hold');
      await rival.apply(child);
      const secrets = client.informer(Secret);
      run({
        owns: [secrets],
        backoff: hourly,
        async reconcile({ metadata }) {
          if (!secrets.get(metadata)) return;
          if (verb === 'delete') await client.delete(Secret, a);
          else await client.deleteCollection(Secret, { all: true });
          throw new Error('waiting for the child to go');
        },
      });
      await expectReconciled('a', 'b');
      await rival.removeFinalizer(Secret, await rival.get(Secret, a), 'example.com/hold');
      await expectReconciled('a');
    },
  );
});

test("a rival's removal is not taken for that of a patch that names part of it", async () => {
  const { cluster, client, configMaps } = await controllerScene();
  const rival = cluster.client({ fieldManager: 'rival' });
  await rival.patch(ConfigMap, a, { merge: { data: { x: '1', y: '1' } } });
  await configMaps.start();
  const own: boolean[] = [];
  configMaps.on('change', (change) => own.push(change.own));
  cluster.delayWatches(20);
  await rival.patch(ConfigMap, a, { merge: { data: { x: null, y: null } } });
  await client.patch(ConfigMap, a, { merge: { data: { x: null } } });
  await expect.poll(() => own, { timeout: 30_000 }).toEqual([false]);
});

test("a rival's change is not taken for that of an apply that differs only in its precondition", async () => {
  const { cluster, client } = await controllerScene();
  const rival = cluster.client({ fieldManager: 'rival' });
  const informer = client.informer(ConfigMap, { metadataOnly: true });
  await informer.start();
  const own: boolean[] = [];
  informer.on('change', (change) => own.push(change.own));
  cluster.delayWatches(20);
  const apply = ({ metadata: { resourceVersion } }: Stored<typeof ConfigMap>) =>
    client.apply(ConfigMap, { metadata: { ...a, resourceVersion }, data: { value: 'ours' } });
  await apply(await client.get(ConfigMap, a));
  await apply(await rival.patch(ConfigMap, a, { merge: { data: { theirs: '1' } } }));
  await expect.poll(() => own, { timeout: 30_000 }).toEqual([true, false]);
});

test.for(['timer', 'handler'])(
  'an enqueue from a %s that a reconcile left behind ends its backoff',
  async (from) => {
    const { cluster, client, run, expectReconciled } = await controllerScene();
    const trigger = externalTrigger();
    const secrets = client.informer(Secret);
    await secrets.start();
    let fire: (() => void) | undefined;
    run({
      watches: [trigger],
      backoff: hourly,
      reconcile({ metadata }) {
        if (metadata.name === 'a' && !fire) {
          const enqueue = () => trigger.enqueue(metadata);
          fire = AsyncResource.bind(enqueue);
          secrets.on('add', enqueue);
        }
        throw new Error('failed');
      },
    });
    await expectReconciled('a', 'b');
    if (from === 'timer') fire!();
    else await cluster.client({ fieldManager: 'rival' }).apply(ApplySecret('new'));
    await expectReconciled('a');
  },
);
