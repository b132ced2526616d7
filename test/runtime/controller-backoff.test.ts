import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  connect,
  ReconcileTimeoutError,
  runController,
  type Stored,
  TerminalError,
} from 'kube-apply';
import { ApplySecret, ApplyService, ConfigMap, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { controllerScene, hourly } from './controller-scene.js';
import { eventually } from './eventually.js';

type Write = (client: Client, object: Stored<typeof ConfigMap>, id: string) => Promise<unknown>;

const annotate: Write = (client, { metadata }, id) =>
  client.patch(ConfigMap, metadata, { merge: { metadata: { annotations: { id } } } });
const childOf = (owner: Stored<typeof ConfigMap>) =>
  ApplySecret(owner.metadata.name).withController(owner);

/** Ways in which a reconcile changes something that its controller watches, every time. */
const writes: Record<string, Write> = {
  'its object': annotate,
  'a child': (client, object, id) => client.apply(childOf(object).withLabels({ id })),
  async 'a child that it deletes again'(client, object) {
    await client.apply(childOf(object));
    await client.delete(Secret, object.metadata);
  },
  async 'its object anew'(client, { metadata: { name } }) {
    await client.delete(ConfigMap, { name });
    await client.create(ConfigMap, { metadata: { name } });
  },
};

let serial = 0;
const newId = () => `id-${serial++}`;
const never = () => new Promise<never>(() => undefined);

describe.for([0, 5])('with %i ms of lag', (lagMs) => {
  test.for(Object.keys(writes))('writing %s does not end a backoff', async (name) => {
    const { cluster, client, run, expectReconciled } = await controllerScene(lagMs);
    run({
      owns: [lagMs > 0 ? client.informer(Secret, { metadataOnly: true }) : client.informer(Secret)],
      backoff: hourly,
      async reconcile(object) {
        await writes[name]!(client, object, newId());
        throw new Error('failed');
      },
    });
    await expectReconciled('a', 'b');
    await cluster.advance(1_000_000);
    await expectReconciled();
  });

  test.for(['its object', 'a child'])('a chain of writing %s slows down', async (name) => {
    const { cluster, client, logger, run, takeReconciled } = await controllerScene(lagMs);
    await client.delete(ConfigMap, { name: 'b' });
    run({
      owns: [client.informer(Secret)],
      reconcile: async (object) => void (await writes[name]!(client, object, newId())),
    });
    expect(await takeReconciled()).toHaveLength(51);
    await cluster.advance(3_600_000);
    expect(await takeReconciled()).toHaveLength(12);
    expect(logger.warn.mock.calls).toEqual([
      [{ controller: 'configmap' }, expect.stringContaining('default/a keeps being changed')],
    ]);
  });

  test("what onError writes is the reconcile's own", async () => {
    const { client, run, expectReconciled } = await controllerScene(lagMs);
    run({
      backoff: hourly,
      reconcile: () => Promise.reject(new Error('failed')),
      onError: (_, object) => annotate(client, object, newId()),
    });
    await expectReconciled('a', 'b');
    expect((await client.get(ConfigMap, { name: 'a' })).metadata.annotations).toBeDefined();
  });

  test("anyone else's change ends a backoff, on the same client too", async () => {
    const { cluster, client, a, put, run, expectReconciled } = await controllerScene(lagMs);
    const user = cluster.client({ fieldManager: 'user' });
    let meanwhile: (() => Promise<unknown>) | undefined;
    run({
      owns: [client.informer(Secret)],
      backoff: hourly,
      async reconcile(object) {
        const interference = meanwhile;
        meanwhile = undefined;
        await interference?.();
        await annotate(client, object, newId());
        throw new Error('failed');
      },
    });
    await expectReconciled('a', 'b');
    await put('a', 'by the same client');
    await expectReconciled('a');
    await user.apply(childOf(a));
    await expectReconciled('a');
    // The answer to the reconcile's own write then holds both changes.
    meanwhile = () => user.apply(ConfigMap, { metadata: { name: 'b' }, data: { fixed: 'yes' } });
    await put('b', 'again');
    await expectReconciled('b', 'b');
    // The reconcile of another object is someone else too.
    meanwhile = () => put('a', 'by b');
    await put('b', 'once more');
    await expectReconciled('a', 'b');
  });

  test('a TerminalError is reported, and not retried until a change', async () => {
    const { cluster, client, put, run, expectReconciled, errors } = await controllerScene(lagMs);
    run({
      async reconcile(object) {
        await annotate(client, object, newId());
        throw new TerminalError('hopeless');
      },
    });
    await cluster.advance(86_400_000);
    await expectReconciled('a', 'b');
    expect(errors()).toEqual(Array(2).fill(expect.stringContaining('hopeless')));
    await put('a', 'corrected');
    await expectReconciled('a');
  });
});

describeCluster('on a real server', () => {
  test.for([
    ['no lag', 0, 0],
    ['a late watch', 50, 0],
    ['late answers', 0, 50],
  ] as const)(
    'an error written to a condition backs off, with %s',
    async ([, watchMs, answerMs]) => {
      const { access } = sharedServer();
      const proxy = await startFaultProxy(access);
      proxy.delay = ({ watch }) => (watch ? watchMs : answerMs);
      const namespace = await createNamespace();
      const client = await connect({ server: proxy.server, namespace, fieldManager: 'operator' });
      onTestFinished(() => client.close().then(() => proxy.close()));
      const put = (name: string, port: number) =>
        client.apply(ApplyService(name).withSpec({ clusterIP: 'None', ports: [{ port }] }));
      await put('web', 80);
      const services = client.informer(Service);
      let heard = 0;
      services.on('update', () => heard++);
      const ports: unknown[] = [];
      runController({
        for: services,
        backoff: hourly,
        onError: () => undefined,
        async reconcile(service) {
          ports.push(service.spec?.ports?.[0]?.port);
          const failed = { type: 'Ready', status: 'False', reason: 'Failed' } as const;
          await client.setCondition(Service, service, { ...failed, message: newId() });
          throw new Error('failed');
        },
      }).catch(() => undefined);
      for (const [index, port] of [81, 82, 83].entries()) {
        await eventually(() => expect(heard).toBe(2 * index + 1));
        await put('web', port);
      }
      await eventually(() => expect(heard).toBe(7));
      expect(ports).toEqual([80, 81, 82, 83]);
    },
  );
});

test('two failing controllers that set each other off come to back off', async () => {
  const { client, run, takeReconciled } = await controllerScene();
  await client.delete(ConfigMap, { name: 'b' });
  async function reconcile(object: Stored<typeof ConfigMap>) {
    await annotate(client, object, newId());
    throw new Error('failed');
  }
  run({ backoff: hourly, reconcile });
  run({ backoff: hourly, reconcile });
  const { length } = await takeReconciled();
  expect(length).toBeGreaterThan(100);
  expect(length).toBeLessThan(220);
});

test('what outlives a reconcile by a second writes as anyone else', async () => {
  const { client, run, reconciled } = await controllerScene();
  await client.delete(ConfigMap, { name: 'b' });
  run({
    backoff: hourly,
    reconcile(object) {
      if (reconciled.length > 1) return;
      void sleep(1500).then(() => annotate(client, object, 'done'));
      throw new Error('not yet');
    },
  });
  await eventually(() => expect(reconciled).toEqual(['a', 'a']));
});

test('survives whatever a reconcile or onError throws', async () => {
  const { cluster, run, errors } = await controllerScene();
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  const unreadable = Object.assign(new Error(), { message: Symbol('odd') });
  const odd = [Object.create(null), Symbol('odd'), undefined, null, unreadable, revoked.proxy];
  const thrown = [...odd];
  const onError = vi.fn(() => Promise.reject(Object.create(null)));
  run({
    reconcile() {
      if (thrown.length > 0) throw thrown.pop();
    },
    onError,
  });
  await cluster.advance(60_000);
  expect(onError.mock.calls).toEqual(odd.map(() => [expect.any(Error), expect.anything()]));
  expect(errors().filter((message) => message.startsWith('Reconciling'))).toHaveLength(odd.length);
  expect(errors().filter((message) => message.startsWith('onError'))).toHaveLength(odd.length);
});

describe('time limits', () => {
  async function timedScene() {
    const scene = await controllerScene();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    async function elapse(ms: number) {
      await vi.advanceTimersByTimeAsync(ms);
      for (let turn = 0; turn < 10; turn++) await new Promise(setImmediate);
    }
    async function started(count: number) {
      while (scene.reconciled.length < count) await new Promise(setImmediate);
    }
    return { ...scene, elapse, started };
  }

  test('a reconcile that runs out of time is aborted, reported once and retried', async () => {
    const { run, elapse, started, reconciled } = await timedScene();
    const onError = vi.fn();
    const signals: AbortSignal[] = [];
    run({
      concurrency: 1,
      onError,
      async reconcile({ metadata }, { signal }) {
        if (signals.push(signal) === 1) await once(signal, 'abort');
        if (metadata.name === 'a') signal.throwIfAborted();
      },
    });
    await started(1);
    await elapse(599_000);
    expect(reconciled).toEqual(['a']);
    await elapse(1000);
    await elapse(100);
    expect(reconciled).toEqual(['a', 'b', 'a']);
    expect(onError.mock.calls).toEqual([[expect.any(ReconcileTimeoutError), expect.anything()]]);
    expect(signals.map((signal) => signal.reason)).toEqual([
      onError.mock.calls[0]?.[0],
      undefined,
      undefined,
    ]);
  });

  test('stuck reconciles let other objects go on, and are not run twice at a time', async () => {
    const { put, run, elapse, started, reconciled, errors } = await timedScene();
    await put('c');
    const release = new AbortController();
    const { running, shutdown } = run({
      concurrency: 2,
      timeoutMs: 5000,
      async reconcile({ metadata: { name } }) {
        if (name === 'a' && !release.signal.aborted) await once(release.signal, 'abort');
        if (name === 'b') await never();
      },
    });
    await started(2);
    await put('a', 'changed');
    await elapse(8000);
    expect(reconciled).toEqual(['a', 'b', 'c']);
    expect(errors()).toEqual([
      'Reconciling ConfigMap default/a failed: it did not end within 5000 ms',
      'Reconciling ConfigMap default/b failed: it did not end within 5000 ms',
      'Reconciling ConfigMap default/a is stuck: it goes on after its signal was aborted',
      'Reconciling ConfigMap default/b is stuck: it goes on after its signal was aborted',
    ]);
    release.abort();
    await started(4);
    expect(reconciled.at(-1)).toBe('a');
    shutdown.abort();
    await running;
  });

  test('a shutdown ends without a reconcile that ignores it, and refuses its writes', async () => {
    const { client, put, run, elapse, started, errors } = await timedScene();
    const release = new AbortController();
    const late = vi.fn();
    const { running, shutdown } = run({
      concurrency: 1,
      reconcile: () => once(release.signal, 'abort').then(() => put('late').then(late, late)),
    });
    const ended = vi.fn();
    void running.then(ended);
    await started(1);
    shutdown.abort();
    await elapse(0);
    await elapse(21_000);
    expect(ended).not.toHaveBeenCalled();
    await elapse(1000);
    await running;
    expect(errors()).toEqual([expect.stringContaining('default/a is stuck')]);
    release.abort();
    await eventually(() => expect(late).toHaveBeenCalledWith(shutdown.signal.reason));
    expect(await client.find(ConfigMap, { name: 'late' })).toBeUndefined();
  });
});
