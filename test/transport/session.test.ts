import { execFile } from 'node:child_process';
import { getEventListeners, once } from 'node:events';
import { inspect, promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { ClientClosedError, connect, TimeoutError } from 'kube-apply';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { describe, expect, it, vi } from 'vitest';
import { openSession } from '../../src/client/open-session.js';
import { freePort } from '../support/api-server.js';
import { type Answer, connected, mockServer } from '../support/mock-server.js';

const ref = { name: 'a' };
const object = { metadata: ref };

async function clientOf(answer?: Answer, options = {}) {
  const mock = await mockServer(answer);
  return { ...mock, client: await connected({ ...mock.access, token: 'hush-token', ...options }) };
}

describe('retries', () => {
  const now = { 'retry-after': '0' };
  const faults: Record<string, Answer> = {
    '429': (response) => response.writeHead(429).end('Too many requests'),
    '500': (response) => response.writeHead(500).end(),
    '503': (response) => response.writeHead(503).end(),
    '503 with Retry-After': (response) => response.writeHead(503, now).end(),
    '504 with Retry-After': (response) => response.writeHead(504, now).end(),
    reset: (response) => response.destroy(),
    'half a body': (response) => response.write('{"a', () => response.destroy()),
  };

  it.each([
    ['429', 2, 2],
    ['500', 1, 1],
    ['503', 2, 1],
    ['503 with Retry-After', 2, 2],
    ['504 with Retry-After', 2, 1],
    ['reset', 2, 1],
    ['half a body', 2, 1],
  ])('after %s, sends a read %i times and a create %i', async (fault, reads, creates) => {
    const { client, seen } = await clientOf(faults[fault], { maxRetries: 1 });
    await expect(client.get(ConfigMap, ref)).rejects.toThrow();
    await expect(client.create(ConfigMap, object)).rejects.toThrow();
    const count = (method: string) =>
      seen.filter(({ request }) => request.method === method).length;
    expect([count('GET'), count('POST')]).toEqual([reads, creates]);
  });

  it('gives the answer of the attempt that works', async () => {
    const { client } = await clientOf((response, _, index) =>
      response.writeHead(index < 2 ? 429 : 200).end('{"kind":"ConfigMap"}'),
    );
    expect(await client.get(ConfigMap, ref)).toEqual({ kind: 'ConfigMap' });
  });

  it('reports a Retry-After that lies beyond the timeout, without waiting', async () => {
    const { client, seen } = await clientOf((response) =>
      response.writeHead(429, { 'retry-after': '3600' }).end('slow down'),
    );
    await expect(client.get(ConfigMap, ref)).rejects.toMatchObject({
      reason: 'TooManyRequests',
      status: { message: 'slow down', details: { retryAfterSeconds: 3600 } },
    });
    expect(seen).toHaveLength(1);
  });

  it('knows that a refused connection sent nothing', async () => {
    const client = await connected({
      server: `https://127.0.0.1:${await freePort()}`,
      maxRetries: 0,
    });
    await expect(client.create(ConfigMap, object)).rejects.toMatchObject({
      code: 'ECONNREFUSED',
      sent: false,
    });
  });

  it('does not resend after a 401 when the credentials are the same', async () => {
    const { client, seen } = await clientOf((response) => response.writeHead(401).end());
    await expect(client.get(ConfigMap, ref)).rejects.toMatchObject({ code: 401 });
    expect(seen).toHaveLength(1);
  });
});

describe('ending a call', () => {
  it.each<Answer>([() => {}, (response) => response.write('{')])(
    'times out (%#)',
    async (stall) => {
      const { client } = await clientOf(stall, { timeoutMs: 300 });
      await expect(client.get(ConfigMap, ref)).rejects.toBeInstanceOf(TimeoutError);
    },
  );

  it("rejects with the signal's reason, and shares one listener", async () => {
    const { client, seen } = await clientOf(() => {});
    const controller = new AbortController();
    const { signal } = controller;
    const calls = Array.from({ length: 12 }, () =>
      client.get(ConfigMap, ref, { signal }).catch((e) => e),
    );
    await vi.waitUntil(() => seen.length === 12, 20_000);
    expect(getEventListeners(signal, 'abort')).toHaveLength(1);
    controller.abort('enough');
    expect(new Set(await Promise.all(calls))).toEqual(new Set(['enough']));
    expect(getEventListeners(signal, 'abort')).toHaveLength(0);
    await expect(client.get(ConfigMap, ref, { signal })).rejects.toBe('enough');
  });

  it('rejects calls in flight and later ones on close', async () => {
    const { client } = await clientOf(() => {});
    const call = client.get(ConfigMap, ref).catch((error) => error);
    await client.close();
    expect(await call).toBeInstanceOf(ClientClosedError);
    await expect(client.get(ConfigMap, ref)).rejects.toBeInstanceOf(ClientClosedError);
  });

  it('frees the connection of a stream whose reader leaves', async () => {
    const { access, sockets } = await mockServer((response) => response.write('one'));
    const session = await openSession({ ...access, fieldManager: 'test' });
    for await (const piece of await session.stream({ method: 'GET', target: '/x?watch=1' })) {
      expect(piece).toBe('one');
      break;
    }
    await once(sockets[0]!, 'close');
  });

  it('lets the process exit while idle', async () => {
    const { access, seen } = await mockServer();
    const script = `import { openSession } from './src/client/open-session.ts';
      const session = await openSession({ ...${JSON.stringify(access)}, fieldManager: 'test' });
      await session.request({ method: 'GET', target: '/version' });
      console.log(process.getActiveResourcesInfo().join());`;
    const args = ['--import', 'tsx', '--input-type=module', '-e', script];
    const { stdout } = await promisify(execFile)(process.execPath, args);
    expect(seen).toHaveLength(1);
    expect(stdout).not.toMatch(/TCP|Timeout/);
  });
});

describe('the connection', () => {
  it('is reused, after a refusal too', async () => {
    const { client, sockets } = await clientOf((response, _, index) =>
      response.writeHead(index % 2 ? 409 : 201).end('{}'),
    );
    for (let count = 0; count < 5; count++) await client.create(ConfigMap, object).catch(() => {});
    expect(sockets).toHaveLength(1);
  });

  it('is replaced, even for a create, when the server has just closed it', async () => {
    const { client, sockets, seen } = await clientOf(undefined, { maxRetries: 0 });
    for (let count = 0; count < 5; count++) {
      await client.create(ConfigMap, object);
      sockets.at(-1)!.destroy();
    }
    expect(seen).toHaveLength(5);
  });

  it('verifies the server unless told not to', async () => {
    const { access, seen } = await mockServer();
    const client = await connected({ server: access.server, token: 'hush-token' });
    const error = await client.get(ConfigMap, ref).catch((error) => error);
    expect(error).toMatchObject({ code: 'DEPTH_ZERO_SELF_SIGNED_CERT', sent: false });
    expect(inspect([error, client], { depth: null, showHidden: true })).not.toContain('hush');
    expect(seen).toHaveLength(0);
    const trusting = await connected({ server: access.server, insecureSkipTlsVerify: true });
    expect(await trusting.get(ConfigMap, ref)).toEqual({});
  });

  it('unpacks gzip, but does not ask for it on loopback', async () => {
    const { client, seen } = await clientOf((response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('{"kind":"é"}')),
    );
    expect(await client.get(ConfigMap, ref)).toEqual({ kind: 'é' });
    expect(seen[0]!.request.headers['accept-encoding']).toBeUndefined();
  });

  it('passes on each warning whole', async () => {
    const onWarning = vi.fn();
    const warning = ['299 - "a, \\"b\\""', '299 - "c"'];
    const { client } = await clientOf(
      (response) => response.setHeader('warning', warning).end('{}'),
      { onWarning },
    );
    await client.get(ConfigMap, ref);
    expect(onWarning.mock.calls).toEqual([['a, "b"'], ['c']]);
  });

  it('hides the values of a Secret that a webhook echoes, or a broken answer holds', async () => {
    const onWarning = vi.fn();
    const message = `denied: hunter22 (${btoa('hunter22')})`;
    const status = { kind: 'Status', message, details: { causes: [{ message }] } };
    const { client } = await clientOf(
      (response, { body }) =>
        body
          ? response.writeHead(400, { warning: `299 - "${message}"` }).end(JSON.stringify(status))
          : response.end('hunter22'),
      { onWarning },
    );
    const errors = await Promise.all([
      client.create(Secret, { ...object, data: { password: btoa('hunter22') } }).catch((e) => e),
      client.get(Secret, ref).catch((e) => e),
    ]);
    expect(errors).toMatchObject([
      { status: { message: 'denied: [redacted] ([redacted])' } },
      { code: 'ERR_NOT_JSON' },
    ]);
    expect(inspect([errors, onWarning.mock.calls], { depth: null })).not.toMatch(/hunter|aHVudGVy/);
  });
});

it.each([
  [{ fieldManager: undefined }, 'fieldManager: is required'],
  [{ fieldManager: 'é'.repeat(65) }, 'at most 128 bytes'],
  [{ kubeconfig: '/a/file' }, 'kubeconfig: unknown option'],
  [{ kubeConfig: '/a/file' }, 'use kubeconfigPath'],
  [{ token: 't' }, 'token: needs server'],
  [{ server: '' }, 'server: must not be empty'],
  [{ server: 'https://127.0.0.1:1', context: 'x' }, 'cannot be combined'],
  [{ server: 'https://127.0.0.1:1', ca: '/ca.crt' }, 'must be whole PEM'],
  [{ server: 'https://127.0.0.1:1', token: 'a\nb' }, 'no header may hold'],
  [{ server: 'http://127.0.0.1:1', proxyUrl: 'http://127.0.0.1:1', token: 't' }, 'plain HTTP'],
  [{ timeoutMs: 0 }, 'timeoutMs'],
  [{}, 'There is no kubeconfig'],
])('connect refuses %j', async (options, message) => {
  await expect(connect({ fieldManager: 'test', ...options } as never)).rejects.toThrow(message);
});
