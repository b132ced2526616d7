import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { type Outcome, WorkQueue } from '../../src/runtime/work-queue.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const backoff = { initialMs: 100, maxMs: 1000 };
const elapse = (ms: number) => vi.advanceTimersByTimeAsync(ms);
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** A queue that records when each turn starts. */
function recording(work: (key: string, queue: WorkQueue) => Outcome) {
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
  const additions = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c', 'd'), fc.nat(12)), {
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
        return {};
      };
      const queue = new WorkQueue(work, limit, backoff);
      for (const [key, gapMs] of steps) {
        owed.add(key);
        queue.add(key);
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
  const { queue, turns, gaps } = recording((key) => ({ failed: key === 'bad' && failing }));
  queue.add('bad');
  queue.add('good');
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
  queue.add('bad');
  await elapse(105);
  expect(turns.bad.length).toBeGreaterThan(1);
});

test('a key that adds itself and then fails still backs off, as does one that is resynced', async () => {
  const { queue, turns } = recording((key, queue) => {
    queue.add(key);
    return { failed: true };
  });
  queue.add('a');
  for (let resyncs = 0; resyncs < 100; resyncs++) {
    await elapse(10);
    queue.addUnlessFailing('a');
  }
  expect(turns.a?.length).toBeLessThan(8);
});

test('requeues after a delay, which an addition replaces and closing cancels', async () => {
  const { queue, gaps } = recording(() => ({ requeueAfterMs: 1000 }));
  queue.add('a');
  await elapse(1500);
  queue.add('a');
  await elapse(1200);
  expect(gaps('a').map((gap) => Math.round(gap / 100))).toEqual([10, 5, 10]);
  await queue.close();
  expect(vi.getTimerCount()).toBe(0);
});
