import { Server } from 'node:net';
import {
  type Client,
  generationChanged,
  LeadershipLostError,
  type OperatorOptions,
  runOperator,
  TerminalError,
} from 'kube-apply';
import { type FakeCluster, fakeCluster } from 'kube-apply/testing';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import {
  ApplyConfigMap,
  ApplySecret,
  ConfigMap,
  Secret,
  ServiceAccount,
} from 'kube-apply/v1.34/core/v1';
import { Role, RoleBinding } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { collectDefaultMetrics, Counter, register, Registry } from 'prom-client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { connected } from '../support/mock-server.js';

const patiently = { timeout: 30_000 };
const silent = { debug() {}, info() {}, warn() {}, error() {} };

/** A replica that keeps a Secret for each ConfigMap, and fails on one named `wrong`. */
function startReplica(
  cluster: FakeCluster,
  options: Partial<Omit<OperatorOptions, 'controllers'>> = {},
) {
  const replica = { port: 0, reconciled: [] as string[], beforeEnd: async () => {} };
  const info = (fields: { port?: unknown }) => void (replica.port ||= Number(fields.port ?? 0));
  const client = cluster.client({ fieldManager: 'operator', logger: { ...silent, info } });
  const shutdown = new AbortController();
  const running = runOperator({
    client,
    name: 'test-operator',
    port: 0,
    host: '127.0.0.1',
    signal: shutdown.signal,
    leaderElection: { leaseSeconds: 3 },
    controllers: [
      {
        name: 'maps',
        for: client.informer(ConfigMap),
        owns: [client.informer(Secret)],
        filter: generationChanged,
        async reconcile(map, { applyChildren }) {
          replica.reconciled.push(map.metadata.name);
          if (map.data?.wrong) throw new TerminalError('wrong');
          await applyChildren([ApplySecret(map.metadata.name)]);
          await replica.beforeEnd();
        },
      },
      { for: client.informer(Secret), reconcile: (secret) => void secret.immutable },
    ],
    ...options,
  });
  running.catch(() => {});
  const stop = () => (shutdown.abort(), running);
  onTestFinished(() => stop().catch(() => {}));
  async function get(path: string) {
    await vi.waitUntil(() => replica.port, patiently);
    const response = await fetch(`http://127.0.0.1:${replica.port}${path}`);
    return `${response.status} ${await response.text()}`;
  }
  return Object.assign(replica, { running, stop, get });
}

const newCluster = () =>
  fakeCluster([ConfigMap, Secret, Lease], { objects: [ApplyConfigMap('a', 'default')] });

test("serves probes, and metrics under controller-runtime's names beside the user's", async () => {
  new Counter({ name: 'shop_orders_total', help: 'Orders' }).inc(7);
  onTestFinished(() => register.clear());
  const cluster = newCluster();
  cluster.seed(ApplyConfigMap('b', 'default').withData({ wrong: 'yes' }));
  const replica = startReplica(cluster);
  await cluster.idle();
  expect(await Promise.all(['/healthz', '/readyz?verbose', '/other'].map(replica.get))).toEqual([
    '200 ok',
    '200 ok',
    '404 not found',
  ]);
  expect((await replica.get('/metrics')).split('\n')).toEqual(
    expect.arrayContaining([
      'controller_runtime_reconcile_total{controller="maps",result="success"} 2',
      'controller_runtime_reconcile_total{controller="maps",result="error"} 1',
      'controller_runtime_reconcile_total{controller="secret",result="error"} 0',
      'controller_runtime_terminal_reconcile_errors_total{controller="maps"} 1',
      'controller_runtime_reconcile_time_seconds_count{controller="maps"} 3',
      'controller_runtime_max_concurrent_reconciles{controller="maps"} 4',
      'workqueue_depth{name="maps",controller="maps"} 0',
      'workqueue_adds_total{name="maps",controller="maps"} 3',
      'rest_client_requests_total{code="201",host="",method="PATCH"} 1',
      'leader_election_master_status{name="test-operator"} 1',
      'kube_apply_skipped_applies_total 1',
      'shop_orders_total 7',
      expect.stringMatching(/^process_resident_memory_bytes \d/),
    ]),
  );
});

test("has the process's metrics once when the user's registry has them too", async () => {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const page = await startReplica(newCluster(), { registry }).get('/metrics');
  expect(page.match(/^process_cpu_seconds_total /gm)).toHaveLength(1);
});

test('is not ready until its caches have synced, nor while a watch is down', async () => {
  const cluster = newCluster();
  let mend = cluster.fail({ verb: 'list', kind: 'Secret' }, { code: 500, times: Infinity });
  const replica = startReplica(cluster);
  await expect
    .poll(() => replica.get('/readyz'), patiently)
    .toMatch(/^503 the cache of secrets has not synced/);
  expect([await replica.get('/healthz'), cluster.objects(Lease)]).toEqual(['200 ok', []]);
  mend();
  await expect.poll(() => replica.get('/readyz'), patiently).toBe('200 ok');
  mend = cluster.fail({ verb: 'watch', kind: 'ConfigMap' }, { code: 503, times: Infinity });
  cluster.endWatches();
  await expect
    .poll(() => replica.get('/readyz'), patiently)
    .toBe('503 the cache of configmaps has lost its watch');
  mend();
  await expect.poll(() => replica.get('/readyz'), patiently).toBe('200 ok');
});

test('a standby is ready and idle, and takes over with no new list once the leader has finished', async () => {
  const cluster = newCluster();
  const leader = startReplica(cluster);
  let finish = () => {};
  leader.beforeEnd = () => new Promise((resolve) => (finish = resolve));
  await vi.waitUntil(() => cluster.objects(Secret).length, patiently);
  const standby = startReplica(cluster);
  await expect.poll(() => standby.get('/readyz'), patiently).toBe('200 ok');
  expect(await standby.get('/metrics')).toContain(
    'leader_election_master_status{name="test-operator"} 0',
  );

  cluster.clearRequests();
  const stopped = leader.stop();
  expect([await leader.get('/readyz'), standby.reconciled]).toEqual(['503 shutting down', []]);
  finish();
  await stopped;
  await expect(leader.get('/healthz')).rejects.toThrow('fetch failed');
  await vi.waitUntil(() => standby.reconciled.length, patiently);
  expect(cluster.requests.filter(({ verb }) => verb === 'list')).toEqual([]);
});

test('rejects on losing the Lease', async () => {
  const cluster = newCluster();
  const replica = startReplica(cluster);
  await cluster.idle();
  const merge = { spec: { holderIdentity: 'rival' } };
  await cluster
    .client({ fieldManager: 'rival' })
    .patch(Lease, { name: 'test-operator' }, { merge });
  await expect(replica.running).rejects.toThrow(LeadershipLostError);
});

test('without a port or a Lease it has neither, and it leaves no signal handler', async () => {
  const cluster = newCluster();
  const listen = vi.spyOn(Server.prototype, 'listen');
  onTestFinished(() => listen.mockRestore());
  const before = process.listenerCount('SIGTERM');
  const replica = startReplica(cluster, { port: undefined, leaderElection: false });
  await cluster.idle();
  expect([process.listenerCount('SIGTERM'), listen.mock.calls]).toEqual([before + 1, []]);
  expect([cluster.objects(Secret).length, cluster.objects(Lease)]).toEqual([1, []]);
  await replica.stop();
  expect(process.listenerCount('SIGTERM')).toBe(before);
});

test("a signal that also stops informers is a shutdown, the operator's or one controller's", async () => {
  const cluster = newCluster();
  const client = cluster.client({ fieldManager: 'test', logger: silent });
  const [all, one] = [new AbortController(), new AbortController()];
  const reconcile = vi.fn();
  const running = runOperator({
    client,
    name: 'a',
    signal: all.signal,
    controllers: [
      { for: client.informer(ConfigMap, { signal: all.signal }), reconcile },
      { for: client.informer(Secret, { signal: one.signal }), signal: one.signal, reconcile() {} },
    ],
  });
  await cluster.idle();
  one.abort();
  await client.apply(ApplyConfigMap('b'));
  await cluster.idle();
  expect(reconcile).toHaveBeenCalledTimes(2);
  all.abort();
  await running;
});

test('outlives a 403 for a watch that has worked, or that is not one of its own', async () => {
  const cluster = newCluster();
  const client = cluster.client({ fieldManager: 'test', logger: silent });
  const maps = client.informer(ConfigMap);
  await maps.start();
  await vi.waitUntil(() => cluster.requests.some(({ verb }) => verb === 'watch'), patiently);
  const shutdown = new AbortController();
  const controllers = [{ for: maps, reconcile() {} }];
  const running = runOperator({ client, name: 'a', signal: shutdown.signal, controllers });
  running.catch(() => {});
  await cluster.idle();
  cluster.fail({ verb: 'watch' }, { code: 403, times: 2 });
  const elsewhere = client.waitFor(ConfigMap, { name: 'x', namespace: 'other' }, () => true);
  await expect(elsewhere).rejects.toMatchObject({ code: 403 });
  const recovered = new Promise((resolve) => maps.on('recover', () => resolve('recovered')));
  cluster.endWatches();
  expect(await Promise.race([recovered, running])).toBe('recovered');
  shutdown.abort();
  await running;
});

test('refuses wrong options', async () => {
  const client = newCluster().client({ fieldManager: 'test' });
  const controller = { for: client.informer(ConfigMap), reconcile() {} };
  const run = (options: object) =>
    runOperator({ client, name: 'a', controllers: [controller], ...options });
  await expect(run({ controllers: [controller, controller] })).rejects.toThrow(
    'controllers[1].name: "configmap" is taken',
  );
  await expect(run({ controllers: [] })).rejects.toThrow('at least one');
  await expect(run({ port: '8080' })).rejects.toThrow('port');
  await expect(run({ leaderElection: { seconds: 1 } })).rejects.toThrow('seconds');
});

describeCluster('a missing permission', () => {
  test.each([
    [['watch'], ['get', 'create', 'update'], 'cannot list resource "configmaps"'],
    [['list'], ['get', 'create', 'update'], 'cannot watch resource "configmaps"'],
    [['list', 'watch'], ['get', 'update'], 'cannot create resource "leases"'],
  ])('with only %s and %s is named', async (verbs, leaseVerbs, message) => {
    const where = { ...sharedServer().access, namespace: await createNamespace() };
    const admin = await connected(where);
    const metadata = { name: 'operator' };
    await admin.apply(ServiceAccount, { metadata });
    await admin.apply(Role, {
      metadata,
      rules: [
        { apiGroups: [''], resources: ['configmaps'], verbs },
        { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: leaseVerbs },
      ],
    });
    await admin.apply(RoleBinding, {
      metadata,
      roleRef: { kind: 'Role', name: 'operator' },
      subjects: [{ kind: 'ServiceAccount', name: 'operator', namespace: where.namespace }],
    });
    const { token } = (await admin.createToken(ServiceAccount, metadata)).status;
    const client: Client = await connected({ ...where, token, logger: silent });
    // The authorizer learns of the binding a moment later.
    const probe = () =>
      client.find(Lease, metadata).then(
        () => true,
        () => false,
      );
    await vi.waitUntil(probe, patiently);
    const controllers = [{ for: client.informer(ConfigMap), reconcile() {} }];
    await expect(runOperator({ client, name: 'operator', controllers })).rejects.toThrow(message);
  });
});
