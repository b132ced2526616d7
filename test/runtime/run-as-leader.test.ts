import { once } from 'node:events';
import { type LeaderOptions, LeadershipLostError, runAsLeader, runController } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { eventually } from './eventually.js';

beforeEach(
  () => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] }),
);
afterEach(() => void vi.useRealTimers());

const ref = { name: 'lock' };

async function elapse(seconds: number) {
  for (let step = 0; step < seconds * 4; step++) {
    await new Promise(setImmediate);
    await vi.advanceTimersByTimeAsync(250);
  }
}

function scene() {
  const cluster = fakeCluster([Lease, ConfigMap]);
  const log: string[] = [];
  const clientOf = (fieldManager: string) => cluster.client({ fieldManager });
  function replica(
    name: string,
    options: Partial<LeaderOptions> = {},
    work?: Parameters<typeof runAsLeader>[2],
  ) {
    const shutdown = new AbortController();
    const settings = {
      ...ref,
      identity: name,
      signal: shutdown.signal,
      onError: vi.fn(),
      ...options,
    };
    const ended = runAsLeader(clientOf(name), settings, async (signal) => {
      log.push(`${name} leads`);
      await (work ? work(signal) : once(signal, 'abort'));
      log.push(`${name} stops`);
    }).catch((error: unknown) => error);
    return { shutdown, ended };
  }
  const cutOff = (name: string) =>
    cluster.fail(({ query }) => query.fieldManager === name, { code: 'reset', times: Infinity });
  const spec = () => cluster.objects(Lease)[0]?.spec;
  return { cluster, admin: clientOf('admin'), log, replica, cutOff, spec };
}

test.for([undefined, 'same'])('one of many leads, with the identity %s', async (identity) => {
  const { log, replica } = scene();
  for (const name of ['a', 'b', 'c']) replica(name, { identity });
  await elapse(60);
  expect(log).toEqual(['a leads']);
});

test('a shutdown holds the Lease until the work ends, then hands over at once', async () => {
  const { log, replica, spec } = scene();
  const a = replica('a', {}, async (signal) => {
    await once(signal, 'abort');
    await new Promise((resolve) => setTimeout(resolve, 30_000));
  });
  replica('b');
  await elapse(1);
  a.shutdown.abort();
  await elapse(34);
  expect(log).toEqual(['a leads', 'a stops', 'b leads']);
  expect(await a.ended).toBeUndefined();
  expect(spec()).toMatchObject({
    holderIdentity: 'b',
    leaseTransitions: 1,
    leaseDurationSeconds: 15,
  });
});

test('a leader that cannot renew stops before another starts, whatever the clocks say', async () => {
  const { log, replica, cutOff } = scene();
  const a = replica('a');
  replica('b');
  await elapse(5);
  cutOff('a');
  vi.setSystemTime(Date.now() + 3_600_000);
  await elapse(11);
  expect(log).toEqual(['a leads', 'a stops']);
  expect(await a.ended).toBeInstanceOf(LeadershipLostError);
  await elapse(11);
  expect(log.at(-1)).toBe('b leads');
});

test('a leader outlasts a short outage, a lost answer and the deletion of its Lease', async () => {
  const { cluster, admin, log, replica, cutOff } = scene();
  replica('a');
  replica('b');
  await elapse(5);
  const reconnect = cutOff('a');
  await elapse(4);
  reconnect();
  await elapse(4);
  cluster.fail({ verb: 'update' }, { code: 'reset', afterHandling: true });
  await elapse(6);
  const release = cutOff('a');
  await admin.delete(Lease, ref);
  await elapse(4);
  release();
  await elapse(30);
  expect(log).toEqual(['a leads']);
});

test('losing the Lease aborts a reconcile, even during a graceful shutdown', async () => {
  const { admin, replica, spec } = scene();
  await admin.apply(ConfigMap, { metadata: { name: 'work' } });
  const reconcile = vi.fn(async (_: unknown, { signal }: { signal: AbortSignal }) => {
    await once(signal, 'abort');
  });
  const a = replica('a', {}, (signal) =>
    runController({ for: admin.informer(ConfigMap), reconcile, signal, shutdownMs: Infinity }),
  );
  await eventually(() => expect(reconcile).toHaveBeenCalled());
  a.shutdown.abort();
  await admin.patch(Lease, ref, { merge: { spec: { holderIdentity: 'usurper' } } });
  await elapse(3);
  expect(reconcile.mock.calls[0]?.[1].signal.reason).toBeInstanceOf(LeadershipLostError);
  expect(await a.ended).toMatchObject({ message: 'Lost the Lease lock: another replica holds it' });
  expect(spec()?.holderIdentity).toBe('usurper');
});

test('rejects before the Lease expires even if the work ignores its signal', async () => {
  const { replica, cutOff } = scene();
  const a = replica('a', {}, () => new Promise(() => undefined));
  await elapse(1);
  cutOff('a');
  await elapse(13);
  expect(await a.ended).toBeInstanceOf(LeadershipLostError);
});

test('work that fails frees the Lease and rejects', async () => {
  const { replica, spec } = scene();
  const failure = new Error('broken');
  expect(await replica('a', {}, () => Promise.reject(failure)).ended).toBe(failure);
  expect(spec()?.holderIdentity).toBe('');
  expect(vi.getTimerCount()).toBe(0);
});

test('a standby ends with its signal; a 403 or a bad option rejects', async () => {
  const { cluster, log, replica } = scene();
  cluster.fail({ verb: 'create' }, { code: 403 });
  expect(await replica('forbidden').ended).toMatchObject({ code: 403 });
  expect(await replica('nameless', { identity: '' }).ended).toMatchObject({
    name: 'ValidationError',
  });
  expect(await replica('misspelt', { lease: 5 } as never).ended).toMatchObject({
    name: 'ValidationError',
  });
  replica('a');
  const b = replica('b');
  await elapse(5);
  b.shutdown.abort();
  expect([await b.ended, log]).toEqual([undefined, ['a leads']]);
});
