import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { connect as dial } from 'node:net';
import { PassThrough, Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { AuthenticationV1Api, Log } from '@kubernetes/client-node';
import { ClientClosedError } from 'kube-apply';
import { attach, exec, kubeConfigOf, portForward } from 'kube-apply/client-node';
import { fakeCluster } from 'kube-apply/testing';
import { Pod } from 'kube-apply/v1.34/core/v1';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { type WebSocket, WebSocketServer } from 'ws';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { certificate, connected, listen, mockServer, tempFiles } from '../support/mock-server.js';
import { startProxy } from './proxies.js';

const identity = certificate('server');
const pod = { name: 'db-0' };
const frame = (channel: number, data: string | Buffer) =>
  Buffer.concat([Buffer.from([channel]), Buffer.from(data)]);
const success = frame(3, '{"status":"Success"}');

/** Speaks the channel protocol, as an API server with a kubelet behind it does. */
async function podServer(
  talk: (socket: WebSocket, request: IncomingMessage) => void,
  options = {},
) {
  const server = createServer(identity, (_, response) =>
    response.writeHead(400).end('Upgrade request required'),
  );
  new WebSocketServer({ server }).on('connection', talk);
  const { port } = await listen(server);
  const proxy = await startProxy('socks5', port);
  const access = {
    server: `https://127.0.0.1:${port}/prefix`,
    ca: identity.cert,
    proxyUrl: proxy.url,
  };
  return {
    proxy,
    client: await connected({ ...access, token: 'hush', namespace: 'prod', ...options }),
  };
}

function echo(socket: WebSocket) {
  socket.on('message', (data: Buffer) =>
    socket.send(data[0] === 255 ? success : frame(1, data.subarray(1))),
  );
}

afterEach(() => vi.useRealTimers());

describe('exec', () => {
  it("runs a command by the client's route and identity, and gives its output and exit code", async () => {
    let request!: IncomingMessage;
    const { client, proxy } = await podServer(
      (socket, incoming) => {
        request = incoming;
        const details = { causes: [{ reason: 'ExitCode', message: '3' }] };
        const failure = JSON.stringify({ status: 'Failure', reason: 'NonZeroExitCode', details });
        for (const message of [frame(1, 'out'), frame(2, 'err'), frame(3, failure)])
          socket.send(message);
      },
      { impersonate: { user: 'jane', groups: ['a', 'b'] } },
    );
    const result = await exec(client, { name: 'a?b' }, ['sh', '-c', 'x&y'], { container: 'db' });
    expect(result).toEqual({ exitCode: 3, stdout: 'out', stderr: 'err' });
    const { pathname, searchParams } = new URL(request.url!, 'https://server');
    expect(pathname).toBe('/prefix/api/v1/namespaces/prod/pods/a%3Fb/exec');
    expect(searchParams.getAll('command')).toEqual(['sh', '-c', 'x&y']);
    expect(request.headersDistinct).toMatchObject({
      authorization: ['Bearer hush'],
      'impersonate-group': ['a', 'b'],
    });
    expect(proxy.asked).toHaveLength(1);
  });

  it('carries a large input to a slow reader whole, and leaves that open', async () => {
    const { client } = await podServer(echo);
    const pieces = Array.from({ length: 40 }, () => randomBytes(100_000));
    const received: Buffer[] = [];
    const stdout = new Writable({
      write: (chunk, _, done) => void setTimeout(done, received.push(chunk) % 2),
    });
    await exec(client, pod, ['cat'], { stdin: Readable.from(pieces), stdout });
    expect(stdout.writableEnded).toBe(false);
    await once(stdout.end(), 'finish');
    expect(Buffer.concat(received).equals(Buffer.concat(pieces))).toBe(true);
    expect((await exec(client, pod, ['cat'], { stdin: 'größe' })).stdout).toBe('größe');
  });

  it.each<[string, (socket: WebSocket) => void]>([
    [
      'no such file',
      (socket) => socket.send(frame(3, '{"status":"Failure","message":"no such file"}')),
    ],
    ['before its process ended', (socket) => socket.close()],
  ])('rejects with "%s"', async (message, talk) => {
    await expect(exec((await podServer(talk)).client, pod, ['x'])).rejects.toThrow(message);
  });

  it('ends with its signal, or with the client', async () => {
    const sockets: WebSocket[] = [];
    const { client } = await podServer((socket) => sockets.push(socket));
    const controller = new AbortController();
    const calls = [controller.signal, undefined].map((signal) =>
      exec(client, pod, ['x'], { signal }).catch((error) => error),
    );
    await vi.waitUntil(() => sockets.length === 2, 60_000);
    controller.abort('enough');
    await client.close();
    expect(await Promise.all(calls)).toEqual(['enough', expect.any(ClientClosedError)]);
    await vi.waitUntil(
      () => sockets.every((socket) => socket.readyState === socket.CLOSED),
      60_000,
    );
  });

  it('refuses a command line, a name that addresses something else, and a fake', async () => {
    const { client } = await podServer(echo);
    await expect(exec(client, pod, 'ls -l' as never)).rejects.toThrow(
      'a program and its arguments',
    );
    await expect(exec(client, { name: '..' }, ['ls'])).rejects.toThrow('metadata.name');
    expect(() => kubeConfigOf(fakeCluster([]).client({ fieldManager: 'test' }))).toThrow(
      'fake cluster',
    );
  });
});

it('attaches to a running process', async () => {
  const { client } = await podServer(
    (socket, { url }) => url!.includes('/attach?') && echo(socket),
  );
  const stdout = new PassThrough();
  await attach(client, pod, { stdin: 'hello', stdout });
  expect(await text(stdout.end())).toBe('hello');
});

describe('portForward', () => {
  const greet = (socket: WebSocket) =>
    [0, 1].forEach((channel) => socket.send(frame(channel, 'pp')));

  it('carries each connection, and ends them on close', async () => {
    const { client } = await podServer((socket, { url }) => {
      greet(socket);
      socket.on('message', (data: Buffer) =>
        socket.send(frame(0, `${data.subarray(1)} ${url!.split('?')[1]}`)),
      );
    });
    const { host, port, close } = await portForward(client, pod, 5432);
    const locals = ['a', 'b'].map((word) => {
      const local = dial(port, host);
      local.write(word);
      return local;
    });
    const answers = await Promise.all(
      locals.map(async (local) => String(await once(local, 'data'))),
    );
    expect([host, ...answers]).toEqual(['127.0.0.1', 'a ports=5432', 'b ports=5432']);
    await Promise.all([close(), ...locals.map((local) => once(local, 'close'))]);
  });

  it("logs the kubelet's error, and ends that connection", async () => {
    const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const { client } = await podServer(
      (socket) => (greet(socket), socket.send(frame(1, 'nothing listens'))),
      { logger },
    );
    const { host, port } = await portForward(client, pod, 80);
    await once(dial(port, host).resume(), 'close');
    expect(logger.error.mock.calls[0]![0].err.message).toBe('nothing listens');
  });
});

it('gives client-node a rotated token, and keeps credentials out of the object', async () => {
  const { access, seen } = await mockServer((response) => response.end('line'));
  const { write } = tempFiles();
  const kubeConfig = kubeConfigOf(
    await connected({ ...access, tokenFile: write('token', 'hush-1') }),
  );
  const readLog = async () => {
    const output = new PassThrough();
    await new Log(kubeConfig).log('prod', 'db-0', 'db', output);
    return text(output);
  };
  expect(await readLog()).toBe('line');
  write('token', 'hush-2');
  vi.setSystemTime(Date.now() + 120_000);
  await readLog();
  expect(seen.map(({ request }) => request.headers.authorization)).toEqual([
    'Bearer hush-1',
    'Bearer hush-2',
  ]);
  expect(inspect(kubeConfig, { depth: null })).not.toContain('hush');
});

describeCluster('against a real server', () => {
  it("has the client's identity in a client-node call", async () => {
    const impersonate = { user: 'jane', groups: ['a', 'b'] };
    const client = await connected({ ...sharedServer().access, impersonate });
    const api = kubeConfigOf(client).makeApiClient(AuthenticationV1Api);
    const { status } = await api.createSelfSubjectReview({ body: {} });
    expect(status?.userInfo).toMatchObject({
      username: 'jane',
      groups: ['a', 'b', 'system:authenticated'],
    });
  });

  it("rejects with the server's reason", async () => {
    const { access } = sharedServer();
    const client = await connected({ ...access, namespace: await createNamespace() });
    await expect(portForward(client, pod, 80)).rejects.toMatchObject({ reason: 'NotFound' });
    await client.create(Pod, {
      metadata: pod,
      spec: { containers: [{ name: 'db', image: 'db' }] },
    });
    const error = await exec(client, pod, ['ls'], { container: 'other' }).catch((thrown) => thrown);
    expect(error.message).toContain('container other is not valid');
    expect(inspect(error, { depth: null })).not.toContain(access.token);
  });
});
