import { setImmediate as nextTurn } from 'node:timers/promises';
import { ValidationError } from 'kube-apply';
import { fakeCluster, type FakeClusterOptions } from 'kube-apply/testing';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { FakeServer } from '../../src/testing/server.js';
import { FakeTransport } from '../../src/testing/transport.js';
import { testCrd } from '../support/crd.js';
import { configMap, ref } from './contract.js';

/** A cluster with an open watch of ConfigMaps, and the names that this has heard. */
async function watching(options?: FakeClusterOptions) {
  const cluster = fakeCluster([ConfigMap, Secret], options);
  const client = cluster.client({ fieldManager: 'test', onWarning() {} });
  onTestFinished(() => client.close());
  const names: string[] = [];
  void (async () => {
    for await (const { object } of client.watch(ConfigMap)) names.push(object.metadata.name);
  })().catch(() => undefined);
  await vi.waitUntil(() => cluster.requests.some(({ verb }) => verb === 'watch'), 60_000);
  const heard = () => nextTurn(names);
  return { cluster, client, heard };
}

describe('delayed events', () => {
  it('arrive in order, each no sooner than its delay, and count as pending', async () => {
    const delays = [30, 10, 50];
    const { cluster, heard } = await watching({ watchDelayMs: () => delays.shift() ?? 0 });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    cluster.seed(configMap('a'), configMap('b'), configMap('c'));
    vi.advanceTimersByTime(29);
    expect([await heard(), cluster.pending]).toEqual([[], 3]);
    vi.advanceTimersByTime(1);
    expect([await heard(), cluster.pending]).toEqual([['a', 'b'], 1]);
    vi.advanceTimersByTime(20);
    expect([await heard(), cluster.pending]).toEqual([['a', 'b', 'c'], 0]);
  });

  it('are sent again after a watch ends before they arrive', async () => {
    const { cluster, heard } = await watching({ watchDelayMs: Infinity });
    cluster.seed(configMap('a'));
    cluster.delayWatches(0);
    cluster.endWatches();
    await expect.poll(heard, { timeout: 60_000 }).toEqual(['a']);
  });

  it.each([-1, NaN, '5'])('refuse the delay %j', (delay) => {
    expect(() => fakeCluster([]).delayWatches(delay as number)).toThrow(ValidationError);
  });
});

describe('held events', () => {
  it('pass one by one, or all at once, and are not pending', async () => {
    const { cluster, heard } = await watching();
    const hold = cluster.holdWatches();
    hold.step();
    cluster.seed(configMap('a'), configMap('b'), configMap('c'));
    expect([await heard(), cluster.pending]).toEqual([[], 0]);
    hold.step();
    expect(await heard()).toEqual(['a']);
    hold.release();
    expect(await heard()).toEqual(['a', 'b', 'c']);
  });

  it('wait for every hold that picks their watch, and for no other', async () => {
    const { cluster, heard } = await watching();
    cluster.holdWatches({ kind: 'Secret' });
    const holds = [cluster.holdWatches({ kind: 'ConfigMap' }), cluster.holdWatches()];
    cluster.seed(configMap('a'));
    holds[0]!.release();
    expect(await heard()).toEqual([]);
    holds[1]!.release();
    expect(await heard()).toEqual(['a']);
  });
});

it("sends the deletions of a CRD's objects, however late, before it ends their watch", async () => {
  const cluster = fakeCluster([CustomResourceDefinition], {
    objects: [testCrd()],
    watchDelayMs: 5,
  });
  const client = cluster.client({ fieldManager: 'test' });
  onTestFinished(() => client.close());
  const Widget = readCrd(testCrd())[0]!;
  cluster.seed({ apiVersion: Widget.apiVersion, kind: Widget.kind, metadata: ref });
  const deleted = client.waitFor(Widget, ref, 'deleted');
  await vi.waitUntil(() => cluster.requests.some(({ verb }) => verb === 'watch'), 60_000);
  await client.delete(CustomResourceDefinition, testCrd().metadata);
  await expect(deleted).resolves.toBeUndefined();
});

describe('the transport', () => {
  const open = () => new FakeTransport(new FakeServer([ConfigMap], {}));
  const path = '/api/v1/namespaces/a/configmaps';
  const create = {
    method: 'POST',
    path,
    headers: {},
    body: JSON.stringify(configMap('a')),
  } as const;

  it('says whether a request was sent, and sends none that beforeSend stops', async () => {
    const transport = open();
    const stop = new Error('stop');
    const stopped = transport.send({
      ...create,
      beforeSend: () => {
        throw stop;
      },
    });
    const aborted = transport.send(create);
    aborted.abort(stop);
    const sent = transport.send(create);
    expect([sent.sent, transport.server.pending]).toEqual([false, 3]);
    const results = await Promise.allSettled([stopped, aborted, sent].map((one) => one.response));
    expect(results).toMatchObject([{ reason: stop }, { reason: stop }, { value: { status: 201 } }]);
    expect([stopped.sent, aborted.sent, sent.sent]).toEqual([false, false, true]);
  });

  it('ends the initial events of a streaming list with a bookmark', async () => {
    const transport = open();
    await transport.send(create).response;
    const watch = {
      method: 'GET',
      path: `${path}?watch=1&sendInitialEvents=true`,
      headers: {},
    } as const;
    const exchange = transport.send(watch);
    const response = await exchange.response;
    transport.server.watches.streams.forEach((stream) => stream.finish());
    expect(
      (await response.text())
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { type: 'ADDED' },
      {
        type: 'BOOKMARK',
        object: { metadata: { annotations: { 'k8s.io/initial-events-end': 'true' } } },
      },
    ]);
  });
});
