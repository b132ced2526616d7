import type { Endpoint } from '../credentials/endpoint.js';
import type { Transport, TransportRequest } from '../session/transport.js';
import { HttpExchange } from './http-exchange.js';
import { type Identity, IdentityKeeper } from './identity.js';
import { routeTo } from './route.js';

/**
 * Runs a task once the event loop has polled its sockets. A pooled connection that the server has
 * closed is then out of the pool, rather than swallowing a write that cannot be repeated.
 */
function afterPoll(task: () => void): void {
  setImmediate(() => setImmediate(task));
}

/** A transport over pooled connections. It loads the credentials, but does not call the server. */
export async function openHttpTransport(
  endpoint: Endpoint,
  signal?: AbortSignal,
): Promise<Transport> {
  const route = await routeTo(endpoint);
  const keeper = new IdentityKeeper(endpoint, route);
  const refusedAs = new WeakMap<TransportRequest, Identity>();
  const close = (): void => keeper.close();

  signal?.throwIfAborted();
  signal?.addEventListener('abort', close);
  await keeper.reload().finally(() => {
    signal?.removeEventListener('abort', close);
    signal?.throwIfAborted();
  });

  return {
    send(request) {
      const exchange = new HttpExchange(request, route);
      const startAs = (identity: Identity): void =>
        exchange.start(identity, () => refusedAs.set(request, identity));
      const start = (): void => {
        const identity = keeper.fresh();
        if (identity) startAs(identity);
        else keeper.renew().then(startAs, (error: unknown) => exchange.abort(error));
      };
      if (request.repeatable) start();
      else afterPoll(start);
      return exchange;
    },
    refreshCredentials: (request) => keeper.replace(refusedAs.get(request)),
    close,
  };
}
