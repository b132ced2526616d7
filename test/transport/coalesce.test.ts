import type { Socket } from 'node:net';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { coalesce } from '../../src/transport/coalesce.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Reads 200 chunks, each of which arrives at a time worked out from its index. */
async function read(arrivesAt: (index: number) => number) {
  const texts = Array.from({ length: 200 }, (_, index) => `event ${index}`);
  async function* source() {
    for (const [index, text] of texts.entries()) {
      const delay = arrivesAt(index) - performance.now();
      if (delay > 0) await new Promise((resolve) => setTimeout(resolve, delay));
      yield text;
    }
  }
  const socket = { pause: vi.fn(), resume: vi.fn() };
  const seen: string[] = [];
  const reading = (async () => {
    for await (const chunk of coalesce(source(), socket as unknown as Socket)) seen.push(chunk);
  })();
  await vi.runAllTimersAsync();
  await reading;
  expect(seen).toEqual(texts);
  expect(socket.resume).toHaveBeenCalledTimes(socket.pause.mock.calls.length);
  return socket.pause.mock.calls.length;
}

test('a busy stream is read in batches', async () => {
  expect(await read((index) => 2 * index)).toBeGreaterThan(10);
});

test('a quiet stream, and a burst that is there already, are never paused', async () => {
  expect([await read((index) => 50 * index), await read(() => 0)]).toEqual([0, 0]);
});

test('a stream that waits for its reader is soon left alone', async () => {
  expect(await read(() => performance.now() + 2)).toBe(1);
});
