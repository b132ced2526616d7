import { createServer as createHttpServer, type IncomingMessage, request } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { type Certificate, listen } from '../support/mock-server.js';

export interface ProxyOptions {
  /** The certificate of an `https:` proxy. */
  identity?: Certificate | undefined;
  /** The HTTP status or the SOCKS reply with which to refuse the nth request, if any. */
  refuse?: (index: number) => number | undefined;
}

function join(socket: Duplex, port: number) {
  const server = connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket.on('error', () => server.destroy()).on('close', () => server.destroy());
  socket.pipe(server).pipe(socket);
}

function httpProxy(port: number, asked: string[], { identity, refuse }: ProxyOptions) {
  const record = ({ method, url, headers }: IncomingMessage) => {
    const login = atob(headers['proxy-authorization']?.replace('Basic ', '') ?? '');
    asked.push(`${method} ${url?.split('?')[0]} ${login}`.trim());
    return refuse?.(asked.length - 1);
  };
  return (identity ? createHttpsServer(identity) : createHttpServer())
    .on('connect', (incoming, socket) => {
      const status = record(incoming);
      if (status) return void socket.end(`HTTP/1.1 ${status} Refused\r\n\r\n`);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      join(socket, port);
    })
    .on('request', (incoming, response) => {
      const status = record(incoming);
      if (status) return void response.writeHead(status).end();
      const { method, headers } = incoming;
      const path = incoming.url!.replace(/^http:\/\/[^/]+/, '');
      const onward = request({ host: '127.0.0.1', port, method, path, headers, agent: false });
      incoming.pipe(onward).on('response', (answer) => {
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
      });
    });
}

function socksProxy(port: number, asked: string[], { refuse }: ProxyOptions) {
  return createServer(async (socket: Socket) => {
    const next = () => new Promise<Buffer>((resolve) => socket.once('data', resolve));
    const wantsLogin = (await next()).subarray(2).includes(2);
    socket.write(Buffer.from([5, wantsLogin ? 2 : 0]));
    let login = '';
    if (wantsLogin) {
      const given = await next();
      const end = 2 + given[1]!;
      login = `${given.subarray(2, end)}:${given.subarray(end + 1)}`;
      socket.write(Buffer.from([1, 0]));
    }
    const wish = await next();
    const address = wish.subarray(4, -2);
    const host = { 1: address.join('.'), 3: address.subarray(1), 4: address.toString('hex') }[
      wish[3]!
    ];
    asked.push(`SOCKS ${host}:${wish.readUInt16BE(wish.length - 2)} ${login}`.trim());
    const reply = refuse?.(asked.length - 1) ?? 0;
    socket.write(Buffer.from([5, reply, 0, 1, 0, 0, 0, 0, 0, 0]));
    if (reply) socket.end();
    else join(socket, port);
  });
}

/** A proxy that takes every request to one loopback port, and records what it was asked for. */
export async function startProxy(
  scheme: 'http' | 'https' | 'socks5',
  target: number,
  options: ProxyOptions = {},
) {
  const asked: string[] = [];
  const server =
    scheme === 'socks5'
      ? socksProxy(target, asked, options)
      : httpProxy(
          target,
          asked,
          scheme === 'https' ? options : { ...options, identity: undefined },
        );
  const { port, sockets } = await listen(server);
  return { url: `${scheme}://127.0.0.1:${port}`, asked, sockets };
}
