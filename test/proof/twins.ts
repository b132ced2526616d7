import { Session } from '../../src/client/session.js';
import { type Client, createClient } from '../../src/connect.js';
import type { Resource } from '../../src/schema/resource.js';
import { toTime } from '../../src/schema/time.js';
import { FakeServer } from '../../src/testing/server.js';
import { FakeTransport } from '../../src/testing/transport.js';
import type { Transport, TransportRequest } from '../../src/transport/transport.js';
import type { ServerAccess } from '../support/api-server.js';
import { rawRequest, type RawResponse } from '../support/raw-request.js';

export type Reply = Pick<RawResponse, 'status' | 'json'>;

export type Json = Reply['json'];

/** A request that the real server has answered. */
export interface Sent {
  request: TransportRequest;
  reply: Reply;
  /** The second in which the server handled it, as nearly as it matters. */
  time: string;
}

/** A real server and a fake one that are given the same requests, below the client's checks. */
export class Twins {
  /** A client of the real server. What it sent last is in `lastSent`. */
  readonly client: Client;
  lastSent: Sent | undefined;
  readonly #access: ServerAccess;
  readonly #fake: Transport;
  /** What the fake's clock reads next. The last reading repeats. */
  #times = [''];

  constructor(access: ServerAccess, resource: Resource) {
    this.#access = access;
    const now = () => new Date(this.#times.length > 1 ? this.#times.shift()! : this.#times[0]!);
    // No controller manager runs beside the real server.
    this.#fake = new FakeTransport(new FakeServer([resource], { now, garbageCollection: false }));
    const respond = async (request: TransportRequest) => {
      const { status, json } = (this.lastSent = await this.toReal(request)).reply;
      const text = async () => JSON.stringify(json);
      return {
        status,
        header: () => [],
        text,
        stream: async function* () {
          yield await text();
        },
      };
    };
    const send = (request: TransportRequest) => ({ response: respond(request), abort() {} });
    this.client = createClient(
      new Session(
        { send, close() {} },
        { fieldManager: 'proof', maxRetries: 0, timeoutMs: Infinity },
      ),
    );
  }

  async toReal(request: TransportRequest): Promise<Sent> {
    const { method, path, body, headers } = request;
    const start = toTime(new Date());
    const reply = await rawRequest(this.#access, method, path, body, headers['content-type']);
    const entries: { time?: string }[] = reply.json?.metadata?.managedFields ?? [];
    const time = entries.reduce((latest, { time = '' }) => (time > latest ? time : latest), start);
    return { request, reply, time };
  }

  /** The order of managedFields goes by the second, so the fake runs on the server's clock. */
  async toFake(request: TransportRequest, ...times: string[]): Promise<Reply> {
    if (times.length > 0) this.#times = times;
    const response = await this.#fake.send(request).response;
    return { status: response.status, json: JSON.parse(await response.text()) };
  }
}
