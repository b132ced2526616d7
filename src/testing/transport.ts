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
import type { Answer } from './cluster-state.js';
import { Permissions } from './rbac.js';
import { type FakeServer, type ServerResponse, statusOf } from './server.js';
import { statusBody } from './status.js';
import { WatchStream } from './watch.js';

function headerOf(response: Answer | ApiError, name: string): string[] {
  if (response instanceof ApiError) {
    const seconds = response.status.details?.retryAfterSeconds;
    return name === 'retry-after' && seconds !== undefined ? [`${seconds}`] : [];
  }
  const warnings = name === 'warning' ? (response.warnings ?? []) : [];
  return warnings.map((warning) => `299 - "${warning.replace(/["\\]/g, '\\$&')}"`);
}

function toTransportResponse(response: ServerResponse): TransportResponse {
  const status = statusOf(response);
  if (response instanceof WatchStream) {
    return { status, header: () => [], text: () => text(response), stream: () => response };
  }
  const isFailure = response instanceof ApiError;
  const body = Promise.resolve(formatBody(isFailure ? statusBody(response) : response.body));
  return {
    status,
    header: (name) => headerOf(response, name),
    text: () => body,
    async *stream() {
      yield await body;
    },
  };
}

/** Carries one client's requests to an in-memory server as JSON text, so they share no objects. */
export class FakeTransport implements Transport {
  readonly server: FakeServer;
  readonly permissions: Permissions = new Permissions();

  constructor(server: FakeServer) {
    this.server = server;
  }

  get resources(): readonly Resource[] {
    return this.server.state.kinds.all;
  }

  send(request: TransportRequest): Exchange {
    const { server } = this;
    let aborted: { readonly reason: unknown } | undefined;
    let watch: WatchStream | undefined;
    const respond = async (): Promise<TransportResponse> => {
      server.inFlight++;
      // As with a socket, timers and other work get their turn, even beside a loop of requests.
      await nextTurn();
      server.inFlight--;
      if (aborted) throw aborted.reason;
      request.beforeSend?.();
      exchange.sent = true;
      const response = server.handle(request, this.permissions);
      if (response instanceof WatchStream) watch = response;
      return toTransportResponse(response);
    };
    const exchange = {
      response: respond(),
      sent: false,
      abort(reason: unknown): void {
        aborted = { reason };
        watch?.abort(reason);
      },
    };
    return exchange;
  }

  close(): void {
    // The session aborts its own exchanges, and there is no connection to close.
  }
}
