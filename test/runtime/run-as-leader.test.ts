import { AsyncResource } from 'node:async_hooks';
import { once } from 'node:events';
import { type LeaderOptions, LeadershipLostError, runAsLeader, runController } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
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
  const cluster = fakeCluster([Lease, ConfigMap, Secret]);
  const log: string[] = [];
  const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const clientOf = (fieldManager: string) => cluster.client({ fieldManager, logger });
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
  return { cluster, admin: clientOf('admin'), log, logger, replica, cutOff, spec };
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

/** A promise that a test lets go. */
function gate() {
  let open!: () => void;
  return { passed: new Promise<void>((resolve) => (open = resolve)), open };
}

test('an onError that rejects is logged, and the renewals go on', async () => {
  const { cluster, log, logger, replica } = scene();
  replica('a', { onError: () => Promise.reject(new Error('faulty')) });
  await elapse(1);
  cluster.fail({ verb: 'update' }, { code: 500 });
  await elapse(30);
  expect(log).toEqual(['a leads']);
  expect(logger.error.mock.calls.map(([, message]) => message)).toEqual([
    expect.stringMatching(/^Leader election failed: /),
    'onError failed: faulty',
  ]);
});

test.for([true, false])(
  'when one of two controllers rejects, the other ends first (given the signal: %s)',
  async (isGiven) => {
    const { cluster, admin, replica, spec } = scene();
    await admin.apply(ConfigMap, { metadata: { name: 'work' } });
    const [started, finishing] = [gate(), gate()];
    const secrets = admin.informer(Secret);
    const a = replica('a', {}, (signal) =>
      Promise.all([
        runController({ for: secrets, reconcile: () => undefined, signal }),
        runController({
          for: admin.informer(ConfigMap),
          signal: isGiven ? signal : undefined,
          async reconcile() {
            started.open();
            await finishing.passed;
            await admin.apply(Secret, { metadata: { name: 'last-write' } });
          },
        }),
      ]),
    );
    await started.passed;
    await secrets.stop();
    await elapse(18);
    expect(spec()?.holderIdentity).toBe('a');
    finishing.open();
    expect(await a.ended).toMatchObject({ message: expect.stringContaining('was stopped') });
    expect(cluster.objects(Secret)).toHaveLength(1);
    expect(cluster.requests.at(-1)).toMatchObject({ body: { spec: { holderIdentity: '' } } });
  },
);

test('a write in flight holds the Lease, and work that is left behind writes no more', async () => {
  const { cluster, replica, spec } = scene();
  const [sent, answer] = [gate(), gate()];
  const slow = cluster.client({
    fieldManager: 'slow',
    middleware: [
      async (request, next) => {
        const response = await next(request);
        sent.open();
        await answer.passed;
        return response;
      },
    ],
  });
  let loop!: Promise<unknown>;
  async function writeForEver() {
    while (true) await slow.create(Secret, { metadata: { generateName: 's-' } });
  }
  const a = replica('a', {}, async () => {
    loop = writeForEver().catch((error: unknown) => error);
    await sent.passed;
  });
  await elapse(5);
  expect(spec()?.holderIdentity).toBe('a');
  answer.open();
  await a.ended;
  expect(await loop).toBeInstanceOf(LeadershipLostError);
  expect(cluster.requests.at(-1)).toMatchObject({ body: { spec: { holderIdentity: '' } } });
});

test('a stuck reconcile does not hold up a shutdown, and its Lease is left to expire', async () => {
  const { admin, log, replica, spec } = scene();
  await admin.apply(ConfigMap, { metadata: { name: 'work' } });
  const started = gate();
  const reconcile = () => new Promise<void>(() => started.open());
  const a = replica('a', {}, (signal) =>
    runController({ for: admin.informer(ConfigMap), reconcile, signal }),
  );
  await started.passed;
  replica('b');
  a.shutdown.abort();
  await elapse(24);
  expect([await a.ended, spec()?.holderIdentity]).toEqual([undefined, 'a']);
  await elapse(20);
  expect(log).toEqual(['a leads', 'a stops', 'b leads']);
});

/** A leader that writes when told to, with no signal. */
async function writingLeader() {
  const setting = scene();
  let write!: () => Promise<unknown>;
  const a = setting.replica('a', {}, async (signal) => {
    write = AsyncResource.bind(() =>
      setting.admin.apply(Secret, { metadata: { name: 's' } }).catch((error: unknown) => error),
    );
    await once(signal, 'abort');
  });
  await elapse(3);
  return { ...setting, ...a, write };
}

test('a leader that was frozen sends no write, though its timers have not fired', async () => {
  const { cluster, ended, write } = await writingLeader();
  const frozen = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 11_000);
  expect(await write()).toBeInstanceOf(LeadershipLostError);
  frozen.mockRestore();
  expect([await ended, cluster.objects(Secret)]).toEqual([expect.any(LeadershipLostError), []]);
});

test('after a suspension, writes wait for a renewal to show that the Lease is still held', async () => {
  const { cluster, log, write } = await writingLeader();
  vi.setSystemTime(Date.now() + 60_000);
  expect(await write()).toBeInstanceOf(LeadershipLostError);
  expect(cluster.objects(Secret)).toEqual([]);
  await elapse(3);
  expect([await write(), log]).toMatchObject([{ kind: 'Secret' }, ['a leads']]);
});
