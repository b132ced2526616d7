import { PassThrough } from 'node:stream';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { coalesce } from '../../src/transport/coalesce.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

const settle = () => new Promise((resolve) => setImmediate(resolve));

/** Writes 200 lines, and after each lets time pass. Gives the batches, and how long each line waited. */
async function read(passTime: (isRead: () => boolean) => Promise<unknown>) {
  const body = new PassThrough();
  const writtenAt: number[] = [];
  const delays: number[] = [];
  const batches: string[] = [];
  const reading = (async () => {
    for await (const batch of coalesce(body)) {
      batches.push(batch);
      for (const line of batch.trim().split('\n')) {
        delays.push(performance.now() - writtenAt[Number(line)]!);
      }
    }
  })();
  const lines = Array.from({ length: 200 }, (_, index) => `${index}\n`);
  for (const line of lines) {
    writtenAt.push(performance.now());
    body.write(line);
    await settle();
    await passTime(() => delays.length === writtenAt.length);
  }
  body.end();
  await reading;
  expect(batches.join('')).toBe(lines.join(''));
  return { batches, delays };
}

test('a busy stream is read in batches, of which none waits over 20 ms', async () => {
  const { batches, delays } = await read(() => vi.advanceTimersByTimeAsync(2));
  expect(batches.length).toBeLessThan(60);
  expect(Math.max(...delays)).toBe(20);
});

test('so is one that comes in spurts', async () => {
  let count = 0;
  const { batches } = await read(() => vi.advanceTimersByTimeAsync(++count % 10 ? 1 : 60));
  expect(batches.length).toBeLessThan(60);
});

test('a quiet stream is never delayed', async () => {
  const { delays } = await read(() => vi.advanceTimersByTimeAsync(100));
  expect(Math.max(...delays)).toBe(0);
});

test('a stream that waits for its reader is soon left alone', async () => {
  const { delays } = await read(async (isRead) => {
    while (!isRead()) await vi.advanceTimersByTimeAsync(1);
  });
  expect(delays.filter(Boolean)).toEqual([20, 20, 20]);
});

test('a backlog is read with no wait, and no faster than the reader takes it', async () => {
  const body = new PassThrough();
  for (let piece = 0; piece < 1000; piece++) body.write('x'.repeat(16_384));
  body.end();
  const lengths: number[] = [];
  for await (const batch of coalesce(body)) {
    lengths.push(batch.length);
    await settle();
  }
  expect(lengths.reduce((sum, length) => sum + length)).toBe(16_384_000);
  expect(Math.max(...lengths)).toBeLessThan(300_000);
});

test('what came before a failure is read first', async () => {
  const body = new PassThrough();
  const batches = coalesce(body)[Symbol.asyncIterator]();
  body.write('first');
  expect(await batches.next()).toEqual({ done: false, value: 'first' });
  body.write('second');
  await settle();
  body.destroy(new Error('reset'));
  expect(await batches.next()).toEqual({ done: false, value: 'second' });
  await expect(batches.next()).rejects.toThrow('reset');
});
