import { once } from 'node:events';
import {
  annotationsChanged,
  ClientClosedError,
  externalTrigger,
  filtered,
  generationChanged,
  labelsChanged,
  LeadershipLostError,
  related,
  runController,
} from 'kube-apply';
import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { ApplySecret, ConfigMap, Namespace, Secret } from 'kube-apply/v1.34/core/v1';
import { describe, expect, test, vi } from 'vitest';
import { testCrd } from '../support/crd.js';
import { controllerScene, hourly } from './controller-scene.js';
import { eventually } from './eventually.js';

/** A reconciler that runs until it is aborted or let go. */
function slowReconciler() {
  const signals: AbortSignal[] = [];
  const release = new AbortController();
  async function reconcile(_: unknown, { signal }: { signal: AbortSignal }) {
    signals.push(signal);
    if (release.signal.aborted) return;
    await Promise.race([once(signal, 'abort'), once(release.signal, 'abort')]);
  }
  const started = () => eventually(() => expect(signals).toHaveLength(1));
  return { options: { reconcile, concurrency: 1 }, signals, started, letGo: () => release.abort() };
}

describe.for([0, 5])('with %i ms of lag', (lagMs) => {
  const scene = () => controllerScene(lagMs);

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
    await client.apply(
      ApplySecret('foreign').withController({ ...b, apiVersion: 'example.com/v1' }),
    );
    await client.apply(ApplySecret('child').withController(a));
    await expectReconciled('a');
    const ownerReferences = ApplySecret('child').withController(b).build()
      .metadata?.ownerReferences;
    await client.patch(Secret, { name: 'child' }, { merge: { metadata: { ownerReferences } } });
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
    expect(onError.mock.calls).toMatchObject([
      [{ message: 'not yet' }, { metadata: { name: 'a' } }],
    ]);
  });

  test("logs a failure that no handler takes, and names the object in the context's logger", async () => {
    const { logger, run, cluster } = await scene();
    const err = new Error('no luck');
    run({
      name: 'settings',
      reconcile({ metadata }, context) {
        if (metadata.name === 'a') throw err;
        context.logger.info({ size: 3 }, 'Resized');
      },
    });
    await cluster.idle();
    const fields = { controller: 'settings', kind: 'ConfigMap', namespace: 'default' };
    expect(logger.error.mock.calls[0]).toEqual([
      { ...fields, name: 'a', err },
      'Reconciling ConfigMap default/a failed: no luck',
    ]);
    expect(logger.info.mock.calls).toEqual([[{ ...fields, name: 'b', size: 3 }, 'Resized']]);
  });

  test('passes over a reference to a namespace that it does not cover', async () => {
    const { client, run, expectReconciled, logger } = await scene();
    const refs = [{ name: 'a', namespace: 'elsewhere' }, { name: 'b' }];
    run({ watches: [related(client.informer(Secret), () => refs)] });
    await expectReconciled('a', 'b');
    await client.apply(ApplySecret('password'));
    await expectReconciled('b');
    expect([logger.warn.mock.calls, logger.error.mock.calls]).toEqual([[], []]);
  });

  test('reconciles on request from outside, while it runs', async () => {
    const { run, expectReconciled } = await scene();
    const webhook = externalTrigger();
    webhook.enqueue({ name: 'a' });
    const { running, shutdown } = run({ watches: [webhook] });
    await expectReconciled('a', 'b');
    for (const name of ['b', 'b', 'unknown']) webhook.enqueue({ name });
    webhook.enqueue({ name: 'a', namespace: 'elsewhere' });
    await expectReconciled('b');
    expect(() => webhook.enqueue('a' as never)).toThrow('name: expected a string');
    shutdown.abort();
    await running;
    webhook.enqueue({ name: 'a' });
    await expectReconciled();
  });

  test('each built-in filter passes its own changes, and creations and deletions', async () => {
    const { cluster, client } = await scene();
    const heard: string[] = [];
    for (const filter of [generationChanged, labelsChanged, annotationsChanged]) {
      const reconcile = () => void heard.push(filter.name);
      runController({ for: client.informer(Deployment), filter, reconcile }).catch(() => undefined);
    }
    async function hearing(write: () => Promise<unknown>) {
      await cluster.idle();
      await write();
      await cluster.idle();
      return heard.splice(0).sort();
    }
    const ref = { name: 'web' };
    const patch = (merge: object) => hearing(() => client.patch(Deployment, ref, { merge }));
    const all = ['annotationsChanged', 'generationChanged', 'labelsChanged'];
    const web = ApplyDeployment('web').withFinalizers('example.com/hold');
    expect(await hearing(() => client.apply(web))).toEqual(all);
    expect(await patch({ spec: { replicas: 4 } })).toEqual(['generationChanged']);
    expect(await patch({ metadata: { labels: { a: 'b' } } })).toEqual(['labelsChanged']);
    expect(await patch({ metadata: { annotations: { a: 'b' } } })).toContain('annotationsChanged');
    const status = ApplyDeployment('web').withStatus({ replicas: 1 });
    expect(await hearing(() => client.applyStatus(status))).toEqual([]);
    expect(await hearing(() => client.delete(Deployment, ref))).toEqual(all);
  });

  test('filters each source by itself, and takes a listed object for a new one', async () => {
    const { cluster, client, a, put, run, expectReconciled } = await scene();
    const secrets = client.informer(Secret);
    run({
      filter: ({ type, object }) => type === 'ADDED' && object.metadata.name !== 'b',
      owns: [filtered(secrets, labelsChanged)],
      watches: [related(filtered(secrets, annotationsChanged), () => [{ name: 'b' }])],
      resyncMs: 3_600_000,
    });
    await expectReconciled('a');
    await put('a', 'changed');
    await expectReconciled();
    const child = ApplySecret('child').withController(a);
    await client.apply(child);
    await expectReconciled('a', 'b');
    await client.apply(child.withLabels({ x: 'y' }));
    await expectReconciled('a');
    await client.apply(child.withLabels({ x: 'y' }).withAnnotations({ x: 'y' }));
    await expectReconciled('b');
    await client.delete(Secret, { name: 'child' });
    await expectReconciled('a', 'b');
    await cluster.advance(3_600_000);
    await expectReconciled('a');
  });

  test('a change passes a filter that throws, or generationChanged without a generation', async () => {
    const { put, run, expectReconciled, errors } = await scene();
    run({ filter: generationChanged });
    run({ filter: () => expect.unreachable('faulty') });
    await expectReconciled('a', 'a', 'b', 'b');
    await put('a', 'changed');
    await expectReconciled('a', 'a');
    expect(errors()).toEqual(Array(3).fill(expect.stringMatching(/^A filter failed: .*faulty/)));
  });

  test('does not wait for a missing CRD, and reconciles everything when it comes', async () => {
    const { client, run, expectReconciled } = await scene();
    const Widget = { ...Secret, apiVersion: 'example.com/v1', kind: 'Widget', plural: 'widgets' };
    const widgets = client.informer(Widget, { waitForCrd: true });
    run({
      owns: [widgets],
      backoff: hourly,
      reconcile({ metadata }) {
        if (metadata.name === 'a' && !widgets.served) throw new Error('Widgets are not installed');
      },
    });
    await expectReconciled('a', 'b');
    const served = new Promise((resolve) => widgets.on('served', resolve));
    await client.applyManifest(testCrd({ group: 'example.com', kind: 'Widget' }));
    await served;
    await expectReconciled('a', 'b');
  });

  test('a change goes before the rest of the first list', async () => {
    const { cluster, put, run, reconciled, configMaps } = await scene();
    for (let index = 0; index < 20; index++) await put(`c${index}`);
    const slow = slowReconciler();
    run(slow.options);
    await slow.started();
    const heard = new Promise((resolve) => configMaps.on('update', resolve));
    await put('c9', 'changed');
    await heard;
    slow.letGo();
    await cluster.idle();
    expect([reconciled.slice(0, 3), reconciled.length]).toEqual([['a', 'c9', 'b'], 22]);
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
    [{ filter: [generationChanged] }, 'filter: expected a function'],
    [{ timeoutMs: 0 }, 'timeoutMs: must be a number above 0'],
    [{ resync: 5 }, '"resyncMs"?'],
    [{ backoff: { max: 5 } }, 'max: unknown option'],
  ] as const)('names a mistake in its options (%#)', async ([options, message]) => {
    const { run } = await scene();
    await expect(run(options as never).running).rejects.toThrow(message);
  });

  test('reports a malformed request to requeue, and ignores other results', async () => {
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
});
