// Random histories of a client and a rival, under lag, reordered responses, resets and relists.
import fc from 'fast-check';
import { ApiError, type Client, type KubeObject } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sessionOf } from '../../src/client/session.js';
import { internalsOf } from '../../src/runtime/informer-types.js';
import type { FakeTransport } from '../../src/testing/transport.js';

const finalizer = 'example.com/hold';

const writes = {
  apply: (client, name, value) =>
    client.apply(
      ConfigMap,
      { metadata: { name, labels: { in: 'yes' } }, data: { value } },
      { force: true },
    ),
  patch: (client, name, value) => client.patch(ConfigMap, { name }, { merge: { data: { value } } }),
  label: (client, name, value) =>
    client.patch(
      ConfigMap,
      { name },
      { merge: { metadata: { labels: { in: value === 'x' ? 'yes' : 'no' } } } },
    ),
  hold: (client, name, value) =>
    client.patch(
      ConfigMap,
      { name },
      { merge: { metadata: { finalizers: value === 'x' ? [finalizer] : null } } },
    ),
  delete: (client, name) => client.delete(ConfigMap, { name }),
  deleteAll: (client) => client.deleteCollection(ConfigMap, { all: true }),
} satisfies Record<string, (client: Client, name: string, value: string) => Promise<unknown>>;

const step = fc.record({
  action: fc.constantFrom(
    ...(['apply', 'apply', 'apply', ...Object.keys(writes)] as (keyof typeof writes)[]),
  ),
  byRival: fc.boolean(),
  name: fc.constantFrom('a', 'b'),
  value: fc.constantFrom('x', 'y'),
  gapMs: fc.constantFrom(0, 0, 5, 40, 600),
  fault: fc.constantFrom(...Array<undefined>(12), 'reset', 'compact'),
});

const history = fc.record({
  steps: fc.array(step, { minLength: 10, maxLength: 30 }),
  delaysMs: fc.array(fc.constantFrom(0, 0, 10, 50, 200), { minLength: 7, maxLength: 11 }),
  labelSelector: fc.constantFrom('', 'in=yes'),
  faults: fc.boolean(),
});

const versionOf = ({ metadata }: KubeObject) => Number(metadata.resourceVersion);

async function elapse(ms: number) {
  do {
    await new Promise(setImmediate);
    vi.advanceTimersByTime(Math.min(ms, ms > 200 ? 200 : 10));
    ms -= ms > 200 ? 200 : 10;
  } while (ms > 0);
}

type History = typeof history extends fc.Arbitrary<infer Value> ? Value : never;

async function play({ steps, delaysMs, labelSelector, faults }: History) {
  let turn = 0;
  const nextDelay = () => delaysMs[turn++ % delaysMs.length]!;
  const cluster = fakeCluster([ConfigMap], { watchDelayMs: nextDelay });
  const client = cluster.client({
    fieldManager: 'test',
    onWarning: () => undefined,
    middleware: [
      async (request, next) => {
        const response = await next(request);
        const delayMs = nextDelay();
        if (delayMs > 0) await new Promise((resolve) => setTimeout(resolve, delayMs));
        return response;
      },
    ],
  });
  const rival = cluster.client({ fieldManager: 'rival', onWarning: () => undefined });

  // The truth: each state of each name, and who wrote it.
  const { server, permissions } = sessionOf(client)!.rest.transport as FakeTransport;
  const states: {
    revision: number;
    name: string;
    selected: unknown;
    was: unknown;
    own: boolean;
  }[] = [];
  let isOwnRequest = false;
  const handle = server.handle.bind(server);
  server.handle = (request, whose) => (
    (isOwnRequest = whose === permissions),
    handle(request, whose)
  );
  const select = (object: unknown) => {
    const given = object as KubeObject | undefined;
    return !labelSelector || given?.metadata.labels?.in === 'yes' ? given : undefined;
  };
  server.state.store.collection(ConfigMap).listeners.add(({ revision, before, after }) => {
    const name = (after ?? before)!.metadata.name!;
    states.push({
      revision,
      name,
      selected: select(after),
      was: select(before),
      own: isOwnRequest,
    });
  });

  const informer = client.informer(ConfigMap, {
    labelSelector,
    indexes: { value: ({ data }) => data?.value },
  });
  const errors: unknown[] = [];
  const check = (assertion: () => void) => {
    try {
      assertion();
    } catch (error) {
      errors.push(error);
    }
  };
  /** By name, the revision that the cache must show, or something newer. */
  const floors = new Map<string, number>();
  const checkShown = (name: string, written = 0) =>
    check(() => {
      const floor = Math.max(floors.get(name) ?? 0, written);
      const shown = informer.get({ name });
      const absence = states.find(
        (one) => one.name === name && one.revision >= floor && !one.selected,
      );
      const revision = shown ? versionOf(shown) : floor && absence?.revision;
      expect(revision, `${name} went back`).toBeGreaterThanOrEqual(floor);
      floors.set(name, revision!);
      if (shown?.data?.value) expect(informer.byIndex('value', shown.data.value)).toContain(shown);
    });

  const heard: number[] = [];
  const replayed = new Map<string, KubeObject>();
  informer.on('error', (error) => errors.push(error));
  informer.on('change', ({ type, object, previous, own }) => {
    const { name } = object.metadata;
    checkShown(name);
    heard.push(versionOf(object));
    if (type !== 'DELETED') check(() => expect(replayed.get(name)).toEqual(previous));
    if (type === 'DELETED') replayed.delete(name);
    else replayed.set(name, object);
    // A deletion that both asked for, or that follows the rival's unselecting, is anyone's.
    if (
      !own ||
      type === 'DELETED' ||
      (object.metadata.deletionTimestamp && !previous?.metadata.deletionTimestamp)
    )
      return;
    const since = previous ? versionOf(previous) : versionOf(object) - 1;
    const covered = states.filter(
      (one) => one.name === name && one.revision > since && one.revision <= versionOf(object),
    );
    check(() => expect(covered.map((one) => one.own)).toEqual([true]));
  });
  const starting = informer.start();
  while (!informer.synced) await elapse(50);
  await starting;

  let unfinished = 0;
  for (const { action, byRival, name, value, gapMs, fault } of steps) {
    const from = states.length;
    const isAlone = unfinished++ === 0;
    void writes[action](byRival ? rival : client, name, value)
      .then((response) => {
        if (byRival) return;
        // A deletion has no response, and its state is known only if no write ran beside it.
        const made =
          isAlone &&
          unfinished === 1 &&
          states.slice(from).find((one) => one.own && one.name === name);
        checkShown(name, Math.max(response ? versionOf(response) : 0, made ? made.revision : 0));
      })
      .catch((error) => error instanceof ApiError || errors.push(error))
      .finally(() => unfinished--);
    await elapse(gapMs);
    checkShown(name);
    if (faults && fault === 'compact') cluster.compact();
    if (faults && fault) cluster.endWatches();
  }
  const internals = internalsOf(informer);
  await elapse(10);
  for (
    let waited = 0;
    unfinished + cluster.pending > 0 || !internals.caughtUp || !internals.watching;
    waited++
  ) {
    expect(waited, 'it never settled').toBeLessThan(400);
    await elapse(210);
  }
  await elapse(10);

  if (errors.length > 0) throw errors[0];
  const stored = new Set(cluster.objects(ConfigMap).filter(select));
  expect(new Set(informer.list())).toEqual(stored);
  expect(new Set(replayed.values())).toEqual(stored);
  const visible = states.filter(({ selected, was }) => selected ?? was);
  if (!faults)
    expect(heard.toSorted((x, y) => x - y)).toEqual(visible.map(({ revision }) => revision));
  await Promise.all([client.close(), rival.close()]);
}

test('a cache shows each own write, never goes back, and announces each version once', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const numRuns = Number(process.env.KUBE_APPLY_CACHE_RUNS ?? 80);
  await fc.assert(fc.asyncProperty(history, play), { seed: 10, numRuns, endOnFailure: true });
});
