// KUBE_APPLY_SEEDS=1-500 runs a long batch, and KUBE_APPLY_SEEDS=17 one seed again.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type Client, connect, type Middleware } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { onTestFinished, test, vi } from 'vitest';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { type Fault, startFaultProxy, statusOf } from '../support/fault-proxy.js';
import { eventually } from './eventually.js';
import { runScenario, type World } from './rivals-scenario.js';

const [first = 1, last = first] = (process.env.KUBE_APPLY_SEEDS ?? '1-20').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index);
const steps = 40;

function seededRandom(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

const ignore = () => undefined;
const logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

function closing(client: Client) {
  onTestFinished(() => client.close());
  return client;
}

/** An in-memory cluster on a virtual clock, which jumps whenever nothing else is left to do. */
function simulatedWorld(random: () => number): World {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  const jitter = vi.spyOn(Math, 'random').mockImplementation(random);
  let isOver = false;
  const clock = (async () => {
    while (!isOver) {
      await vi.dynamicImportSettled();
      for (let turn = 0; turn < 6; turn++) await nextTurn();
      vi.advanceTimersToNextTimer();
    }
  })();
  onTestFinished(async () => {
    isOver = true;
    await clock;
    jitter.mockRestore();
    vi.useRealTimers();
  });

  // As on the real server here. The collector would fight a controller that has not heard of a deletion.
  const cluster = fakeCluster([ConfigMap, Secret], { garbageCollection: false });
  const pass = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));
  const traffic = { requests: 0, writes: 0 };
  const withdrawals: (() => void)[] = [];
  let latency = () => 0;
  const network: Middleware = async (request, next) => {
    traffic.requests++;
    if (request.method !== 'GET') traffic.writes++;
    await pass(latency());
    const response = await next(request);
    await pass(latency());
    return response;
  };
  // The twin and the operator share a manager, so either may be struck.
  const loseWrite = (afterHandling: boolean) => () => {
    const failure = { code: 'reset', afterHandling } as const;
    withdrawals.push(cluster.fail(({ query }) => query.fieldManager === 'operator', failure));
  };
  return {
    operator: closing(cluster.client({ fieldManager: 'operator', logger, middleware: [network] })),
    twin: closing(cluster.client({ fieldManager: 'operator', logger })),
    user: closing(cluster.client({ fieldManager: 'user' })),
    traffic: () => traffic,
    setLatency: (delayMs) => cluster.delayWatches((latency = delayMs)),
    faults: {
      'lose request': loseWrite(false),
      'lose answer': loseWrite(true),
      'reset watches': () => cluster.endWatches(),
      relist() {
        cluster.endWatches();
        cluster.compact();
      },
    },
    heal: () => withdrawals.forEach((withdraw) => withdraw()),
    sleep: pass,
    async until(check) {
      for (let waitMs = 100; waitMs < 200_000; waitMs *= 2) {
        await pass(waitMs);
        try {
          return await check();
        } catch {
          continue;
        }
      }
      await check();
    },
    quietMs: 60_000,
    stepsPerCheck: 4,
  };
}

async function realWorld(): Promise<World> {
  const { access } = sharedServer();
  const namespace = await createNamespace();
  const proxy = await startFaultProxy(access);
  onTestFinished(() => proxy.close());
  const [writeFaults, watchFaults]: [Fault[], Fault[]] = [[], []];
  proxy.intercept = ({ method, watch }) =>
    watch ? watchFaults.pop() : method === 'GET' ? undefined : writeFaults.pop();
  const open = async (fieldManager: string, where: object = access) =>
    closing(await connect({ ...where, namespace, fieldManager, logger }));
  const expired = { status: 410, body: JSON.stringify(statusOf(410, 'Expired')) };
  return {
    operator: await open('operator', { server: proxy.server }),
    twin: await open('operator'),
    user: await open('user'),
    traffic: () => ({
      requests: proxy.requests.length,
      writes: proxy.requests.filter(({ method }) => method !== 'GET').length,
    }),
    setLatency: (delayMs) => (proxy.delay = delayMs),
    faults: {
      'lose request': () => writeFaults.push('reset'),
      'lose answer': () => writeFaults.push('lose answer'),
      'reset watches': () => proxy.resetOpen(),
      relist() {
        watchFaults.splice(0, Infinity, expired, expired, expired);
        proxy.resetOpen();
      },
    },
    heal: () => void (writeFaults.length = 0),
    sleep: (ms) => sleep(ms),
    until: eventually,
    quietMs: 2000,
    stepsPerCheck: 20,
  };
}

test.for(seeds)('a controller holds out against rivals and faults, seed %i', async (seed) => {
  const random = seededRandom(seed);
  await runScenario(simulatedWorld(random), random, steps);
});

describeCluster('on a real server', () => {
  test.for(seeds.filter((_, index) => index % 20 === 0))('seed %i', async (seed) => {
    await runScenario(await realWorld(), seededRandom(seed), steps);
  });
});
