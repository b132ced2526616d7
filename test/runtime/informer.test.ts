import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { ClientClosedError, extract, ValidationError } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ConfigMap, Namespace } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Session } from '../../src/client/session.js';
import { createClient } from '../../src/connect.js';
import type { Transport } from '../../src/transport/transport.js';
import { eventually } from './eventually.js';

function scene(watchDelayMs = 0) {
  const cluster = fakeCluster([ConfigMap, Namespace], { watchDelayMs });
  const onWarning = vi.fn();
  const client = cluster.client({ fieldManager: 'test', onWarning });
  onTestFinished(() => client.close());
  const put = (name: string, value = '', namespace?: string) =>
    client.apply(ConfigMap, { metadata: { name, namespace }, data: { value } });
  const count = (verb: string) =>
    cluster.requests.filter((request) => request.verb === verb).length;
  return { cluster, client, onWarning, put, count };
}

function useFakeTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
}

/** In steps, since requests also need turns of the real event loop. */
async function elapse(seconds: number) {
  for (let step = 0; step < seconds; step++) {
    await new Promise(setImmediate);
    vi.advanceTimersByTime(1000);
  }
}

test('announces each change once the cache shows it', async () => {
  const { client, put } = scene();
  const informer = client.informer(ConfigMap);
  const seen: unknown[] = [];
  informer.on('add', ({ metadata }) => seen.push(['add', informer.get(metadata)?.kind]));
  informer.on('update', (now, before) => seen.push(['update', before.data, now.data]));
  informer.on('delete', ({ metadata }) => seen.push(['delete', informer.get(metadata)]));
  informer.on('add', () => seen.push('removed handler'))();
  await put('a', '1');
  expect(informer.synced).toBe(false);
  await informer.start();
  expect(informer.synced).toBe(true);
  await put('a', '2');
  await client.delete(ConfigMap, { name: 'a' });
  await eventually(() => expect(seen).toHaveLength(3));
  expect(seen).toEqual([
    ['add', 'ConfigMap'],
    ['update', { value: '1' }, { value: '2' }],
    ['delete', undefined],
  ]);
});

test('finds objects by namespace, or by name alone for a cluster-scoped kind', async () => {
  const { client, put } = scene();
  await Promise.all([put('a', 'here'), put('a', 'there', 'prod')]);
  await client.apply(Namespace, { metadata: { name: 'prod' } });
  const all = client.informer(ConfigMap, { allNamespaces: true });
  const prod = client.informer(ConfigMap, { namespace: 'prod' });
  const namespaces = client.informer(Namespace);
  await Promise.all([all.start(), prod.start(), namespaces.start()]);
  const found = [
    all.get({ name: 'a', namespace: 'default' }),
    all.get({ name: 'a', namespace: 'prod' }),
    prod.get({ name: 'a' }),
  ];
  expect(found.map((object) => object?.data?.value)).toEqual(['here', 'there', 'there']);
  expect(namespaces.get({ name: 'prod' })?.kind).toBe('Namespace');
});

test('its objects cannot be changed, and can be extracted from', async () => {
  const { client, put } = scene();
  const informer = client.informer(ConfigMap);
  await put('listed', '1');
  await informer.start();
  await put('watched', '1');
  await eventually(() => expect(informer.list()).toHaveLength(2));
  for (const object of informer.list()) {
    expect(() => (object.data = {})).toThrow(TypeError);
    expect(() => (object.data!.value = '2')).toThrow(TypeError);
    expect(() => object.metadata.managedFields!.pop()).toThrow(TypeError);
    expect(extract(ConfigMap, object, 'test').build().data).toEqual({ value: '1' });
  }
});

test('a handler or an indexer that throws affects nothing else', async () => {
  const { client, put, onWarning } = scene();
  const fail = (message: string) => (): never => {
    throw new Error(message);
  };
  const informer = client.informer(ConfigMap, { indexes: { broken: fail('indexer') } });
  const added = vi.fn();
  informer.on('add', fail('handler'));
  informer.on('add', async () => fail('async handler')());
  informer.on('add', added);
  await put('a');
  await informer.start();
  await eventually(() => expect(onWarning).toHaveBeenCalledTimes(3));
  expect(onWarning).toHaveBeenCalledWith('The informer for ConfigMap in default: async handler');

  const errors: string[] = [];
  informer.on('error', ({ message }) => errors.push(message));
  await put('b');
  await eventually(() => expect(errors).toEqual(['indexer', 'handler', 'async handler']));
  expect(added).toHaveBeenCalledTimes(2);
  expect(onWarning).toHaveBeenCalledTimes(3);
});

test('runs one loop however often it is started, and none once stopped', async () => {
  const { client, put, count } = scene();
  const informer = client.informer(ConfigMap);
  await Promise.all([informer.start(), informer.start()]);
  await informer.start();
  await eventually(() => expect(count('watch')).toBe(1));
  expect(count('list')).toBe(1);
  await informer.stop();
  await put('a');
  expect([informer.running, informer.synced, informer.list()]).toEqual([false, false, []]);
});

test('start rejects on a 403, and works once that is mended', async () => {
  const { cluster, client } = scene();
  const informer = client.informer(ConfigMap);
  cluster.fail({ verb: 'list' }, { code: 403 });
  await expect(informer.start()).rejects.toMatchObject({ name: 'ApiError', code: 403 });
  expect(informer.running).toBe(false);
  await informer.start();
  expect(informer.synced).toBe(true);
});

test('a 403 after the first list is reported, and outlived', async () => {
  const { cluster, client, put } = scene();
  const informer = client.informer(ConfigMap);
  const onError = vi.fn();
  informer.on('error', onError);
  cluster.fail({ verb: 'watch' }, { code: 403 });
  await informer.start();
  await put('a');
  await eventually(() => expect(informer.list()).toHaveLength(1));
  expect(onError.mock.calls).toMatchObject([[{ code: 403 }]]);
});

test('a start that cannot sync ends with its signal, with stop, or with the client', async () => {
  const { cluster, client } = scene();
  cluster.fail({ verb: 'list' }, { code: 500, times: Infinity });
  const informer = client.informer(ConfigMap);
  await expect(informer.start({ signal: AbortSignal.timeout(10) })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
  const stopped = expect(informer.start()).rejects.toThrow('was stopped');
  await informer.stop();
  await stopped;
  const closed = expect(informer.start()).rejects.toThrow(ClientClosedError);
  await client.close();
  await closed;
});

test('in an hour of failures it sends a few requests a minute, and leaves no timer behind', async () => {
  const { cluster, client, count } = scene();
  const informer = client.informer(ConfigMap);
  await informer.start();
  await informer.stop();
  useFakeTimers();
  cluster.fail({ verb: 'watch' }, { code: 'reset', times: Infinity });
  await informer.start();
  await elapse(3600);
  expect(count('watch')).toBeGreaterThan(120);
  expect(count('watch')).toBeLessThan(250);
  await client.close();
  await informer.stop();
  expect(vi.getTimerCount()).toBe(0);
});

test('by default it gives up on a silent watch within a minute', async () => {
  const watches: string[] = [];
  const silent: Transport = {
    close: () => undefined,
    send({ path }) {
      if (path.includes('watch=')) watches.push(path);
      const body = new PassThrough();
      const text = async () => '{"metadata":{"resourceVersion":"1"},"items":[]}';
      const response = Promise.resolve({ status: 200, header: () => [], text, stream: () => body });
      return {
        response,
        abort: (reason) => body.on('error', () => undefined).destroy(reason as Error),
      };
    },
  };
  const client = createClient(new Session(silent, { fieldManager: 'test', onWarning: vi.fn() }));
  onTestFinished(() => client.close());
  useFakeTimers();
  await client.informer(ConfigMap).start();
  await elapse(50);
  expect(watches).toHaveLength(1);
  await elapse(10);
  expect(watches).toHaveLength(2);
});

test('cannot be read before its first list', () => {
  const informer = scene().client.informer(ConfigMap, { indexes: { all: () => 'all' } });
  expect(() => informer.get({ name: 'a' })).toThrow('has not synced');
  expect(() => informer.list()).toThrow('has not synced');
  expect(() => informer.byIndex('all', 'all')).toThrow('has not synced');
});

test('refuses options and names that cannot work', () => {
  const { client } = scene();
  // @ts-expect-error -- misspelt
  expect(() => client.informer(ConfigMap, { labelSelecter: 'a' })).toThrow('"labelSelector"?');
  expect(() => client.informer(ConfigMap, { namespace: '' })).toThrow(ValidationError);
  expect(() => client.informer(ConfigMap, { timeoutSeconds: 0 })).toThrow('timeoutSeconds');
  const informer = client.informer(ConfigMap, { indexes: { value: ({ data }) => data?.value } });
  // @ts-expect-error -- no such index
  expect(() => informer.byIndex('vlaue', '')).toThrow('no index "vlaue"');
  // @ts-expect-error -- no such event
  expect(() => informer.on('added', () => undefined)).toThrow('got "added"');
});

test.for([0, 3])(
  'after any history, the cache, its events and its index agree with the server (%i ms lag)',
  async (lagMs) => {
    const step = fc.record({
      action: fc.constantFrom('put', 'put', 'delete', 'stop', 'start'),
      name: fc.constantFrom('a', 'b', 'c'),
      value: fc.constantFrom('x', 'y', 'x,y'),
    });
    const property = fc.asyncProperty(fc.array(step, { size: 'medium' }), async (steps) => {
      const { client, put } = scene(lagMs);
      const informer = client.informer(ConfigMap, {
        indexes: { value: ({ data }) => data?.value?.split(',') },
      });
      const replayed = new Map<string, ConfigMap>();
      const faults: unknown[] = [];
      informer.on('error', (error) => faults.push(error));
      informer.on('change', ({ type, object, previous }) => {
        const known = replayed.get(object.metadata.name);
        if (type === 'DELETED') expect(known?.metadata.uid).toBe(object.metadata.uid);
        else expect(known).toBe(previous);
        if (previous) expect(previous.metadata.uid).toBe(object.metadata.uid);
        if (previous)
          expect(previous.metadata.resourceVersion).not.toBe(object.metadata.resourceVersion);
        if (type === 'DELETED') replayed.delete(object.metadata.name);
        else replayed.set(object.metadata.name, object);
      });
      await informer.start();
      for (const { action, name, value } of steps) {
        if (action === 'put') await put(name, value);
        else if (action === 'delete')
          await client.deleteCollection(ConfigMap, { fieldSelector: { 'metadata.name': name } });
        else {
          await new Promise(setImmediate);
          await informer[action]();
        }
      }
      await informer.start();
      const { items } = await client.list(ConfigMap);
      await eventually(() => expect(new Set(informer.list())).toEqual(new Set(items)));
      await eventually(() => expect(new Set(replayed.values())).toEqual(new Set(items)));
      const withX = items.filter(({ data }) => data?.value?.includes('x'));
      expect(new Set(informer.byIndex('value', 'x'))).toEqual(new Set(withX));
      expect(faults).toEqual([]);
    });
    await fc.assert(property, { seed: 6, numRuns: 25 });
  },
);
