import { once } from 'node:events';
import {
  ClientClosedError,
  type ControllerOptions,
  LeadershipLostError,
  related,
  runController,
} from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ApplySecret, ConfigMap, Namespace, Secret } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from './eventually.js';

/** A cluster with the ConfigMaps a and b, and a way to run a controller over them. */
async function scene() {
  const cluster = fakeCluster([ConfigMap, Secret, Namespace]);
  const client = cluster.client({ fieldManager: 'test' });
  onTestFinished(() => client.close());
  const put = (name: string, value = '') =>
    client.apply(ConfigMap, { metadata: { name }, data: { value } });
  const [a, b] = [await put('a'), await put('b')];
  const configMaps = client.informer(ConfigMap);
  const reconciled: string[] = [];
  function run(options: Partial<ControllerOptions<typeof ConfigMap>> = {}) {
    const shutdown = new AbortController();
    const reconcile = ({ metadata }: ConfigMap) => void reconciled.push(metadata.name!);
    const running = runController({
      for: configMaps,
      reconcile,
      signal: shutdown.signal,
      ...options,
    });
    running.catch(() => undefined);
    return { running, shutdown };
  }
  async function expectReconciled(...names: string[]) {
    await eventually(() => expect(reconciled.toSorted()).toEqual(names));
    reconciled.length = 0;
  }
  return { cluster, client, put, a, b, configMaps, reconciled, run, expectReconciled };
}

/** A reconciler that runs until it is aborted or let go. */
function slowReconciler() {
  const signals: AbortSignal[] = [];
  const release = new AbortController();
  async function reconcile(_: unknown, { signal }: { signal: AbortSignal }) {
    signals.push(signal);
    await Promise.race([once(signal, 'abort'), once(release.signal, 'abort')]);
  }
  const started = () => eventually(() => expect(signals).toHaveLength(1));
  return { options: { reconcile, concurrency: 1 }, signals, started, letGo: () => release.abort() };
}

test('reconciles what exists and what changes, but not what is gone', async () => {
  const { client, put, run, expectReconciled } = await scene();
  run();
  await expectReconciled('a', 'b');
  await client.delete(ConfigMap, { name: 'a' });
  await put('b', 'changed');
  await expectReconciled('b');
});

test('maps an owned object to its old and new owner, of the right kind only', async () => {
  const { client, a, b, run, expectReconciled } = await scene();
  run({ owns: [client.informer(Secret)] });
  await expectReconciled('a', 'b');
  await client.apply(ApplySecret('foreign').withController({ ...b, apiVersion: 'example.com/v1' }));
  await client.apply(ApplySecret('child').withController(a));
  await expectReconciled('a');
  await client.apply(ApplySecret('child').withController(b));
  await expectReconciled('a', 'b');
  await client.delete(Secret, { name: 'child' });
  await expectReconciled('b');
});

test('maps a namespaced object to a cluster-scoped owner', async () => {
  const { client } = await scene();
  const owner = await client.apply(Namespace, { metadata: { name: 'prod' } });
  const reconcile = vi.fn();
  runController({
    for: client.informer(Namespace),
    owns: [client.informer(Secret)],
    reconcile,
  }).catch(() => undefined);
  await eventually(() => expect(reconcile).toHaveBeenCalledTimes(1));
  await client.apply(ApplySecret('child').withController(owner));
  await eventually(() => expect(reconcile).toHaveBeenCalledTimes(2));
});

test('maps related objects through an index', async () => {
  const { client, put, run, expectReconciled } = await scene();
  await put('b', 'password');
  const users = client.informer(ConfigMap, { indexes: { secret: ({ data }) => data?.value } });
  const trigger = related(client.informer(Secret), ({ metadata }) =>
    users.byIndex('secret', metadata.name).map((user) => user.metadata),
  );
  run({ for: users, watches: [trigger] });
  await expectReconciled('a', 'b');
  await client.apply(ApplySecret('password'));
  await expectReconciled('b');
});

test("a cluster-scoped change reaches an object in the informer's namespace", async () => {
  const { client, run, expectReconciled } = await scene();
  run({ watches: [related(client.informer(Namespace), () => [{ name: 'b' }])] });
  await expectReconciled('a', 'b');
  await client.apply(Namespace, { metadata: { name: 'prod' } });
  await expectReconciled('b');
});

test('retries a failure, reports it, and honours a requeue', async () => {
  const { client, run } = await scene();
  await client.delete(ConfigMap, { name: 'b' });
  const reconcile = vi
    .fn()
    .mockRejectedValueOnce('not yet')
    .mockReturnValueOnce({ requeueAfterMs: 5 });
  const onError = vi.fn();
  run({ reconcile, onError, backoff: { initialMs: 1 } });
  await eventually(() => expect(reconcile).toHaveBeenCalledTimes(3));
  expect(onError.mock.calls).toMatchObject([[{ message: 'not yet' }, { metadata: { name: 'a' } }]]);
});

test('prints a failure that no handler takes', async () => {
  const { run } = await scene();
  const print = vi.spyOn(console, 'error').mockImplementation(() => undefined);
  onTestFinished(() => print.mockRestore());
  run({ reconcile: vi.fn().mockRejectedValueOnce(new Error('no luck')) });
  await eventually(() =>
    expect(print.mock.calls).toEqual([['Reconciling ConfigMap default/a failed: no luck']]),
  );
});

test('a shutdown lets the reconcile in progress finish, and starts no other', async () => {
  const { configMaps, run } = await scene();
  const slow = slowReconciler();
  const { running, shutdown } = run(slow.options);
  await slow.started();
  shutdown.abort();
  await new Promise(setImmediate);
  expect([slow.signals[0]?.aborted, configMaps.running]).toEqual([false, true]);
  slow.letGo();
  await running;
  expect([slow.signals.length, configMaps.running]).toEqual([1, false]);
});

test.for([
  ['a shutdown runs out of time', 10, undefined],
  ['its signal stands for a lost lease', Infinity, new LeadershipLostError()],
] as const)('aborts the reconcile in progress when %s', async ([, shutdownMs, reason]) => {
  const { run } = await scene();
  const slow = slowReconciler();
  const { running, shutdown } = run({ ...slow.options, shutdownMs });
  await slow.started();
  shutdown.abort(reason);
  await running;
  expect(slow.signals[0]?.reason).toBe(shutdown.signal.reason);
});

test('rejects, having reconciled nothing, if an informer is forbidden', async () => {
  const { cluster, client, configMaps, reconciled, run } = await scene();
  cluster.fail({ verb: 'list', kind: 'Secret' }, { code: 403 });
  await expect(run({ owns: [client.informer(Secret)] }).running).rejects.toMatchObject({
    code: 403,
  });
  expect([reconciled, configMaps.running]).toEqual([[], false]);
});

test('rejects when the client is closed, or an option cannot work', async () => {
  const { client, run, expectReconciled } = await scene();
  await expect(run({ concurrency: 0 }).running).rejects.toThrow('concurrency');
  const { running } = run();
  await expectReconciled('a', 'b');
  await client.close();
  await expect(running).rejects.toThrow(ClientClosedError);
});

test.for([
  [{ for: ConfigMap }, 'for: expected an informer'],
  [{ owns: [Secret] }, 'owns: expected a list of client.informer(Kind)'],
  [{ watches: [Secret] }, 'watches: expected a list of related('],
  [{ resync: 5 }, '"resyncMs"?'],
  [{ backoff: { max: 5 } }, 'max: unknown option'],
] as const)('names a mistake in its options (%#)', async ([options, message]) => {
  const { run } = await scene();
  await expect(run(options as never).running).rejects.toThrow(message);
});

test('reports a botched request to requeue, and ignores other results', async () => {
  const { client, a, run } = await scene();
  await client.delete(ConfigMap, { name: 'b' });
  const results = [{ requeueAfter: 50 }, { requeueAfterMs: '50' }, 50, a];
  const onError = vi.fn();
  const { running, shutdown } = run({
    reconcile: () => results.shift() as never,
    onError,
    backoff: { initialMs: 1 },
  });
  await eventually(() => expect(results).toEqual([]));
  shutdown.abort();
  await running;
  expect(onError.mock.calls).toMatchObject(Array(3).fill([{ name: 'ValidationError' }, a]));
});

test('a shared informer runs until its last controller ends, or for good if it ran before', async () => {
  const { client, configMaps, run, expectReconciled } = await scene();
  const secrets = client.informer(Secret);
  await secrets.start();
  const controllers = [run({ owns: [secrets] }), run()];
  await expectReconciled('a', 'a', 'b', 'b');
  const states = [];
  for (const { shutdown, running } of controllers) {
    shutdown.abort();
    await running;
    states.push(configMaps.running);
  }
  expect([...states, secrets.running]).toEqual([true, false, true]);
});
