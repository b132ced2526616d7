import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Agent, request as httpsRequest } from 'node:https';
import type { AddressInfo } from 'node:net';
import { finished, PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServerAccess } from './api-server.js';

export interface ProxiedRequest {
  method: string;
  /** An interceptor may change it before it is forwarded. */
  url: URL;
  watch: boolean;
}

export type Fault =
  /** Breaks the connection, or says nothing, before any answer. */
  | 'reset'
  | 'stall'
  /** The same, halfway through the first piece of the real answer. */
  | 'reset in body'
  | 'stall in body'
  /** Forwards the answer in pieces that end inside each multi-byte character. */
  | 'split characters'
  /** Lets the server act on the request, then breaks the connection in place of the answer. */
  | 'lose answer'
  /** Answers in the server's place. */
  | { status: number; body?: string; headers?: Record<string, string> };

export interface FaultProxy {
  /** The URL to connect to. Requests go on with their own token, or else the administrator's. */
  server: string;
  requests: ProxiedRequest[];
  /** Picks the fault, if any, for each request from now on. */
  intercept: (request: ProxiedRequest) => Fault | undefined;
  /**
   * Milliseconds by which to delay each piece of an answer; 0 by default. The pieces of one answer
   * stay in order, so this is lag for a watch, and random delays reorder the answers to writes.
   */
  delay: (request: ProxiedRequest) => number;
  /** Holds back the answers that a filter picks, open watches included, until the result is called. */
  hold(picks: (request: ProxiedRequest) => boolean): () => void;
  /** Breaks every answer that is under way. */
  resetOpen(): void;
  /** Leaves every answer that is under way open, but silent for good. */
  stallOpen(): void;
  close(): Promise<void>;
}

/** A Status as the server writes it. */
export function statusOf(code: number, reason: string) {
  return { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message: reason };
}

/** The pieces of an answer, each once it is due. Reading goes on meanwhile, so delays do not add up. */
async function* delayed(from: IncomingMessage, due: () => Promise<unknown>) {
  const stamped = new PassThrough({ objectMode: true, highWaterMark: 1024 });
  from.on('data', (piece: Buffer) => stamped.write({ piece, ready: due() }) || from.pause());
  stamped.on('drain', () => from.resume());
  finished(from, (error) => stamped.end({ error }));
  for await (const { piece, ready, error } of stamped) {
    if (error) throw error;
    await ready;
    if (piece) yield piece as Buffer;
  }
}

async function relay(from: AsyncIterable<Buffer>, to: ServerResponse, fault: Fault | undefined) {
  for await (const piece of from) {
    if (fault === 'reset in body' || fault === 'stall in body') {
      to.write(piece.subarray(0, piece.length / 2), () => {
        if (fault === 'reset in body') to.socket?.resetAndDestroy();
      });
      return;
    }
    let start = 0;
    for (let at = 0; fault === 'split characters' && at < piece.length; at++) {
      if (piece[at]! < 0xc0) continue;
      to.write(piece.subarray(start, (start = at + 1)));
      await sleep(5);
    }
    to.write(piece.subarray(start));
  }
  to.end();
}

/** Starts a plain HTTP proxy on loopback, in front of a test server, that can go wrong on demand. */
export async function startFaultProxy(access: ServerAccess): Promise<FaultProxy> {
  const agent = new Agent({ keepAlive: true, ca: access.ca });
  /** How to silence each answer that is under way. */
  const open = new Map<ServerResponse, () => void>();
  const holds = new Map<(request: ProxiedRequest) => boolean, Promise<void>>();
  const due = (request: ProxiedRequest) => {
    const delayMs = proxy.delay(request);
    const held = [...holds].filter(([picks]) => picks(request)).map(([, released]) => released);
    return Promise.all([delayMs > 0 && sleep(delayMs), ...held]);
  };

  const listener = createServer((incoming, response) => {
    const { method = 'GET' } = incoming;
    const url = new URL(access.server + incoming.url);
    const request = { method, url, watch: url.searchParams.has('watch') };
    proxy.requests.push(request);
    const fault = proxy.intercept(request);
    if (fault === 'stall') return;
    if (fault === 'reset') return void incoming.socket.resetAndDestroy();
    if (typeof fault === 'object') {
      return void response.writeHead(fault.status, fault.headers).end(fault.body);
    }

    const { host, ...rest } = incoming.headers;
    const headers = { authorization: `Bearer ${access.token}`, ...rest };
    let silenced = false;
    const fail = () => void (silenced || response.destroy());
    const outgoing = httpsRequest(url, { method, headers, agent }, (answer) => {
      if (fault === 'lose answer') return void incoming.socket.resetAndDestroy();
      response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      relay(
        delayed(answer, () => due(request)),
        response,
        fault,
      ).catch(fail);
    });
    if (fault === 'stall in body' || fault === 'reset in body') silenced = true;
    incoming.pipe(outgoing.on('error', fail));
    open.set(response, () => {
      silenced = true;
      outgoing.destroy();
    });
    response.on('close', () => {
      open.delete(response);
      if (!response.writableEnded) outgoing.destroy();
    });
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');

  const proxy: FaultProxy = {
    server: `http://127.0.0.1:${(listener.address() as AddressInfo).port}`,
    requests: [],
    intercept: () => undefined,
    delay: () => 0,
    hold(picks) {
      let release: () => void;
      holds.set(picks, new Promise((resolve) => (release = resolve)));
      return () => {
        holds.delete(picks);
        release();
      };
    },
    resetOpen: () => open.forEach((_, response) => response.socket?.resetAndDestroy()),
    stallOpen: () => open.forEach((silence) => silence()),
    async close() {
      agent.destroy();
      listener.close().closeAllConnections();
      await once(listener, 'close');
    },
  };
  return proxy;
}
