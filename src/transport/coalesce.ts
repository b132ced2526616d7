import type { Socket } from 'node:net';
import { sleep } from '../internal/abort.js';

const pauseMs = 20;
/** So many chunks in a row, each soon after the last, make a stream busy. */
const busyAfter = 30;
/** A chunk that comes sooner than this was there already. */
const readyMs = 0.2;

/**
 * Reads a busy stream in batches. Waking up for each watch event costs more than handling it, so
 * the socket rests for a moment whenever it runs dry. A quiet stream is never delayed.
 */
export async function* coalesce(
  chunks: AsyncIterable<string>,
  socket: Socket,
): AsyncIterable<string> {
  let streak = 0;
  /** The characters that came without a wait since the last pause; `undefined` unless it paused. */
  let gathered: number | undefined;
  let askedAt = performance.now();
  for await (const chunk of chunks) {
    const waitedMs = performance.now() - askedAt;
    yield chunk;
    if (waitedMs < readyMs) gathered &&= gathered + chunk.length;
    else {
      // A pause that gathers little only delays a writer who waits for each event in turn.
      const wasWasted = gathered !== undefined && gathered < chunk.length;
      streak = wasWasted ? -10 * busyAfter : waitedMs < pauseMs ? streak + 1 : Math.min(streak, 0);
      gathered = undefined;
      if (streak >= busyAfter) {
        socket.pause();
        await sleep(pauseMs);
        socket.resume();
        gathered = 1;
      }
    }
    askedAt = performance.now();
  }
}
