import type { Agent } from 'node:http';
import { equalJson } from '../../internal/json.js';
import { http } from '../../network/node-http.js';
import { CredentialsError } from '../errors.js';
import { createPool, retirePool } from '../pool.js';
import type { Route } from '../route.js';
import type { Credentials, Endpoint } from './endpoint.js';

const rereadMs = 60_000;

/** Credentials, and the connections that go with them. A new object means that they changed. */
export interface Identity {
  readonly credentials: Credentials;
  readonly pool: Agent;
}

function sameTls(left: Credentials, right: Credentials): boolean {
  return left.ca === right.ca && left.cert === right.cert && left.key === right.key;
}

function checkHeaders({ headers }: Credentials, route: Route): void {
  if (headers.authorization && !route.mayCarryCredentials) {
    throw new CredentialsError(
      `Credentials are not sent to ${route.url.origin}, which is plain HTTP.`,
    );
  }
  for (const [name, value] of Object.entries(headers)) {
    try {
      http.validateHeaderValue(name, String(value));
    } catch {
      throw new CredentialsError(`The value for ${name} has a character that no header may hold.`);
    }
  }
}

/** Keeps an endpoint's credentials fresh, with one load at a time however many calls wait. */
export class IdentityKeeper {
  readonly #endpoint: Endpoint;
  readonly #route: Route;
  readonly #closing = new AbortController();
  #identity: Identity | undefined;
  #renewAt = 0;
  #loading: Promise<Identity> | undefined;

  constructor(endpoint: Endpoint, route: Route) {
    this.#endpoint = endpoint;
    this.#route = route;
  }

  /** The identity, unless it is due to be loaded again. */
  fresh(): Identity | undefined {
    return Date.now() < this.#renewAt ? this.#identity : undefined;
  }

  /** Renews on schedule. Files caught halfway through a rotation leave the old identity in use. */
  async renew(): Promise<Identity> {
    try {
      return await this.reload();
    } catch (error) {
      if (!this.#identity || this.#identity.credentials.renewAt !== undefined) throw error;
      return this.#identity;
    }
  }

  /** After a 401: whether there is now an identity other than the refused one. */
  async replace(refused: Identity | undefined): Promise<boolean> {
    return this.#identity !== refused || (await this.reload()) !== refused;
  }

  reload(): Promise<Identity> {
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  close(): void {
    this.#closing.abort();
    this.#identity?.pool.destroy();
  }

  async #load(): Promise<Identity> {
    const credentials = await this.#endpoint.loadCredentials(this.#closing.signal);
    checkHeaders(credentials, this.#route);
    let identity = this.#identity;
    if (!identity || !sameTls(identity.credentials, credentials)) {
      // A connection keeps the certificate that it was opened with.
      const pool = createPool(this.#route, credentials);
      if (identity) retirePool(identity.pool);
      identity = { credentials, pool };
    } else if (!equalJson(identity.credentials.headers, credentials.headers)) {
      identity = { credentials, pool: identity.pool };
    }
    this.#renewAt = credentials.renewAt ?? Date.now() + rereadMs;
    return (this.#identity = identity);
  }
}
