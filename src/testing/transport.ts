import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Resource } from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import { formatBody } from '../transport/rest-client.js';
import type {
  Exchange,
  Transport,
  TransportRequest,
  TransportResponse,
} from '../transport/transport.js';
import { type FakeServer, type Outcome, statusOf } from './server.js';
import { statusBody } from './status.js';

function responseOf(outcome: Outcome): TransportResponse {
  const status = statusOf(outcome);
  if (outcome instanceof PassThrough) {
    return { status, header: () => [], text: () => text(outcome), stream: () => outcome };
  }
  const isFailure = outcome instanceof ApiError;
  const body = formatBody(isFailure ? statusBody(outcome) : outcome.body);
  const retryAfter = isFailure ? outcome.status.details?.retryAfterSeconds : undefined;
  return {
    status,
    header: (name) => (name === 'retry-after' && retryAfter !== undefined ? [`${retryAfter}`] : []),
    text: () => Promise.resolve(body),
    stream: () => new PassThrough({ encoding: 'utf8' }).end(body),
  };
}

function exchange(server: FakeServer, request: TransportRequest): Exchange {
  const aborted = new AbortController();
  const respond = async (): Promise<TransportResponse> => {
    // As with a socket, timers and other work get their turn, even beside a loop of requests.
    await nextTurn();
    aborted.signal.throwIfAborted();
    const outcome = server.handle(request);
    if (outcome instanceof PassThrough) {
      // The reader gets the reason. Without a reader, nobody needs to hear of it.
      outcome.on('error', () => undefined);
      aborted.signal.onabort = () => outcome.destroy(aborted.signal.reason as Error);
    }
    return responseOf(outcome);
  };
  return { response: respond(), abort: (reason) => aborted.abort(reason) };
}

/** Carries one client's requests to an in-memory server as JSON text, so they share no objects. */
export function fakeTransport(server: FakeServer, resources: readonly Resource[]): Transport {
  return {
    resources,
    send: (request) => exchange(server, request),
    // The session aborts its own exchanges, and there is no connection to close.
    close: () => undefined,
  };
}
