import { parseJson } from '../../internal/exact-json.js';
import { ApiError } from '../api-error.js';
import { ClientClosedError, ConnectionError } from '../client-errors.js';
import { Call } from './call.js';
import { checkClientOptions } from './client-options.js';
import { readFailure } from './read-failure.js';
import { redactorFor } from './redact.js';
import { isRepeatable, parseRetryAfter, retryDelay } from './retry.js';
import type { ApiRequest, ApiResponse, ClientOptions, Session } from './session.js';
import { describeRequest, objectTarget, requestPath } from './target.js';
import type { Transport, TransportRequest, TransportResponse } from './transport.js';
import { warningText, warnOnce } from './warnings.js';
import { formatBody } from './wire-json.js';

const json = 'application/json';

function encode(request: ApiRequest): TransportRequest {
  const { method, accept = json, contentType = json } = request;
  const path = requestPath(request);
  const repeatable = isRepeatable(request);
  if (request.body === undefined) return { method, path, repeatable, headers: { accept } };
  const headers = { accept, 'content-type': contentType };
  return { method, path, repeatable, headers, body: formatBody(request.body, contentType) };
}

async function readJson(response: TransportResponse, request: ApiRequest): Promise<ApiResponse> {
  const text = await response.text();
  try {
    return { status: response.status, body: (request.parse ?? parseJson)(text) };
  } catch {
    // The parser's own error quotes the text, which may be a Secret.
    const message = `${describeRequest(request)}: the answer (${response.status}) is not JSON`;
    throw new ConnectionError(message, 'ERR_NOT_JSON', true);
  }
}

async function* readPieces(response: TransportResponse, call: Call): AsyncIterable<string> {
  try {
    yield* response.stream();
    call.throwIfAborted();
  } finally {
    // Frees the connection when the reader leaves early.
    call.abort(new ClientClosedError());
  }
}

/** Puts timeouts, retries, warnings and errors around a transport. */
export function createSession(transport: Transport, options: ClientOptions): Session {
  checkClientOptions(options);
  const { fieldManager, namespace = 'default', timeoutMs = 30_000, maxRetries = 5 } = options;
  const warn = options.onWarning ?? warnOnce();
  const open = new Set<Call>();
  const closing = new AbortController();

  function begin(request: ApiRequest): Call {
    closing.signal.throwIfAborted();
    request.signal?.throwIfAborted();
    return new Call(request, request.timeoutMs ?? timeoutMs, open);
  }

  async function sendOnce(
    request: ApiRequest,
    encoded: TransportRequest,
    call: Call,
  ): Promise<TransportResponse> {
    call.throwIfAborted();
    const exchange = transport.send(encoded);
    call.onAbort((reason) => exchange.abort(reason));
    const response = await exchange.response;
    for (const header of response.header('warning'))
      warn(redactorFor(request)(warningText(header)));
    if (response.status >= 200 && response.status < 300) return response;
    const retryAfter = parseRetryAfter(response.header('retry-after')[0]);
    throw readFailure(request, response.status, await response.text(), retryAfter);
  }

  async function send<Result>(
    request: ApiRequest,
    call: Call,
    read: (response: TransportResponse, request: ApiRequest) => Result | Promise<Result>,
  ): Promise<Result> {
    let refreshed = false;
    let retries = 0;
    try {
      const encoded = encode(request);
      while (true) {
        try {
          return await read(await sendOnce(request, encoded, call), request);
        } catch (error) {
          call.throwIfAborted();
          if (error instanceof ApiError && error.code === 401) {
            if (refreshed || !transport.refreshCredentials) throw error;
            refreshed = await call.wait(transport.refreshCredentials(encoded));
            if (!refreshed) throw error;
            continue;
          }
          const delay = retryDelay(request, error, retries);
          const mayRetry = retries++ < (request.maxRetries ?? maxRetries);
          if (delay === undefined || !mayRetry || !call.hasTimeFor(delay)) throw error;
          await call.sleep(delay);
        }
      }
    } catch (error) {
      call.abort(error);
      throw error;
    }
  }

  return {
    fieldManager,
    namespace,
    resources: transport.resources,
    closed: closing.signal,
    warn,
    target: (resource, verb, ref, subresource) =>
      objectTarget(resource, verb, ref, namespace, subresource),
    async request(request) {
      const call = begin(request);
      const response = await send(request, call, readJson);
      call.end();
      return response;
    },
    async stream(request) {
      const call = begin(request);
      const pieces = await send(request, call, (response) => readPieces(response, call));
      call.stopClock();
      return pieces;
    },
    close() {
      closing.abort(new ClientClosedError());
      for (const call of open) call.abort(closing.signal.reason);
      transport.close();
      return Promise.resolve();
    },
  };
}
