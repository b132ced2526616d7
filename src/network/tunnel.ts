import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { isIPv4, isIPv6, type Socket } from 'node:net';
import { type Address, joinHostPort, userInfoHeader, userInfoOf } from './address.js';
import { http } from './node-http.js';

function refusal(message: string, code = 'ERR_PROXY_REFUSED'): Error {
  return Object.assign(new Error(message), { code });
}

async function httpConnect(socket: Socket, proxy: URL, { host, port }: Address): Promise<void> {
  const path = joinHostPort(host, port);
  const request = http.request({
    createConnection: () => socket,
    method: 'CONNECT',
    path,
    headers: {
      host: path,
      connection: 'keep-alive',
      ...userInfoHeader('proxy-authorization', proxy),
    },
  });
  const [{ statusCode = 0 }] = (await once(request.end(), 'connect')) as [IncomingMessage];
  if (statusCode === 200) return;
  const message = `it answered CONNECT with ${statusCode} ${http.STATUS_CODES[statusCode] ?? ''}`;
  // With these, the proxy reports that it could not reach the server, which may pass.
  throw refusal(message.trim(), [502, 503, 504].includes(statusCode) ? 'ECONNREFUSED' : undefined);
}

function readBytes(socket: Socket, count: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const closed = (): void => reject(refusal('it closed the connection', 'ECONNRESET'));
    const read = (): void => {
      const bytes = socket.read(count) as Buffer | null;
      if (bytes?.length !== count) return;
      socket.off('readable', read).off('close', closed);
      resolve(bytes);
    };
    socket.on('readable', read).on('close', closed);
    read();
  });
}

function withLength(text: string): number[] {
  const bytes = Buffer.from(text);
  if (bytes.length > 255) throw refusal('SOCKS5 takes names and passwords of at most 255 bytes');
  return [bytes.length, ...bytes];
}

/** As for kubectl, it is always the proxy that resolves a name. */
function socksAddress(host: string): number[] {
  if (isIPv4(host)) return [1, ...host.split('.').map(Number)];
  if (!isIPv6(host)) return [3, ...withLength(host)];
  // A URL has already rewritten the address as hexadecimal groups.
  const [head = [], tail = []] = host.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return [4, ...Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex')];
}

/** The replies of RFC 1928, with Node's code for the same failure without a proxy. */
const socksFailures: Readonly<Record<number, readonly [string, string?]>> = {
  1: ['general failure', 'ECONNREFUSED'],
  2: ['not allowed by its rules'],
  3: ['network unreachable', 'ENETUNREACH'],
  4: ['host unreachable', 'EHOSTUNREACH'],
  5: ['connection refused', 'ECONNREFUSED'],
  6: ['TTL expired', 'ETIMEDOUT'],
};

async function socksConnect(socket: Socket, proxy: URL, { host, port }: Address): Promise<void> {
  const ask = (bytes: number[], count: number): Promise<Buffer> => {
    socket.write(Buffer.from(bytes));
    return readBytes(socket, count);
  };
  const [noLogin, passwordLogin] = [0, 2];
  const userInfo = userInfoOf(proxy);
  const methods = userInfo ? [noLogin, passwordLogin] : [noLogin];
  const [version, method] = await ask([5, methods.length, ...methods], 2);
  if (version !== 5) throw refusal('it does not speak SOCKS5');
  if (method === passwordLogin && userInfo) {
    const [, status] = await ask([1, ...userInfo.flatMap(withLength)], 2);
    if (status !== 0) throw refusal('it refused the user name and password');
  } else if (method !== noLogin) throw refusal('it requires a login');

  const request = [5, 1, 0, ...socksAddress(host), port >> 8, port & 255];
  const [, reply = 0, , addressType] = await ask(request, 4);
  if (reply !== 0) {
    const [reason, code] = socksFailures[reply] ?? [`code ${reply}`];
    throw refusal(`it answered "${reason}"`, code);
  }
  // The reply ends with the proxy's own address and port.
  const length =
    addressType === 3 ? (await readBytes(socket, 1)).readUInt8() : addressType === 4 ? 16 : 4;
  await readBytes(socket, length + 2);
}

/** Has a proxy carry a connection on to a server. */
export function openTunnel(socket: Socket, proxy: URL, server: Address): Promise<void> {
  return (proxy.protocol.startsWith('http') ? httpConnect : socksConnect)(socket, proxy, server);
}
