import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { type AddReason, type TurnResult, WorkQueue } from '../../src/runtime/work-queue.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const done = { status: 'done' } as const;
const retry = { status: 'retry' } as const;
const backoff = { initialMs: 100, maxMs: 1000 };
const elapse = (ms: number) => vi.advanceTimersByTimeAsync(ms);
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** A queue that records when each turn starts. */
function recording(work: (key: string, queue: WorkQueue) => TurnResult) {
  const turns: Record<string, number[]> = {};
  const record = async (key: string) => {
    (turns[key] ??= []).push(Date.now());
    return work(key, queue);
  };
  const queue: WorkQueue = new WorkQueue(record, 2, backoff);
  const gaps = (key: string) => turns[key]!.slice(1).map((at, index) => at - turns[key]![index]!);
  return { queue, turns, gaps };
}

test('never runs a key twice at once or too many keys, and loses no addition', async () => {
  const reasons = fc.constantFrom<AddReason>('change', 'own', 'echo', 'resync');
  const additions = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c', 'd'), fc.nat(12), reasons), {
    size: 'medium',
  });
  const property = fc.asyncProperty(
    additions,
    fc.integer({ min: 1, max: 3 }),
    async (steps, limit) => {
      const running: string[] = [];
      const owed = new Set<string>();
      const faults: string[] = [];
      const work = async (key: string) => {
        if (running.includes(key) || running.length === limit)
          faults.push(`${key} beside ${running}`);
        if (!owed.delete(key)) faults.push(`${key} ran with no addition`);
        running.push(key);
        await sleep(10);
        running.splice(running.indexOf(key), 1);
        return done;
      };
      const queue = new WorkQueue(work, limit, backoff);
      for (const [key, gapMs, reason] of steps) {
        owed.add(key);
        queue.add(key, reason);
        await elapse(gapMs);
      }
      await vi.runAllTimersAsync();
      expect([faults, [...owed]]).toEqual([[], []]);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 50 });
});

test('backs off for each key by itself, up to a limit, and starts afresh after a success', async () => {
  let failing = true;
  const { queue, turns, gaps } = recording((key) => (key === 'bad' && failing ? retry : done));
  queue.add('bad', 'change');
  queue.add('good', 'change');
  await elapse(5000);
  expect(turns.good).toHaveLength(1);
  for (const [index, ceiling] of [100, 200, 400, 800, 1000, 1000].entries()) {
    expect(gaps('bad')[index]).toBeGreaterThanOrEqual(ceiling / 2 - 1);
    expect(gaps('bad')[index]).toBeLessThanOrEqual(ceiling + 2);
  }
  failing = false;
  await elapse(1100);
  failing = true;
  turns.bad = [];
  queue.add('bad', 'change');
  await elapse(105);
  expect(turns.bad.length).toBeGreaterThan(1);
});

test('a key that adds itself and then fails still backs off, as does one that is resynced', async () => {
  const { queue, turns } = recording((key, queue) => {
    queue.add(key, 'own');
    return retry;
  });
  queue.add('a', 'change');
  for (let resyncs = 0; resyncs < 100; resyncs++) {
    await elapse(10);
    queue.add('a', 'resync');
    queue.add('a', 'own');
  }
  expect(turns.a?.length).toBeLessThan(8);
});

test('requeues after a delay, which an addition replaces and closing cancels', async () => {
  const { queue, gaps } = recording(() => ({ ...done, requeueAfterMs: 1000 }));
  queue.add('a', 'change');
  await elapse(1500);
  queue.add('a', 'change');
  await elapse(1200);
  expect(gaps('a').map((gap) => Math.round(gap / 100))).toEqual([10, 5, 10]);
  await queue.close();
  expect(vi.getTimerCount()).toBe(0);
});

test.for(['change', 'echo'] as const)('a %s ends a backoff, even in mid-turn', async (reason) => {
  let addsDuringTurn = 0;
  const { queue, turns } = recording((key, queue) => {
    if (addsDuringTurn-- > 0) queue.add(key, reason);
    return retry;
  });
  queue.add('a', 'change');
  await elapse(5000);
  turns.a = [];
  addsDuringTurn = 1;
  queue.add('a', reason);
  await elapse(5);
  expect(turns.a).toHaveLength(2);
});

test.for([
  ['own', 10],
  ['echo', 110],
] as const)('a chain of %s additions slows down until a change', async ([reason, free]) => {
  const { queue, turns, gaps } = recording((key, queue) => (queue.add(key, reason), done));
  queue.add('a', 'change');
  await elapse(20_000);
  expect(Math.max(...gaps('a').slice(0, free))).toBeLessThan(3);
  expect(Math.min(...gaps('a').slice(-5))).toBeGreaterThanOrEqual(backoff.maxMs);
  turns.a = [];
  queue.add('a', 'change');
  await elapse(15);
  expect(turns.a.length).toBeGreaterThanOrEqual(10);
});

test('a requeue caps the delay of a chain, without starting the chain afresh', async () => {
  const { queue, gaps } = recording((key, queue) => {
    queue.add(key, 'own');
    return { ...done, requeueAfterMs: 300 };
  });
  queue.add('a', 'change');
  await elapse(20_000);
  const late = gaps('a').slice(-30);
  expect(late.map((gap) => Math.round(gap / 100))).toEqual(Array(30).fill(3));
});

test('retries do not lengthen a chain', async () => {
  const results = [...Array<TurnResult>(40).fill(retry), done, done];
  const { queue, gaps } = recording((key, queue) => {
    if (results.length > 1) queue.add(key, 'own');
    return results.shift()!;
  });
  queue.add('a', 'change');
  await vi.runAllTimersAsync();
  expect([results, gaps('a').at(-1)! < 3]).toEqual([[], true]);
});

test('a terminal failure waits for a change or a resync', async () => {
  const { queue, turns } = recording((key, queue) => {
    queue.add(key, 'own');
    return { status: 'terminal' };
  });
  const counts = [];
  for (const reason of ['change', 'own', 'resync', 'change'] as const) {
    queue.add('a', reason);
    await elapse(10_000);
    counts.push(turns.a?.length);
  }
  expect(counts).toEqual([1, 1, 2, 3]);
});

test('a key that is forgotten loses its retry and its count of failures', async () => {
  const { queue, turns } = recording(() => retry);
  queue.add('a', 'change');
  await elapse(5000);
  queue.forget('a');
  expect(vi.getTimerCount()).toBe(0);
  turns.a = [];
  queue.add('a', 'change');
  await elapse(105);
  expect(turns.a.length).toBeGreaterThan(1);
});

test('changes go before follow-ups, and those before resyncs', async () => {
  const order: string[] = [];
  const queue = new WorkQueue(async (key) => (order.push(key), done), 1, backoff);
  for (const key of ['r1', 'r2', 'promoted', 'r3']) queue.add(key, 'resync');
  queue.add('own', 'own');
  queue.add('changed', 'change');
  queue.add('promoted', 'change');
  queue.add('changed', 'resync');
  expect(queue.stats.depth).toBe(6);
  await vi.runAllTimersAsync();
  expect(order).toEqual(['changed', 'promoted', 'own', 'r1', 'r2', 'r3']);
});

test('endless changes and requeues do not starve a resync, or each other', async () => {
  const counts = { change: 0, requeue: 0, resync: 0 };
  const queue: WorkQueue = new WorkQueue(
    async (key) => {
      const kind = key.replace(/\d+/, '') as keyof typeof counts;
      counts[kind]++;
      if (kind === 'change') queue.add(key, 'change');
      await sleep(1);
      return { ...done, requeueAfterMs: kind === 'requeue' ? 0 : undefined };
    },
    1,
    backoff,
  );
  for (let index = 0; index < 20; index++) {
    queue.add(`resync${index}`, 'resync');
    queue.add(`change${index}`, 'change');
    queue.add(`requeue${index}`, 'own');
  }
  while (counts.change < 140) await elapse(1);
  expect(counts.resync).toBe(20);
  expect(counts.requeue).toBeGreaterThanOrEqual(20);
  expect(counts.requeue).toBeLessThan(30);
});

test('a turn that frees its worker lets others run, but not its own key', async () => {
  const started: string[] = [];
  const observer = { added: vi.fn(), started: vi.fn(), finished: vi.fn() };
  const work = async (key: string, freeWorker: () => void) => {
    if (started.push(key) === 1)
      await sleep(1000)
        .then(freeWorker)
        .then(() => sleep(2000));
    return done;
  };
  const queue = new WorkQueue(work, 1, backoff, observer);
  queue.add('stuck', 'change');
  queue.add('other', 'change');
  await elapse(500);
  expect(queue.stats).toMatchObject({ depth: 1, activeWorkers: 1, maxWorkers: 1 });
  queue.add('stuck', 'change');
  await elapse(1500);
  expect(started).toEqual(['stuck', 'other']);
  expect(queue.stats).toMatchObject({
    activeWorkers: 0,
    unfinishedSeconds: expect.closeTo(2),
    longestRunningSeconds: expect.closeTo(2),
  });
  await vi.runAllTimersAsync();
  expect(started).toEqual(['stuck', 'other', 'stuck']);
  const rounded = (calls: number[][]) => calls.map(([seconds]) => Math.round(seconds!));
  expect(observer.added).toHaveBeenCalledTimes(3);
  expect(rounded(observer.started.mock.calls)).toEqual([0, 1, 0]);
  expect(rounded(observer.finished.mock.calls)).toEqual([0, 3, 0]);
});
