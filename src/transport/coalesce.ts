import type { Readable } from 'node:stream';

const gatherMs = 20;
/** So many pieces in a row, with no quiet gap between them, make a stream busy. */
const busyAfter = 30;
const quietMs = 100;
/** Waits that gather no second line only delay a writer who waits for each event in turn. */
const maxVainWaits = 3;
/** A batch of this many characters is full, and the stream is paused until it is taken. */
const fullLength = 64 * 1024;

/**
 * Gives a stream's text, that of a busy one in batches: handling watch events one by one costs far
 * more than handling several together. A quiet stream is never delayed.
 */
export async function* coalesce(body: Readable): AsyncIterable<string> {
  let text = '';
  let ending: { readonly error: Error | null | undefined } | undefined;
  let waiter: { readonly length: number; readonly wake: () => void } | undefined;
  body.setEncoding('utf8').on('data', (piece: string) => {
    text += piece;
    if (text.length >= fullLength) body.pause();
    if (waiter && text.length >= waiter.length) waiter.wake();
  });
  process.getBuiltinModule('node:stream').finished(body, (error) => {
    ending = { error };
    waiter?.wake();
  });

  async function waitForLength(wanted: number, timeoutMs?: number): Promise<void> {
    if (ending || text.length >= wanted) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((wake) => {
      waiter = { length: wanted, wake };
      if (timeoutMs) timer = setTimeout(wake, timeoutMs);
    });
    waiter = undefined;
    clearTimeout(timer);
  }

  let [streak, vainWaits] = [0, 0];
  while (text.length > 0 || !ending) {
    const askedAt = performance.now();
    await waitForLength(1);
    streak = performance.now() - askedAt < quietMs ? streak + 1 : Math.min(streak, 0);
    if (streak >= busyAfter) {
      await waitForLength(fullLength, gatherMs);
      const isVain = text.length < fullLength && text.indexOf('\n') === text.lastIndexOf('\n');
      vainWaits = isVain ? vainWaits + 1 : 0;
      if (vainWaits === maxVainWaits) [streak, vainWaits] = [-30 * busyAfter, 0];
    }
    const batch = text;
    text = '';
    body.resume();
    if (batch) yield batch;
  }
  if (ending.error) throw ending.error;
}
