import { listAll } from '../client/read.js';
import { linkedAbort, pause } from '../internal/abort.js';
import { backoffDelay } from '../internal/backoff.js';
import { asError } from '../internal/errors.js';
import { isObject } from '../internal/json.js';
import { ConnectionError, TimeoutError } from '../transport/errors.js';
import { readFailure } from '../transport/read-failure.js';
import { type ApiRequest, describeRequest } from '../transport/request.js';
import { isExpired, isPermanent, retryAfterMs } from '../transport/retry.js';
import { SharingParser } from './sharing-parser.js';
import type { Mirror, ServerEvent, WatchEvent } from './store.js';
import type { Subscription } from './subscription.js';

/** The server stores no object near this size, so a longer line is no event. */
const maxLineLength = 64 * 1024 * 1024;

const eventTypes = new Set<unknown>(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK']);

/** The stream held something other than an event, so a change may have been lost. */
export class BrokenWatchError extends ConnectionError {
  constructor(request: ApiRequest) {
    super(`${describeRequest(request)}: the watch sent what is not an event`, 'ERR_NOT_JSON', true);
  }
}

type Parse = (text: string) => unknown;

/** The event on a line, or the failure that it stands for. */
function readEvent(line: string, parse: Parse, request: ApiRequest): ServerEvent | Error {
  let event: unknown;
  try {
    event = parse(line);
  } catch {
    return new BrokenWatchError(request);
  }
  if (!isObject(event) || !isObject(event.object)) return new BrokenWatchError(request);
  const { code, metadata } = event.object;
  if (event.type === 'ERROR') {
    const status = JSON.stringify({ ...event.object, kind: 'Status' });
    return readFailure(request, typeof code === 'number' ? code : 500, status);
  }
  return eventTypes.has(event.type) && isObject(metadata)
    ? (event as unknown as ServerEvent)
    : new BrokenWatchError(request);
}

/**
 * One watch request. It yields an empty batch once it is open, then the events that arrive
 * together, and ends when the server ends it. A last line that was cut short is dropped.
 */
export async function* watchOnce(
  { session, target, selectors, timeoutSeconds, deadlineMs }: Subscription,
  resourceVersion: string,
  parse: Parse,
  signal: AbortSignal,
): AsyncGenerator<ServerEvent[]> {
  const connection = linkedAbort(signal);
  // The spread keeps watches that began together from renewing together.
  const seconds = Math.ceil(timeoutSeconds * (1 - Math.random() / 3));
  const query = {
    ...selectors,
    watch: 'true',
    allowWatchBookmarks: 'true',
    resourceVersion,
    timeoutSeconds: String(seconds),
  };
  const request: ApiRequest = {
    method: 'GET',
    target,
    query,
    signal: connection.signal,
    maxRetries: 0,
  };

  // Time that the reader spends on a batch is not the server's silence.
  let awaitingServer = true;
  const deadline = setTimeout(() => {
    const message = `${describeRequest(request)}: the watch was silent for ${deadlineMs} ms`;
    if (awaitingServer) connection.abort(new TimeoutError(message));
  }, deadlineMs);
  function* handOver(events: ServerEvent[]): Generator<ServerEvent[]> {
    awaitingServer = false;
    yield events;
    awaitingServer = true;
    deadline.refresh();
  }

  try {
    const pieces = await session.stream(request);
    yield* handOver([]);
    let unfinished = '';
    for await (const piece of pieces) {
      const lines = piece.split('\n');
      lines[0] = unfinished + (lines[0] ?? '');
      unfinished = lines.pop() ?? '';
      const events: ServerEvent[] = [];
      let failure: Error | undefined;
      for (const line of lines) {
        if (!line.trim()) continue;
        const event = readEvent(line, parse, request);
        if (event instanceof Error) {
          failure = event;
          break;
        }
        events.push(event);
      }
      if (events.length > 0) yield* handOver(events);
      else deadline.refresh();
      if (failure) throw failure;
      if (unfinished.length > maxLineLength) throw new BrokenWatchError(request);
    }
  } finally {
    clearTimeout(deadline);
    connection.abort();
  }
}

const limits = { initialMs: 500, maxMs: 30_000 };

/** What happened next to a subscription. */
export type Progress =
  | {
      /** `listed` makes the mirror whole. `watched` also comes, with no changes, as a watch opens. */
      readonly step: 'listed' | 'watched';
      /** Updates the mirror and gives the changes, so that the caller's state can move with it. */
      readonly commit: () => WatchEvent[];
    }
  | { readonly step: 'failed'; readonly error: Error; readonly permanent: boolean };

/**
 * Lists, watches, resumes and relists for as long as the caller reads; it is the caller's to say
 * which failures end that. It throws the signal's reason once that aborts.
 *
 * @param from Where to start in place of a list. What was missed cannot then be worked out from a
 *   new list, so an expired version is thrown.
 */
export async function* follow(
  subscription: Subscription,
  mirror: Mirror,
  signal: AbortSignal,
  from?: string,
): AsyncGenerator<Progress, never> {
  const { session, target, listOptions, deadlineMs, timeoutSeconds } = subscription;
  let listedSoFar = 0;
  const parser = new SharingParser(() => Math.max(mirror.objects.size, listedSoFar));
  const parse = (text: string): unknown => parser.parse(text);
  const parsePage = (text: string): unknown => {
    const page = parse(text) as { items?: unknown[] | null };
    listedSoFar += page.items?.length ?? 0;
    return page;
  };
  // A watch that ends sooner than this did not work, even if the server ended it cleanly.
  const healthyMs = Math.min(timeoutSeconds * 500, 10_000);

  let version = from;
  // Counted apart: the first 410 after a long outage should not inherit the outage's backoff, and
  // a list that succeeds should not reset the backoff of a watch that keeps needing one.
  let failures = 0;
  let relists = 0;

  async function list(): Promise<Progress> {
    const options = { ...listOptions, signal, timeoutMs: deadlineMs, parse: parsePage };
    listedSoFar = 0;
    const { items, resourceVersion } = await listAll(session, target.resource, options);
    version = resourceVersion;
    listedSoFar = failures = 0;
    // Emptied, or the suspended loop would keep the first state of every object alive.
    return { step: 'listed', commit: () => mirror.replace(items.splice(0)) };
  }

  while (true) {
    signal.throwIfAborted();
    let openedAt = Infinity;
    let failure: Error | undefined;
    try {
      if (version === undefined) yield await list();
      for await (const events of watchOnce(subscription, version ?? '', parse, signal)) {
        const latest = events.at(-1)?.object.metadata.resourceVersion ?? version;
        if (latest !== version) failures = 0;
        version = latest;
        openedAt = Math.min(openedAt, performance.now());
        yield { step: 'watched', commit: () => mirror.apply(events) };
      }
    } catch (error) {
      signal.throwIfAborted();
      failure = asError(error);
    }

    const healthy = performance.now() - openedAt >= healthyMs;
    if (healthy) failures = relists = 0;
    if (healthy && !failure) continue;
    let needsList = false;
    if (failure) {
      const expired = isExpired(failure);
      const permanent = isPermanent(failure);
      if (from !== undefined && (expired || failure instanceof BrokenWatchError)) throw failure;
      if (!expired) yield { step: 'failed', error: failure, permanent };
      // While only the watch is refused, lists keep the mirror roughly right.
      needsList = (expired || permanent) && version !== undefined && from === undefined;
    }
    if (needsList) version = undefined;
    const backoffMs = backoffDelay(needsList ? relists++ : failures++, limits);
    await pause(retryAfterMs(failure) + backoffMs, signal);
  }
}
