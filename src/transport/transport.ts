import type { Resource } from '../schema/resource.js';

/** One HTTP request to an API server, without credentials. */
export interface TransportRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** The escaped path and query, from the server's root: `/api/v1/pods?limit=500`. */
  readonly path: string;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | undefined;
  /** Sending it twice does no harm. */
  readonly repeatable?: boolean;
  /** It must not wait behind other requests for a connection. */
  readonly urgent?: boolean | undefined;
  /** It may hold its connection for minutes, and must not take one from other requests. */
  readonly longRunning?: boolean | undefined;
  /** Called last thing before any byte leaves. What it throws fails the request, unsent. */
  readonly beforeSend?: (() => void) | undefined;
}

/** A response whose body is still to be read, through one of its two methods. */
export interface TransportResponse {
  readonly status: number;
  /** Every value of a header, by its lower-case name. */
  header(name: string): readonly string[];
  /** The whole body. */
  text(): Promise<string>;
  /** The body as it arrives. A piece may end anywhere except inside a character. */
  stream(): AsyncIterable<string>;
}

/** A request in flight. */
export interface Exchange {
  readonly response: Promise<TransportResponse>;
  /** False while none of the request can have reached the server. */
  readonly sent?: boolean;
  /**
   * Ends the exchange: the response, or the reading of its body, rejects with the reason. It stands
   * in for an `AbortSignal` for each request, which is costly to make.
   */
  abort(reason: unknown): void;
}

/** Carries requests: over the network, or to the in-memory cluster of `kube-apply/testing`. */
export interface Transport {
  /** The kinds of an in-memory cluster, which stand in for discovery. */
  readonly resources?: readonly Resource[];
  /** The server's scheme, host and port. */
  readonly origin?: string;
  send(request: TransportRequest): Exchange;
  /** Called after a request got a 401. Resolves to whether there are new credentials to try. */
  refreshCredentials?(refused: TransportRequest): Promise<boolean>;
  close(): void;
}
