import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createServer, Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { fetchUrl } from '../../src/network/fetch-url.js';
import { openTransport } from '../../src/transport/cluster.js';
import { RequestQueue } from '../../src/transport/request-queue.js';
import type { TransportRequest } from '../../src/transport/transport.js';
import { warningTexts } from '../../src/transport/warnings.js';
import {
  type Answer,
  certificate,
  connected,
  listen,
  mockServer,
  tempFiles,
} from '../support/mock-server.js';
import { startProxy } from './proxies.js';

const ref = { name: 'a' };
const post = (path: string, more = {}): TransportRequest => ({
  method: 'POST',
  path,
  headers: {},
  body: '{}',
  ...more,
});

async function transportTo(options: object) {
  const { transport } = await openTransport(options);
  onTestFinished(() => transport.close());
  return transport;
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

describe('with every connection busy', () => {
  async function saturated() {
    const held: ServerResponse[] = [];
    const mock = await mockServer((response, { request }) =>
      request.url === '/held' ? held.push(response) : response.end('{}'),
    );
    const transport = await transportTo(mock.access);
    const busy = Array.from({ length: 64 }, () => transport.send(post('/held')));
    const done = Promise.allSettled(busy.map(async ({ response }) => (await response).text()));
    await vi.waitUntil(() => held.length === 64, 60_000);
    const release = () => (held.forEach((response) => response.end()), done);
    const paths = () => mock.seen.slice(64).map(({ request }) => request.url);
    return { transport, busy, release, paths };
  }

  it('sends urgent and long-running requests at once, and knows that the others are unsent', async () => {
    const { transport, busy, release, paths } = await saturated();
    const [waiting, dropped] = [transport.send(post('/waiting')), transport.send(post('/dropped'))];
    await transport.send(post('/urgent', { urgent: true })).response;
    await transport.send(post('/long', { longRunning: true })).response;
    dropped.abort('enough');
    await expect(dropped.response).rejects.toBe('enough');
    expect([busy[0]!.sent, waiting.sent]).toEqual([true, false]);
    await release();
    await waiting.response;
    expect(paths()).toEqual(['/urgent', '/long', '/waiting']);
    expect([waiting.sent, dropped.sent]).toEqual([true, false]);
  });

  it('asks beforeSend after the wait, and gives every turn back', async () => {
    const { transport, release, paths } = await saturated();
    let isLeader = true;
    const beforeSend = () => {
      if (!isLeader) throw new Error('deposed');
    };
    const late = Array.from({ length: 70 }, () => transport.send(post('/late', { beforeSend })));
    const outcomes = Promise.all(late.map(({ response }) => response.catch(String)));
    isLeader = false;
    await release();
    expect(new Set(await outcomes)).toEqual(new Set(['Error: deposed']));
    expect(late.some(({ sent }) => sent)).toBe(false);
    await transport.send(post('/next')).response;
    expect(paths()).toEqual(['/next']);
  });
});

it('has sent nothing during a handshake, and hangs up when aborted there', async () => {
  const silent = await listen(createServer((socket) => socket.resume()));
  const transport = await transportTo({
    server: `https://127.0.0.1:${silent.port}`,
    insecureSkipTlsVerify: true,
  });
  const beforeSend = vi.fn();
  const exchange = transport.send(post('/', { beforeSend }));
  await vi.waitUntil(() => silent.sockets[0]?.bytesRead, 60_000);
  exchange.abort('enough');
  await expect(exchange.response).rejects.toBe('enough');
  await once(silent.sockets[0]!, 'close');
  expect([exchange.sent, beforeSend.mock.calls.length]).toEqual([false, 0]);
});

it('resumes the TLS session on further connections, but never one that failed its checks', async () => {
  const resumed: boolean[] = [];
  const answer: Answer = (response, { request }) => {
    resumed.push((request.socket as TLSSocket).isSessionReused());
    response.setHeader('connection', 'close').end('{}');
  };
  const client = await connected((await mockServer(answer)).access);
  for (let count = 0; count < 3; count++) await client.get(ConfigMap, ref);
  expect(resumed).toEqual([false, true, true]);

  const misnamed = await mockServer(answer, certificate('other', 'DNS:other.test'));
  const refusing = await connected({ ...misnamed.access, maxRetries: 0 });
  for (let count = 0; count < 2; count++) {
    await expect(refusing.get(ConfigMap, ref)).rejects.toMatchObject({
      code: 'ERR_TLS_CERT_ALTNAME_INVALID',
    });
  }
});

describe('the queue', () => {
  async function simulate(
    count: number,
    latencyMs: number,
    isAborted?: (index: number) => boolean,
  ) {
    vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
    const queue = new RequestQueue();
    const order: number[] = [];
    let [inFlight, most] = [0, 0];
    for (let index = 0; index < count; index++) {
      const admit = () => {
        if (isAborted?.(index)) return false;
        order.push(index);
        most = Math.max(most, ++inFlight);
        setTimeout(() => (inFlight--, queue.release()), latencyMs);
        return true;
      };
      queue.add({ admit });
    }
    await vi.runAllTimersAsync();
    const elapsedMs = performance.now();
    vi.useRealTimers();
    return { order, most, elapsedMs };
  }

  it('gets 2,000 calls to a server 1.5 s away through within half the timeout', async () => {
    const { order, most, elapsedMs } = await simulate(2000, 1500);
    expect([order.length, most]).toEqual([2000, 256]);
    expect(elapsedMs).toBeLessThanOrEqual(15_000);
  });

  it('stays at 64 for a near server', async () => {
    expect((await simulate(1000, 20)).most).toBe(64);
  });

  it('starts every call that is not aborted once, in order', async () => {
    const property = fc.asyncProperty(
      fc.nat(400),
      fc.integer({ min: 1, max: 3000 }),
      fc.integer({ min: 1, max: 9 }),
      async (count, latencyMs, every) => {
        const { order } = await simulate(count, latencyMs, (index) => index % every === 0);
        expect(order).toEqual([...Array(count).keys()].filter((index) => index % every !== 0));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 10 });
  });
});

describe('proxies', () => {
  async function through(
    scheme: 'http' | 'socks5',
    answer?: Answer,
    refuse?: (index: number) => number | undefined,
  ) {
    const mock = await mockServer(answer);
    const proxy = await startProxy(scheme, mock.port, refuse && { refuse });
    return { ...mock, proxy, options: { ...mock.access, proxyUrl: proxy.url } };
  }

  it.each([
    ['socks5', 5],
    ['http', 502],
  ] as const)(
    'retries a create when a %s proxy could not reach the server',
    async (scheme, reply) => {
      const { options, proxy, seen } = await through(scheme, undefined, (index) =>
        index === 0 ? reply : undefined,
      );
      await (await connected(options)).create(ConfigMap, { metadata: ref });
      expect([proxy.asked.length, seen.length]).toEqual([2, 1]);
    },
  );

  it.each(['socks5', 'http'] as const)('keeps a quiet watch through a %s proxy', async (scheme) => {
    let watch!: ServerResponse;
    const { options, proxy } = await through(scheme, (response, _, index) =>
      index === 0
        ? response.setHeader('keep-alive', 'timeout=90').end()
        : (watch = response).flushHeaders(),
    );
    const transport = await transportTo(options);
    const spy = vi.spyOn(Socket.prototype, 'setTimeout');
    onTestFinished(() => spy.mockRestore());
    await (await transport.send(post('/')).response).text();
    const response = await transport.send({ method: 'GET', path: '/x?watch=1', headers: {} })
      .response;
    // The reused connection has the pool's idle limit of 30 seconds. Bring that moment forward.
    const socket = spy.mock.contexts[spy.mock.calls.findIndex(([ms]) => ms === 30_000)];
    await once((socket as Socket).setTimeout(1), 'timeout');
    expect(proxy.asked).toHaveLength(1);
    watch.end('event');
    expect(await response.text()).toBe('event');
  });

  it("names a 407 for a plain request as the proxy's", async () => {
    const { options, port } = await through('http', undefined, () => 407);
    const client = await connected({
      server: `http://127.0.0.1:${port}`,
      proxyUrl: options.proxyUrl,
    });
    await expect(client.get(ConfigMap, ref)).rejects.toThrow(
      /through the proxy .* requires a login/,
    );
  });
});

describe('redirects', () => {
  it('follows a 301 for a read', async () => {
    const { access } = await mockServer((response, { request }) =>
      request.url === '/new?hash=1'
        ? response.end('{"kind":"moved"}')
        : response.writeHead(301, { location: '/new?hash=1' }).end('Moved'),
    );
    const client = await connected(access);
    // More of them than there are turns.
    const all = await Promise.all(Array.from({ length: 70 }, () => client.get(ConfigMap, ref)));
    expect(all.at(-1)).toEqual({ kind: 'moved' });
  });

  it('gives up on a loop', async () => {
    const { access, seen } = await mockServer((response) =>
      response.writeHead(307, { location: '/loop' }).end(),
    );
    await expect((await connected(access)).get(ConfigMap, ref)).rejects.toMatchObject({
      code: 'ERR_REDIRECT',
    });
    expect(seen).toHaveLength(11);
  });
});

it.each([
  { message: null, reason: '' },
  { message: { text: 'no' }, details: { causes: {} } },
  { details: { causes: [null] } },
])("reads a gateway's Status with %j as an ApiError", async (parts) => {
  const body = JSON.stringify({ kind: 'Status', ...parts });
  const { access } = await mockServer((response) => response.writeHead(403).end(body));
  await expect((await connected(access)).get(ConfigMap, ref)).rejects.toMatchObject({
    name: 'ApiError',
    code: 403,
    reason: 'Forbidden',
  });
});

describe('warnings', () => {
  it('reads them as UTF-8', async () => {
    const warning = Buffer.from('299 - "größe"').toString('latin1');
    const { access } = await mockServer((response) =>
      response.writeHead(200, { warning }).end(Buffer.from('{}')),
    );
    const onWarning = vi.fn();
    await (await connected({ ...access, onWarning })).get(ConfigMap, ref);
    expect(onWarning.mock.calls).toEqual([['größe']]);
  });

  it.each([
    [
      '299 - "a, b", 299 proxy:80 "c" "Sat, 25 Aug 2012 23:34:45 GMT",299 - "d"',
      ['a, b', 'c', 'd'],
    ],
    ['110 cache "Response is stale", 299 - "kept"', ['kept']],
    ['299 - "a", nonsense', ['a']],
    ['not a warning', []],
  ])('splits %s', (header, texts) => expect(warningTexts([header])).toEqual(texts));
});

describe('fetchUrl', () => {
  it("reads the machine's authorities once, and again when other ones are named", async () => {
    const { access } = await mockServer();
    const { write } = tempFiles();
    const fetched = async () => text((await fetchUrl(access.server)).body);
    vi.stubEnv('SSL_CERT_FILE', write('ca', access.ca));
    await fetched();
    write('ca', '');
    expect(await fetched()).toBe('{}');
    vi.stubEnv('SSL_CERT_FILE', write('other', ''));
    await expect(fetched()).rejects.toThrow('certificate');
  });

  it('goes through HTTPS_PROXY, follows a redirect without the login, and unpacks gzip', async () => {
    const identity = certificate('files', 'DNS:a.test,DNS:b.test');
    const { port, seen } = await mockServer(
      (response, { request }) =>
        request.headers.host === 'a.test'
          ? response.writeHead(302, { location: 'https://b.test/file' }).end()
          : response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('kind: A')),
      identity,
    );
    const proxy = await startProxy('http', port);
    vi.stubEnv('HTTPS_PROXY', proxy.url);
    vi.stubEnv('NO_PROXY', 'other.test');
    vi.stubEnv('SSL_CERT_FILE', tempFiles().write('ca', identity.cert));
    const { status, body } = await fetchUrl('https://me:hush@a.test/start');
    expect([status, await text(body)]).toEqual([200, 'kind: A']);
    expect(proxy.asked).toEqual(['CONNECT a.test:443', 'CONNECT b.test:443']);
    expect(seen.map(({ request }) => request.headers.authorization)).toEqual([
      `Basic ${btoa('me:hush')}`,
      undefined,
    ]);
  });

  it('names the proxy that refuses, without its password', async () => {
    const proxy = await startProxy('http', 0, { refuse: () => 403 });
    vi.stubEnv('HTTPS_PROXY', proxy.url.replace('//', '//me:hush@'));
    vi.stubEnv('NO_PROXY', 'other.test');
    const error = await fetchUrl('https://a.test/').catch((thrown) => thrown);
    expect(error.message).toMatch(/through the proxy .* 403/);
    expect(inspect(error)).not.toContain('hush');
  });

  it('stops reading a body when the signal aborts', async () => {
    const { access } = await mockServer((response) => response.write('part'));
    const controller = new AbortController();
    const { body } = await fetchUrl(access.server, { ca: access.ca, signal: controller.signal });
    const read = text(body);
    controller.abort(new Error('enough'));
    await expect(read).rejects.toThrow('enough');
  });
});
