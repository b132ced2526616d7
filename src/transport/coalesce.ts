import type { Readable } from 'node:stream';

const gatherMs = 20;
/** So many pieces in a row, each soon after the last, make a stream busy. */
const busyAfter = 30;
/** A batch of this many characters is full, and the stream is paused until it is taken. */
const fullLength = 64 * 1024;

/**
 * Gives a stream's text, that of a busy one in batches: handling watch events one by one costs far
 * more than handling several together. A quiet stream is never delayed.
 */
export async function* coalesce(body: Readable): AsyncIterable<string> {
  let pieces: string[] = [];
  let length = 0;
  let ending: { readonly error: Error | null | undefined } | undefined;
  let waiter: { readonly length: number; readonly wake: () => void } | undefined;
  body.setEncoding('utf8').on('data', (piece: string) => {
    pieces.push(piece);
    length += piece.length;
    if (length >= fullLength) body.pause();
    if (waiter && length >= waiter.length) waiter.wake();
  });
  process.getBuiltinModule('node:stream').finished(body, (error) => {
    ending = { error };
    waiter?.wake();
  });

  async function waitForLength(wanted: number, timeoutMs?: number): Promise<void> {
    if (ending || length >= wanted) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((wake) => {
      waiter = { length: wanted, wake };
      if (timeoutMs) timer = setTimeout(wake, timeoutMs);
    });
    waiter = undefined;
    clearTimeout(timer);
  }

  let streak = 0;
  while (length > 0 || !ending) {
    const askedAt = performance.now();
    await waitForLength(1);
    streak = performance.now() - askedAt < gatherMs ? streak + 1 : Math.min(streak, 0);
    if (streak >= busyAfter) {
      const before = length;
      await waitForLength(fullLength, gatherMs);
      // A wait that gathers nothing only delays a writer who waits for each event in turn.
      if (length === before && length < fullLength) streak = -10 * busyAfter;
    }
    const text = pieces.join('');
    [pieces, length] = [[], 0];
    body.resume();
    if (text) yield text;
  }
  if (ending.error) throw ending.error;
}
