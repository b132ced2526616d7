import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, connect, type InformerOptions } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, test as serialTest, type TestContext } from 'vitest';
import { widgetCrd } from '../proof/widget-crd.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import {
  type Fault,
  type ProxiedRequest,
  startFaultProxy,
  statusOf,
} from '../support/fault-proxy.js';
import { eventually } from './eventually.js';

/** An informer behind a proxy, on a namespace that holds the ConfigMaps a, b and c. */
async function scene(
  { onTestFinished }: TestContext,
  options: InformerOptions<typeof ConfigMap> = {},
) {
  const { access } = sharedServer();
  const namespace = await createNamespace();
  const proxy = await startFaultProxy(access);
  proxy.delay = ({ watch }) => (watch ? 20 : 0);
  const admin = await connect({ ...access, namespace, fieldManager: 'admin' });
  const client = await connect({ server: proxy.server, namespace, fieldManager: 'test' });
  onTestFinished(
    async () => void (await Promise.all([client.close(), admin.close(), proxy.close()])),
  );

  const put = (name: string, value = '') =>
    admin.apply(ConfigMap, { metadata: { name }, data: { value } });
  for (const name of ['a', 'b', 'c']) await put(name);
  const informer = client.informer(ConfigMap, options);
  const changes: string[] = [];
  const errors: Error[] = [];
  informer.on('change', ({ type, object }) => changes.push(`${type} ${object.metadata.name}`));
  informer.on('error', (error) => errors.push(error));
  const watches = () => proxy.requests.filter(({ watch }) => watch);

  return {
    ...{ proxy, informer, changes, errors, put, watches },
    lists: () => proxy.requests.filter((request) => !request.watch && !isHistoryCheck(request)),
    async startWatching() {
      await informer.start();
      // An event shows that the watch is open all the way.
      await put('c', 'watched');
      await eventually(() => expect(changes).toContain('MODIFIED c'));
      changes.length = 0;
    },
    /** Makes the next requests that a filter picks fail, one for each fault. */
    inject(picks: (request: ProxiedRequest) => boolean, ...faults: Fault[]) {
      proxy.intercept = (request) => (picks(request) ? faults.shift() : undefined);
    },
    async churn() {
      await put('a', 'changed');
      await admin.delete(ConfigMap, { name: 'b' });
      await put('d');
    },
    async expectInStep(maxRequests: number) {
      const { items } = await admin.list(ConfigMap);
      const cached = () =>
        informer.list().sort((x, y) => x.metadata.name.localeCompare(y.metadata.name));
      await eventually(() => expect(cached()).toEqual(items));
      expect(
        proxy.requests.filter((request) => !isHistoryCheck(request)).length,
      ).toBeLessThanOrEqual(maxRequests);
    },
  };
}

const churned = ['MODIFIED a', 'DELETED b', 'ADDED d'];
const isWatch = ({ watch }: ProxiedRequest) => watch;
const isList = ({ watch }: ProxiedRequest) => !watch;
const isHistoryCheck = ({ url }: ProxiedRequest) => url.searchParams.has('fieldSelector');
const isLaterPage = ({ url }: ProxiedRequest) => url.searchParams.has('continue');
const gone = { status: 410, body: JSON.stringify(statusOf(410, 'Expired')) };

describeCluster('an informer behind a faulty network', () => {
  const test = serialTest.concurrent;

  test('resumes after a reset without a new list', async (context) => {
    const it = await scene(context);
    await it.startWatching();
    it.inject(isWatch, 'reset', 'reset in body');
    it.proxy.resetOpen();
    await it.churn();
    await it.expectInStep(5);
    expect(it.changes).toEqual(churned);
    expect(it.lists()).toHaveLength(1);
  });

  test('notices a stalled watch', async (context) => {
    const it = await scene(context, { timeoutSeconds: 2 });
    await it.startWatching();
    const timedOut = () => it.errors.some(({ name }) => name === 'TimeoutError');
    it.inject(isWatch, 'stall in body');
    it.proxy.stallOpen();
    await it.churn();
    await it.expectInStep(12);
    expect(it.changes).toEqual(churned);
    expect(timedOut()).toBe(true);
  });

  test('notices a watch that never gets an answer', async (context) => {
    const it = await scene(context, { timeoutSeconds: 1 });
    it.inject(isWatch, 'stall');
    await it.informer.start();
    await it.churn();
    await it.expectInStep(8);
    expect(it.errors[0]?.message).toContain('silent for 2000 ms');
  });

  test.for(['reset', 'reset in body', 'stall', 'stall in body'] as const)(
    'syncs after a list meets a %s',
    async (fault, context) => {
      const it = await scene(context, { timeoutSeconds: 1 });
      it.inject(isList, fault);
      await it.informer.start();
      await it.expectInStep(8);
      expect(it.lists().length).toBeGreaterThan(1);
      expect(it.changes).toEqual(['ADDED a', 'ADDED b', 'ADDED c']);
    },
  );

  test('waits out throttled lists and watches', async (context) => {
    const it = await scene(context);
    const throttled = { status: 429, body: 'Too many requests', headers: { 'retry-after': '1' } };
    // Like a real limiter, it refuses everything until the time that it named.
    let blockedUntil = 0;
    const limited = new Set<boolean>();
    it.proxy.intercept = ({ watch }) => {
      if (!limited.has(watch)) blockedUntil = performance.now() + 1000;
      limited.add(watch);
      return performance.now() < blockedUntil ? throttled : undefined;
    };
    await it.informer.start();
    await it.churn();
    await it.expectInStep(4);
    expect(it.changes.slice(3)).toEqual(churned);
  });

  test.for(['event', 'status'])(
    'relists after a 410 %s and emits the difference',
    async (form, context) => {
      const it = await scene(context);
      await it.startWatching();
      const unchanged = it.informer.get({ name: 'c' });
      it.proxy.stallOpen();
      await it.churn();
      const line = `${JSON.stringify({ type: 'ERROR', object: statusOf(410, 'Expired') })}\n`;
      it.inject(isWatch, form === 'event' ? { status: 200, body: line } : gone);
      it.proxy.resetOpen();
      await it.expectInStep(5);
      expect(it.changes.toSorted()).toEqual(churned.toSorted());
      expect(it.lists()).toHaveLength(2);
      expect(it.informer.get({ name: 'c' })).toBe(unchanged);
      expect(it.errors.filter((error) => error instanceof ApiError)).toEqual([]);
    },
  );

  test("relists after the server's own 410", async (context) => {
    // The history of a built-in kind may reach back to version 1. That of a new kind cannot.
    const group = `${uniqueName('expired')}.example.com`;
    await installCrd(widgetCrd(group));
    const it = await scene(context);
    it.proxy.intercept = ({ url, watch }) => {
      if (!watch || it.watches().length > 1) return;
      url.pathname = `/apis/${group}/v1/widgets`;
      url.searchParams.set('resourceVersion', '1');
      return undefined;
    };
    await it.informer.start();
    await eventually(() => expect(it.lists()).toHaveLength(2));
    await it.churn();
    await it.expectInStep(4);
    expect(it.changes.slice(3).toSorted()).toEqual(churned.toSorted());
  });

  test('reads every page before it shows any, and starts over if the token expires', async (context) => {
    const it = await scene(context, { pageSize: 1 });
    const sizes: number[] = [];
    it.proxy.intercept = (request) => {
      if (isList(request)) sizes.push(it.informer.synced ? Infinity : it.changes.length);
      return isLaterPage(request) && sizes.length === 3 ? gone : undefined;
    };
    await it.informer.start();
    await it.expectInStep(5);
    expect(sizes).toEqual([0, 0, 0, 0]);
    expect(it.changes).toEqual(['ADDED a', 'ADDED b', 'ADDED c']);
  });

  test.for([
    ['close at once', { status: 200 }],
    ['expire at once', gone],
  ] as const)('backs off from watches that %s', async ([, fault], context) => {
    const it = await scene(context);
    it.proxy.intercept = ({ watch }) => (watch ? fault : undefined);
    await it.informer.start();
    const startedAt = performance.now();
    await sleep(2500);
    // The shortest delays are 250 ms, doubling.
    const allowed = 2 + Math.log2((performance.now() - startedAt) / 250 + 1);
    expect(it.watches().length).toBeLessThanOrEqual(allowed);
    it.proxy.intercept = () => undefined;
    await it.churn();
    await it.expectInStep(2 * allowed + 2);
    if (fault.status === 200) expect(it.lists()).toHaveLength(1);
  });

  test('reads lines that are split inside multi-byte characters', async (context) => {
    const it = await scene(context);
    await it.put('a', 'é日本😀');
    it.proxy.intercept = () => 'split characters';
    await it.startWatching();
    await it.put('b', '😀語ü');
    await it.expectInStep(2);
    expect(it.informer.get({ name: 'b' })?.data).toEqual({ value: '😀語ü' });
  });

  test('relists after an event that is a 500, which a new watch would only replay', async (context) => {
    const it = await scene(context);
    const line = `${JSON.stringify({ type: 'ERROR', object: statusOf(500, 'InternalError') })}\n`;
    it.proxy.intercept = ({ watch }) =>
      watch && it.lists().length === 1 ? { status: 200, body: line } : undefined;
    await it.informer.start();
    await it.churn();
    await it.expectInStep(4);
    expect(it.errors).toMatchObject([{ code: 500 }]);
  });

  test('relists after a line that is not JSON, and does not quote it', async (context) => {
    const it = await scene(context);
    it.inject(isWatch, { status: 200, body: '{"type":"ADDED","object":hunter2}\n' });
    await it.informer.start();
    await it.churn();
    await it.expectInStep(4);
    expect(it.lists()).toHaveLength(2);
    expect(it.errors.map(({ message }) => message)).toEqual([
      expect.not.stringContaining('hunter2'),
    ]);
  });

  test("renews a quiet watch from the bookmark's version", async (context) => {
    const it = await scene(context, { timeoutSeconds: 1 });
    const { resourceVersion } = (await it.put('c', 'latest')).metadata;
    const bookmark = { type: 'BOOKMARK', object: { metadata: { resourceVersion } } };
    it.inject(isWatch, { status: 200, body: `${JSON.stringify(bookmark)}\n` });
    await it.informer.start();
    await eventually(() => expect(it.watches().length).toBeGreaterThan(2));
    expect(Object.fromEntries(it.watches()[1]!.url.searchParams)).toEqual({
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: '1',
      resourceVersion,
    });
    expect(it.changes).toHaveLength(3);
    expect(it.lists()).toHaveLength(1);
  });
});
