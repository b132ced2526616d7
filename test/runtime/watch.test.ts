import {
  ApiError,
  type Client,
  ClientClosedError,
  connect,
  NotReadyError,
  TimeoutError,
  ValidationError,
  WaitTimeoutError,
} from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { Job } from 'kube-apply/v1.34/batch/v1';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';

const put = (client: Client, name: string, value = '', labels?: Record<string, string>) =>
  client.apply(ConfigMap, { metadata: { name, labels }, data: { value } });

/** Reads a watch one event at a time, as `TYPE name`. */
function reader(events: AsyncIterable<{ type: string; object: ConfigMap }>) {
  const iterator = events[Symbol.asyncIterator]();
  onTestFinished(() => void iterator.return?.());
  return async () => {
    const { value } = await iterator.next();
    return `${value.type} ${value.object.metadata.name}`;
  };
}

function contract(open: () => Promise<Client>) {
  test('watch gives what exists, then each change within its selector', async () => {
    const client = await open();
    await put(client, 'a', '', { app: 'db' });
    await put(client, 'other');
    const next = reader(client.watch(ConfigMap, { labelSelector: { app: 'db' } }));
    expect(await next()).toBe('ADDED a');
    await put(client, 'a', 'changed', { app: 'db' });
    await put(client, 'other', 'changed');
    await put(client, 'a', 'changed', { app: 'web' });
    expect([await next(), await next()]).toEqual(['MODIFIED a', 'DELETED a']);
  });

  test('watch from a resourceVersion gives only later changes', async () => {
    const client = await open();
    await put(client, 'old');
    const { resourceVersion } = (await put(client, 'a')).metadata;
    await put(client, 'a', 'changed');
    expect(await reader(client.watch(ConfigMap, { resourceVersion }))()).toBe('MODIFIED a');
  });

  test('watch ends with the reason of its signal, or of closing the client', async () => {
    const client = await open();
    await put(client, 'a');
    const stop = new AbortController();
    const aborted = reader(client.watch(ConfigMap, { signal: stop.signal }));
    const closed = reader(client.watch(ConfigMap));
    await Promise.all([aborted(), closed()]);
    const ends = Promise.allSettled([aborted(), closed()]);
    stop.abort('enough');
    await client.close();
    expect(await ends).toMatchObject([
      { reason: 'enough' },
      { reason: expect.any(ClientClosedError) },
    ]);
  });

  test('waitFor waits for the object to exist and meet the condition', async () => {
    const client = await open();
    const isDone = ({ data }: ConfigMap) => data?.value === 'done';
    const waiting = client.waitFor(ConfigMap, { name: 'a' }, isDone);
    await put(client, 'b', 'done');
    await put(client, 'a', 'working');
    const done = await put(client, 'a', 'done');
    expect(await waiting).toEqual(done);
    expect(Object.isFrozen((await client.waitFor(ConfigMap, { name: 'a' }, isDone)).data)).toBe(
      false,
    );
  });

  test('watch gives metadata alone, or keeps no objects, if asked', async () => {
    const client = await open();
    await Promise.all([put(client, 'a', '1'), put(client, 'b', '1')]);
    for await (const { object } of client.watch(ConfigMap, { metadataOnly: true })) {
      expect(object).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', metadata: expect.anything() });
      break;
    }
    const events = [];
    for await (const event of client.watch(ConfigMap, { keepObjects: false, pageSize: 1 })) {
      if (events.push([event.type, event.object.data?.value, event.previous]) === 3) break;
      if (events.length === 2) await put(client, 'a', '2');
    }
    expect(events).toEqual([
      ['ADDED', '1', undefined],
      ['ADDED', '1', undefined],
      ['MODIFIED', '2', undefined],
    ]);
  });

  test('waitFor waits until an object is ready, and stops early if it has failed', async () => {
    const client = await open();
    const containers = [{ name: 'app', image: 'app:1' }];
    const run = async (name: string, types: string[], counts: object) => {
      const template = { spec: { containers, restartPolicy: 'Never' as const } };
      await client.apply(Job, { metadata: { name }, spec: { template } });
      const waiting = client.waitFor(Job, { name }, 'ready').catch((error: unknown) => error);
      const conditions = types.map((type) => ({ type, status: 'True', reason: 'Because' }));
      const status = { startTime: '2027-01-01T00:00:00Z', conditions, ...counts };
      await client.applyStatus(Job, { metadata: { name }, status });
      return waiting;
    };
    const finished = { succeeded: 1, completionTime: '2027-01-01T00:00:01Z' };
    expect(await run('good', ['SuccessCriteriaMet', 'Complete'], finished)).toMatchObject({
      status: { succeeded: 1 },
    });
    const failure = await run('bad', ['FailureTarget', 'Failed'], { failed: 1 });
    expect(failure).toBeInstanceOf(NotReadyError);
    expect((failure as NotReadyError).object.metadata.name).toBe('bad');
  });

  test('waitFor waits for a deletion, which a finalizer holds up', async () => {
    const client = await open();
    const ref = { name: 'a' };
    await client.waitFor(ConfigMap, ref, 'deleted');
    await client.apply(ConfigMap, { metadata: { ...ref, finalizers: ['example.com/hold'] } });
    await client.delete(ConfigMap, ref);
    await expect(client.waitFor(ConfigMap, ref, 'deleted', { timeoutMs: 100 })).rejects.toThrow(
      TimeoutError,
    );
    const waiting = client.waitFor(ConfigMap, ref, 'deleted');
    await client.apply(ConfigMap, { metadata: ref });
    expect(await waiting).toBeUndefined();
  });
}

describeCluster('on a real server', () => {
  contract(async () => {
    const namespace = await createNamespace();
    const client = await connect({ ...sharedServer().access, namespace, fieldManager: 'test' });
    onTestFinished(() => client.close());
    return client;
  });
});

describe('on a fake cluster', () => {
  function fake() {
    const cluster = fakeCluster([ConfigMap, Job]);
    const onWarning = vi.fn();
    const client = cluster.client({ fieldManager: 'test', onWarning });
    onTestFinished(() => client.close());
    return { cluster, client, onWarning };
  }
  contract(async () => fake().client);

  test.for([true, false])(
    'watch gives the difference after its version has expired (keepObjects: %s)',
    async (keepObjects) => {
      const { cluster, client } = fake();
      for (const name of ['a', 'b', 'c']) await put(client, name);
      const next = reader(client.watch(ConfigMap, { keepObjects }));
      for (let count = 0; count < 3; count++) await next();
      await client.delete(ConfigMap, { name: 'a' });
      await put(client, 'b', 'changed');
      cluster.compact();
      expect([await next(), await next()]).toEqual(['MODIFIED b', 'DELETED a']);
    },
  );

  test('watch from an expired resourceVersion throws, since it cannot tell what it missed', async () => {
    const { cluster, client } = fake();
    const { resourceVersion } = (await put(client, 'a')).metadata;
    await put(client, 'b');
    cluster.compact();
    await expect(reader(client.watch(ConfigMap, { resourceVersion }))()).rejects.toMatchObject({
      code: 410,
    });
  });

  test.for(['list', 'watch'] as const)(
    'watch and waitFor throw when %s is forbidden',
    async (verb) => {
      const { cluster, client } = fake();
      cluster.fail({ verb }, { code: 403, times: Infinity });
      await expect(reader(client.watch(ConfigMap))()).rejects.toThrow(ApiError);
      await expect(client.waitFor(ConfigMap, { name: 'a' }, () => true)).rejects.toMatchObject({
        code: 403,
      });
    },
  );

  test('a watch that has worked outlasts the 403 of a restarting server', async () => {
    const { cluster, client, onWarning } = fake();
    const next = reader(client.watch(ConfigMap));
    const event = next();
    await vi.waitUntil(() => cluster.requests.some(({ verb }) => verb === 'watch'));
    cluster.fail({ verb: 'watch' }, { code: 403 });
    cluster.endWatches();
    await put(client, 'a');
    expect(await event).toBe('ADDED a');
    expect(onWarning).toHaveBeenCalledWith(expect.stringContaining('403'));
  });

  test('waitFor says why it timed out, and refuses what cannot work', async () => {
    const { client } = fake();
    const wait = (name: string, timeoutMs: number) =>
      client.waitFor(ConfigMap, { name }, () => false, { timeoutMs });
    await expect(wait('a', 50)).rejects.toThrow('ConfigMap default/a does not exist after 50 ms');
    const timeout = await wait('a', 50).catch((error: unknown) => error);
    expect([timeout instanceof WaitTimeoutError, timeout instanceof TimeoutError]).toEqual([
      true,
      true,
    ]);
    expect(timeout).toMatchObject({ code: 'ERR_WAIT_TIMEOUT', sent: false });
    await expect(wait('', 50)).rejects.toThrow(ValidationError);
    const misspelt = { timeout: 5 } as never;
    await expect(client.waitFor(ConfigMap, { name: 'a' }, 'deleted', misspelt)).rejects.toThrow(
      'unknown option',
    );
    await expect(reader(client.watch(ConfigMap, misspelt))()).rejects.toThrow('unknown option');
    await expect(wait('a', NaN)).rejects.toThrow(ValidationError);
  });
});
