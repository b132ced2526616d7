import { constants } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { TransportResponse } from '../session/transport.js';

/** A response from the network. */
export class HttpResponse implements TransportResponse {
  readonly status: number;
  readonly #message: IncomingMessage;
  readonly #explain: (error: Error) => Error;

  /** @param explain Gives what to reject with when reading the body fails. */
  constructor(message: IncomingMessage, explain: (error: Error) => Error) {
    this.status = message.statusCode ?? 0;
    this.#message = message;
    this.#explain = explain;
  }

  header(name: string): string[] {
    // `headers` would join several warnings with commas, which their text may hold too.
    const raw = this.#message.rawHeaders;
    return raw.filter((_, index) => {
      const before = index % 2 === 1 ? raw[index - 1] : undefined;
      return before?.length === name.length && before.toLowerCase() === name;
    });
  }

  text(): Promise<string> {
    return new Promise((resolve, reject) => {
      const body = this.#body();
      const chunks: Buffer[] = [];
      let size = 0;
      const fail = (error: Error): void => reject(this.#explain(error));
      if (body.destroyed) fail(body.errored ?? new Error('aborted'));
      body.on('error', fail);
      body.on('end', () => resolve(Buffer.concat(chunks, size).toString()));
      body.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > constants.MAX_STRING_LENGTH)
          body.destroy(new Error('the answer is too large for a string'));
      });
    });
  }

  async *stream(): AsyncIterable<string> {
    try {
      yield* this.#body().setEncoding('utf8') as AsyncIterable<string>;
    } catch (error) {
      throw this.#explain(error as Error);
    }
  }

  #body(): Readable {
    if (this.header('content-encoding')[0] !== 'gzip') return this.#message;
    // The pipeline passes a fault on to its last stream, where the reader meets it.
    return pipeline(this.#message, createGunzip(), () => undefined);
  }
}
