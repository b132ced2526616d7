import { getMaxListeners } from 'node:events';
import { Writable } from 'node:stream';
import * as library from 'kube-apply';
import { ApplyConfigMap, ApplySecret, ConfigMap } from 'kube-apply/v1.34/core/v1';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connected, mockServer } from '../support/mock-server.js';

const ref = { name: 'a' };

test('middleware runs around each attempt, adds headers, and sees no credential or body', async () => {
  const server = await mockServer((response, _, index) =>
    response
      .writeHead(index === 0 ? 429 : 200, { 'set-cookie': 'session=s3cret' })
      .end('{"metadata":{}}'),
  );
  const seen: unknown[] = [];
  const named =
    (name: string): library.Middleware =>
    async (request, next) => {
      expect(JSON.stringify(request)).not.toMatch(/s3cret|czNjcmV0/);
      seen.push(`${name} ${request.attempt} ${request.method} ${request.target?.resource.kind}`);
      const response = await next({
        ...request,
        headers: { ...request.headers, [`X-${name}`]: 'yes' },
      });
      seen.push(`${name} ${response.status}${response.header('set-cookie').join()}`);
      return response;
    };
  const middleware = [named('outer'), named('inner')];
  const client = await connected({
    ...server.access,
    token: 's3cret',
    userAgent: 'shop/1.2',
    middleware,
  });
  await client.apply(ApplySecret('a').withStringData({ key: 's3cret' }));
  expect(seen).toEqual([
    ...['outer 1 PATCH Secret', 'inner 1 PATCH Secret', 'inner 429', 'outer 429'],
    ...['outer 2 PATCH Secret', 'inner 2 PATCH Secret', 'inner 200', 'outer 200'],
  ]);
  expect(server.seen[1]!.request.headers).toMatchObject({
    authorization: 'Bearer s3cret',
    'user-agent': 'shop/1.2',
    'x-outer': 'yes',
    'x-inner': 'yes',
  });
});

test.each<[string, library.Middleware]>([
  ['only the headers', (request, next) => next({ ...request, path: '/other' })],
  ['only once', (request, next) => next(request).then(() => next(request))],
  ['the response from next', async () => ({ status: 200, header: () => [] })],
  ['the response from next', (() => undefined) as never],
  ['my own failure', () => Promise.reject(new Error('my own failure'))],
])('middleware that would mislead fails the call: %s', async (message, middleware) => {
  const client = await connected({ ...(await mockServer()).access, middleware: [middleware] });
  await expect(client.get(ConfigMap, ref)).rejects.toThrow(message);
});

test('a retry after middleware has failed closes the response that it left unread', async () => {
  let isClosed = false;
  const server = await mockServer((response, _, index) => {
    if (index > 0) response.end('{"metadata":{}}');
    else response.on('close', () => (isClosed = true)).write('{');
  });
  const failOnce: library.Middleware = async (request, next) => {
    const response = await next(request);
    if (request.attempt > 1) return response;
    throw new library.ConnectionError('lost', 'ECONNRESET', true);
  };
  await (await connected({ ...server.access, middleware: [failOnce] })).get(ConfigMap, ref);
  await vi.waitFor(() => expect(isClosed).toBe(true));
});

test('middleware that never goes on is ended by the timeout, as unsent', async () => {
  const middleware = [() => new Promise<never>(() => {})];
  const client = await connected({ ...(await mockServer()).access, middleware, timeoutMs: 20 });
  await expect(client.get(ConfigMap, ref)).rejects.toMatchObject({
    name: 'TimeoutError',
    sent: false,
  });
});

test('warnings go once to the logger, which may be pino or console', async () => {
  const server = await mockServer((response) =>
    response.writeHead(200, { warning: '299 - "old"' }).end('{}'),
  );
  const lines: object[] = [];
  const stream = new Writable({ write: (line, _, done) => (lines.push(JSON.parse(line)), done()) });
  const client = await connected({ ...server.access, logger: pino(stream) });
  await client.get(ConfigMap, ref);
  await client.get(ConfigMap, ref);
  client.logger.error({ err: new Error('boom') }, 'failed');
  expect(lines).toMatchObject([
    { level: 40, msg: 'old' },
    { level: 50, msg: 'failed', err: { stack: expect.stringContaining('middleware.test') } },
  ]);

  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  await (await connected({ ...server.access, logger: console })).get(ConfigMap, ref);
  expect(warn.mock.calls).toEqual([[{}, 'old']]);
});

test('options of the wrong type are refused, and a signal is left as it was', async () => {
  const server = await mockServer((response) => response.end('{"metadata":{}}'));
  const client = await connected(server.access);
  for (const options of [{ force: 'false' }, { dryRun: 'false' }, { dryRun: 0 }, { signal: {} }]) {
    const issues = [{ path: Object.keys(options)[0] }];
    await expect(client.apply(ApplyConfigMap('a'), options as never)).rejects.toMatchObject({
      issues,
    });
    await expect(client.delete(ConfigMap, ref, options as never)).rejects.toMatchObject({ issues });
  }
  await expect(client.list(ConfigMap, { allNamespaces: 'false' as never })).rejects.toThrow(
    'true or false',
  );
  await expect(connected({ ...server.access, userAgent: 'a\nb' })).rejects.toThrow('userAgent');
  await expect(connected({ ...server.access, logger: {} as never })).rejects.toThrow('logger');
  expect(server.seen).toEqual([]);

  const { signal } = new AbortController();
  const limit = getMaxListeners(signal);
  await Promise.all(Array.from({ length: 20 }, () => client.get(ConfigMap, ref, { signal })));
  expect(getMaxListeners(signal)).toBe(limit);
});

test('every error class shares the base class', () => {
  const classes = Object.entries(library).filter(([name]) => /^[A-Z]\w+Error$/.test(name));
  const strays = classes.filter(
    ([, value]) =>
      value !== library.KubeApplyError &&
      !((value as typeof Error).prototype instanceof library.KubeApplyError),
  );
  expect([classes.length > 8, strays]).toEqual([true, []]);
});
