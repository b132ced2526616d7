/** Who a request says it is, and whom it trusts. PEM is held as text. */
export interface Credentials {
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly ca?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** When to load them again, in milliseconds since 1970. In a minute by default, as kubectl does. */
  readonly renewAt?: number | undefined;
}

/** Where a cluster is, and how to get in. */
export interface Endpoint {
  readonly server: string;
  readonly namespace?: string | undefined;
  readonly proxyUrl?: string | undefined;
  readonly tlsServerName?: string | undefined;
  readonly insecureSkipTlsVerify?: boolean | undefined;
  /** The network is fast, so unpacking large answers would cost more than it saves. */
  readonly disableCompression?: boolean | undefined;
  /** Reads the credentials afresh. The signal is aborted when the client closes. */
  loadCredentials(signal: AbortSignal): Promise<Credentials>;
}

/** The header for a token, if there is one. */
export function bearer(token: string | undefined): { authorization?: string } {
  return token ? { authorization: `Bearer ${token.trim()}` } : {};
}
