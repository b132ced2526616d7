import { runAsLeader, runController, runOperator } from 'kube-apply';
import { ApplySecret, ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { controllerScene } from './controller-scene.js';

test('waits for controllers that set each other off, across clients and lag', async () => {
  const { cluster, client, run } = await controllerScene(10);
  const other = cluster.client({ fieldManager: 'other' });
  onTestFinished(() => other.close());
  run({
    async reconcile({ metadata: { name } }) {
      await new Promise((resolve) => setTimeout(resolve, 20));
      if (name.length < 3) await client.apply(ApplySecret(name));
    },
  });
  runController({
    for: other.informer(Secret),
    async reconcile({ metadata }) {
      await other.apply(ConfigMap, { metadata: { name: `${metadata.name}x` } });
    },
  }).catch(() => undefined);
  await cluster.idle();
  const names = cluster.objects(ConfigMap).map(({ metadata }) => metadata.name);
  expect(names.sort()).toEqual(['a', 'ax', 'axx', 'b', 'bx', 'bxx']);
});

test('waits for a leader, and not for a standby', async () => {
  const { client, run, expectReconciled } = await controllerScene();
  for (const identity of ['first', 'second']) {
    const work = (signal: AbortSignal) => run({ signal }).running;
    runAsLeader(client, { name: 'lock', identity }, work).catch(() => undefined);
  }
  await expectReconciled('a', 'b');
});

test('waits for an operator, and passes its delays', async () => {
  const { cluster, client, configMaps } = await controllerScene(5);
  const reconcile = vi.fn(() => ({ requeueAfterMs: 3_600_000 }));
  const shutdown = new AbortController();
  const controllers = [{ for: configMaps, reconcile }];
  const running = runOperator({ client, name: 'operator', controllers, signal: shutdown.signal });
  await cluster.idle();
  expect(reconcile).toHaveBeenCalledTimes(2);
  await cluster.advance(3_600_000);
  expect(reconcile).toHaveBeenCalledTimes(4);
  shutdown.abort();
  await running;
});

test('waits for an informer that must connect again', async () => {
  const { cluster, put, run, expectReconciled } = await controllerScene();
  run();
  await expectReconciled('a', 'b');
  cluster.endWatches();
  await put('a', 'changed');
  await expectReconciled('a');
});

test('passes requeues, retries and resyncs in their order', async () => {
  const { cluster, run, reconciled } = await controllerScene();
  const minute = 60_000;
  run({
    resyncMs: 100 * minute,
    reconcile: ({ metadata }) => ({ requeueAfterMs: (metadata.name === 'a' ? 2 : 5) * minute }),
  });
  await cluster.advance(1.5 * minute);
  expect(reconciled.splice(0)).toEqual(['a', 'b']);
  await cluster.advance(0.5 * minute);
  expect(reconciled.splice(0)).toEqual(['a']);
  await cluster.advance(6 * minute);
  expect(reconciled).toEqual(['a', 'b', 'a', 'a']);
});

test('works under fake timers', async () => {
  const { cluster, run, expectReconciled } = await controllerScene();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
  run({ reconcile: () => ({ requeueAfterMs: 1000 }) });
  await expectReconciled('a', 'b');
  await cluster.advance(2000);
  await expectReconciled('a', 'a', 'b', 'b');
});

test('says what is still busy when time is up, and refuses a time that is none', async () => {
  const { cluster, run, reconciled } = await controllerScene();
  run({ concurrency: 1, shutdownMs: 1, reconcile: () => ({ requeueAfterMs: 0 }) });
  await vi.waitFor(() => expect(reconciled).not.toEqual([]), 60_000);
  await expect(cluster.idle({ timeoutMs: 20 })).rejects.toThrow(
    /^Not idle after 20 ms: the controller configmap is reconciling default\/[ab]/,
  );
  await expect(cluster.advance(Infinity)).rejects.toThrow('ms: expected a number of 0 or more');
});
