import { ConfigMap, Pod, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  type Applicable,
  type ApplySetOptions,
  type Client,
  type ObjectResult,
  readiness,
} from '../../src/index.js';
import { fakeCluster } from '../../src/testing/index.js';
import { type ApiServer, startApiServer } from '../support/api-server.js';
import { createNamespace, describeCluster } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { rawRequest } from '../support/raw-request.js';
import { claim, configMap, deployment, job, namespaceNamed, service, workload } from './objects.js';
import { failureOf } from './support.js';

const patient = { timeout: 60_000 };
const condition = (type: string, status: string, more = {}) => ({
  conditions: [{ type, status, ...more }],
});
const waiting = (reason: string) => [{ name: 'main', state: { waiting: { reason } } }];

test.each([
  ['example.com/v1 Widget', undefined, 'ready', 'it exists'],
  ['example.com/v1 Deployment', 'not an object', 'ready', 'it exists'],
  ['example.com/v1 Widget', { conditions: [null, 1] }, 'ready', 'it exists'],
  [
    'example.com/v1 Widget',
    { observedGeneration: 1, ...condition('Ready', 'True') },
    'in-progress',
    'generation 2',
  ],
  ['example.com/v1 Widget', { observedGeneration: '2' }, 'ready', 'it exists'],
  [
    'example.com/v1 Widget',
    condition('Ready', 'True', { observedGeneration: 1 }),
    'in-progress',
    'generation 2',
  ],
  ['example.com/v1 Widget', condition('Ready', 'True'), 'ready', 'Ready is True'],
  [
    'example.com/v1 Widget',
    condition('Ready', 'False', { reason: 'Issuing', message: 'soon' }),
    'in-progress',
    'Issuing: soon',
  ],
  ['example.com/v1 Widget', condition('Reconciling', 'True'), 'in-progress', 'Reconciling'],
  [
    'example.com/v1 Widget',
    condition('Stalled', 'True', { reason: 'BadSpec' }),
    'failed',
    'BadSpec',
  ],
  [
    'example.com/v1 Widget',
    condition('Stalled', 'True', { observedGeneration: 1 }),
    'in-progress',
    'generation 2',
  ],
  ['v1 Pod', { phase: 'Running', ...condition('Ready', 'True') }, 'ready', 'ready'],
  [
    'v1 Pod',
    { phase: 'Running', containerStatuses: waiting('CrashLoopBackOff') },
    'failed',
    'main',
  ],
  [
    'v1 Pod',
    { phase: 'Pending', containerStatuses: waiting('ImagePullBackOff') },
    'in-progress',
    'ImagePullBackOff',
  ],
  [
    'v1 Pod',
    { phase: 'Pending', ...condition('PodScheduled', 'False', { reason: 'Unschedulable' }) },
    'failed',
    'Unschedulable',
  ],
  ['v1 Pod', { phase: 'Succeeded' }, 'ready', 'completed'],
  ['v1 Pod', { phase: 'Failed', reason: 'Evicted' }, 'failed', 'Evicted'],
  ['v1 PersistentVolumeClaim', { phase: 'Lost' }, 'failed', 'lost'],
  ['apiregistration.k8s.io/v1 APIService', condition('Available', 'True'), 'ready', 'available'],
  [
    'apiregistration.k8s.io/v1 APIService',
    condition('Available', 'False', { reason: 'MissingEndpoints' }),
    'in-progress',
    'MissingEndpoints',
  ],
  [
    'apps/v1 Deployment',
    {
      observedGeneration: 1,
      ...condition('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' }),
    },
    'in-progress',
    'generation 2',
  ],
])('a %s with the status %j is %s', (type, status, expected, reason) => {
  const [apiVersion = '', kind = ''] = type.split(' ');
  const object = {
    apiVersion,
    kind,
    metadata: { generation: 2, creationTimestamp: '2020-01-01T00:00:00Z' },
    status,
  };
  expect(readiness(object)).toEqual({ status: expected, reason: expect.stringContaining(reason) });
});

test('readiness refuses what is not an object from the server', () => {
  expect(() => readiness(Promise.resolve() as never)).toThrow('expected an object');
});

describe('waiting, on the fake cluster', () => {
  function start() {
    const cluster = fakeCluster([Service, Secret, ConfigMap]);
    const client = cluster.client({ fieldManager: 'shop' });
    const watches = () => cluster.requests.filter(({ verb }) => verb === 'watch').length;
    const giveAddress = (name: string) =>
      client.applyStatus(Service, {
        metadata: { name },
        status: { loadBalancer: { ingress: [{ hostname: 'example.com' }] } },
      });
    return { cluster, client, watches, giveAddress };
  }
  const balancers = ['a', 'b', 'c'].map((name) => service(name, { type: 'LoadBalancer' }));

  test('uses one watch for a kind, and goes on after its history is lost', async () => {
    const { cluster, client, watches, giveAddress } = start();
    const applying = client.applySet([...balancers, configMap('a')], { name: 'shop', wait: true });
    await expect.poll(watches, patient).toBeGreaterThan(0);
    await giveAddress('a');
    expect(watches()).toBe(1);
    cluster.holdWatches();
    await giveAddress('b');
    await giveAddress('c');
    cluster.compact();
    cluster.endWatches();
    expect((await applying).results.map((result) => result.readiness?.status)).toEqual(
      Array(4).fill('ready'),
    );
  });

  test('ends when an object is deleted, on a signal, and on a refusal', async () => {
    const { cluster, client, watches } = start();
    const deleted = failureOf(client.applySet(balancers, { wait: true }));
    await expect.poll(watches, patient).toBe(1);
    await client.delete(Service, { name: 'b' });
    expect((await deleted).message).toBe(
      '1 object will not become ready:\n  Service default/b: it was deleted',
    );

    const stop = new AbortController();
    const options = { wait: true, signal: stop.signal, onWaiting: () => stop.abort('enough') };
    await expect(client.applySet(balancers, options)).rejects.toBe('enough');
    cluster.fail({ verb: 'watch' }, { code: 403, times: Infinity });
    await expect(client.applySet(balancers, { wait: true })).rejects.toMatchObject({ code: 403 });
  });

  test('waits for what is pruned to go, and names what holds it', async () => {
    const { cluster, client, watches } = start();
    const held = {
      ...configMap('held'),
      metadata: { name: 'held', finalizers: ['example.com/hold'] },
    };
    const options = { name: 'shop', prune: true, wait: true };
    await client.applySet([configMap('a'), held], options);
    const late = await failureOf(client.applySet([configMap('a')], { ...options, timeoutMs: 300 }));
    expect(late.message).toContain('ConfigMap default/held: it is being deleted');
    cluster.clearRequests();
    const deleting = client.deleteSet('shop', { wait: true });
    await expect.poll(watches, patient).toBe(1);
    await client.patch(ConfigMap, { name: 'held' }, { merge: { metadata: { finalizers: null } } });
    await deleting;
    expect([...cluster.objects(ConfigMap), ...cluster.objects(Secret)]).toEqual([]);
  });
});

describeCluster('waiting, with kube-controller-manager', () => {
  let server: ApiServer;
  beforeAll(async () => {
    const workloads = ['deployment', 'replicaset', 'statefulset', 'daemonset', 'job'];
    const others = ['garbagecollector', 'namespace', 'endpoint', 'persistentvolume-binder'];
    server = await startApiServer({ controllerManager: [...workloads, ...others] });
  }, 240_000);
  afterAll(() => server.stop());

  const send = (method: string, path: string, body?: unknown) =>
    rawRequest(
      server.access,
      method,
      path,
      body,
      method === 'PATCH' ? 'application/merge-patch+json' : undefined,
    );

  async function start() {
    const namespace = await createNamespace(server.access);
    const client = await server.client({
      fieldManager: 'shop',
      namespace,
      onWarning: () => undefined,
    });
    return { client, namespace };
  }

  /** Stands in for a kubelet: the Pods of Jobs end in the given phase, and the others run. */
  function runPods(client: Client, jobPhase = 'Succeeded') {
    const stop = new AbortController();
    const run = async () => {
      for await (const {
        object: { metadata, spec, status },
      } of client.watch(Pod, { signal: stop.signal })) {
        if (status?.phase !== 'Pending' || metadata.deletionTimestamp) continue;
        const next =
          spec?.restartPolicy === 'Never'
            ? { phase: jobPhase }
            : { phase: 'Running', ...condition('Ready', 'True') };
        await send(
          'PATCH',
          `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/status`,
          { status: next },
        );
      }
    };
    const running = run().catch((error) => expect(error).toBe('done'));
    onTestFinished(() => (stop.abort('done'), running));
  }

  /** Waits until every object is held up for the expected reason, and then lets it go on. */
  async function applyHeldUp(
    client: Client,
    objects: Applicable[],
    reasons: unknown[],
    options?: ApplySetOptions,
  ) {
    let pending: readonly ObjectResult[] = [];
    const applying = client.applySet(objects, {
      ...options,
      wait: true,
      onWaiting: (now) => (pending = now),
    });
    applying.catch(() => undefined);
    await expect.poll(() => pending.map((one) => one.readiness?.reason), patient).toEqual(reasons);
    return { applying };
  }

  test('waits for workloads, a Job and a claim, and then for their rollout', async () => {
    const { client, namespace } = await start();
    await send('POST', '/api/v1/nodes', { metadata: { name: 'node' } });
    const tolerant = (one: ReturnType<typeof workload>) => {
      Object.assign(one.spec.template.spec, { tolerations: [{ operator: 'Exists' }] });
      return one;
    };
    const workloads = (image: string) => [
      deployment('web', { replicas: 2 }, { image }),
      workload('StatefulSet', 'db', { replicas: 2 }, { image }),
      tolerant(workload('DaemonSet', 'agent', {}, { image })),
    ];
    const others = [
      workload('ReplicaSet', 'plain'),
      job('migrate'),
      claim('data'),
      service('web'),
      testCrd(),
    ];
    const { applying } = await applyHeldUp(
      client,
      [...workloads('app:1'), ...others],
      [
        '0 of 2 replicas are available',
        '1 of 2 replicas exist',
        '0 of 1 Pods are available',
        '0 of 1 replicas are available',
        'it has not completed; Pods: 1 active, 0 succeeded, 0 failed',
        'it is not bound to a volume',
      ],
    );
    runPods(client);
    const spec = {
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      hostPath: { path: '/data' },
      claimRef: { namespace, name: 'data' },
    };
    await send('POST', '/api/v1/persistentvolumes', { metadata: { name: 'volume' }, spec });
    // The binder would otherwise look at the claim again only after 15 seconds.
    await send('PATCH', `/api/v1/namespaces/${namespace}/persistentvolumeclaims/data`, {
      metadata: { labels: { look: 'again' } },
    });
    expect((await applying).results[0]!.object).toMatchObject({ status: { availableReplicas: 2 } });

    await client.applySet(workloads('app:2'), { wait: true });
    const pods = (await client.list(Pod, { labelSelector: 'app in (web,db,agent)' })).items;
    expect(pods.map((pod) => [pod.spec?.containers[0]?.image, pod.status?.phase])).toEqual(
      Array(5).fill(['app:2', 'Running']),
    );
  });

  test('stops at a Job that fails, and at a rollout past its deadline', async () => {
    const { client } = await start();
    const stuck = await failureOf(
      client.applySet([deployment('web', { progressDeadlineSeconds: 1 }), claim('data')], {
        wait: true,
      }),
    );
    expect([stuck.reason, stuck.message]).toEqual([
      'NotReady',
      expect.stringMatching(/web: ProgressDeadlineExceeded[^\n]*$/),
    ]);
    runPods(client, 'Failed');
    const failed = await failureOf(
      client.applySet([job('migrate', {}, { backoffLimit: 0 }), claim('data')], { wait: true }),
    );
    expect(failed.message).toContain('migrate: BackoffLimitExceeded');
  });

  test('pruning leaves what controllers make, and deleting a set takes it all', async () => {
    const { client, namespace: first } = await start();
    const namespace = `${first}-home`;
    const count = async (plural: string) =>
      (await send('GET', `/api/v1/namespaces/${namespace}/${plural}`)).json.items.length;
    const kept = [
      namespaceNamed(namespace),
      service('web'),
      { apiVersion: 'v1', kind: 'Endpoints', metadata: { name: 'manual' } },
    ];
    const options = { name: 'shop', namespace, prune: true };
    await client.applySet([...kept, job('migrate')], options);
    await expect
      .poll(async () => [await count('endpoints'), await count('pods')], patient)
      .toEqual([2, 1]);
    expect((await client.applySet(kept, options)).pruned.map(({ kind }) => kind)).toEqual(['Job']);
    await expect.poll(() => count('pods'), patient).toBe(0);
    await client.deleteSet('shop', { namespace, wait: true, allowDelete: ['Namespace'] });
    expect((await send('GET', `/api/v1/namespaces/${namespace}`)).status).toBe(404);
  });
});
