import { linkedAbort } from '../internal/abort.js';
import { isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';
import { ConnectionError, TimeoutError } from '../transport/errors.js';
import { readFailure } from '../transport/read-failure.js';
import { type ApiRequest, describeRequest } from '../transport/request.js';
import type { ServerEvent } from './store.js';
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

/** A bookmark's object holds only a resourceVersion. */
export type StreamEvent = ServerEvent | { readonly type: 'BOOKMARK'; readonly object: KubeObject };

/** Asks for metadata alone. An aggregated API that cannot give that sends whole objects. */
export function metadataAccept(
  kind: 'PartialObjectMetadata' | 'PartialObjectMetadataList',
): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}

/** The event on a line, or the failure that it stands for. */
function readEvent(line: string, parse: Parse, request: ApiRequest): StreamEvent | Error {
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
    ? (event as unknown as StreamEvent)
    : new BrokenWatchError(request);
}

/**
 * One watch request. It yields an empty batch once it is open, then the events that arrive
 * together, and ends when the server ends it. A last line that was cut short is dropped.
 */
export async function* watchOnce(
  { session, target, selectors, metadataOnly, timeoutSeconds, deadlineMs }: Subscription,
  resourceVersion: string,
  parse: Parse,
  signal: AbortSignal,
): AsyncGenerator<StreamEvent[]> {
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
    ...(metadataOnly && { accept: metadataAccept('PartialObjectMetadata') }),
  };

  // Time that the reader spends on a batch is not the server's silence.
  let awaitingServer = true;
  const deadline = setTimeout(() => {
    const message = `${describeRequest(request)}: the watch was silent for ${deadlineMs} ms`;
    if (awaitingServer) connection.abort(new TimeoutError(message));
  }, deadlineMs);
  function* handOver(events: StreamEvent[]): Generator<StreamEvent[]> {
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
      const events: StreamEvent[] = [];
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
