import { once } from 'node:events';
import { mkdir, mkdtemp, rm, truncate, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readManifests } from '../../src/manifest/index.js';
import { maxBytes } from '../../src/manifest/limits.js';
import { readDocuments } from '../../src/manifest/read-documents.js';

async function folderOf(files: Record<string, string | Buffer>) {
  const folder = await mkdtemp(join(tmpdir(), 'kube-apply-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  return folder;
}

const read = async (...args: Parameters<typeof readDocuments>) =>
  (await readDocuments(...args)).map(({ value }) => value);

test('a folder gives its manifests in the order of their names', async () => {
  const folder = await folderOf({
    'c.json': '[3]',
    'a.yaml': '1',
    'b/b.yml': '2',
    'README.md': '4',
    '.github/a.yaml': '5',
    'node_modules/a.json': '6',
  });
  expect(await read([folder, join(folder, 'README.md')])).toEqual([1, 2, [3], 4]);
  expect(await read([folder], { recursive: false })).toEqual([1, [3]]);
});

test('what cannot be read is named', async () => {
  const folder = await folderOf({
    'empty/a.md': '',
    latin: Buffer.from('a: é', 'latin1'),
    big: '',
  });
  await truncate(join(folder, 'big'), maxBytes + 1);
  for (const [name, reason] of [
    ['missing', 'cannot be read: no such file or directory'],
    ['empty', 'the folder holds no .yaml, .yml or .json file'],
    ['latin', 'not valid UTF-8; save it as UTF-8 text'],
    ['big', 'larger than the limit of 64 MiB'],
  ] as const) {
    await expect(read([join(folder, name)])).rejects.toThrow(`${join(folder, name)}: ${reason}`);
  }
});

test('a URL is read, and its credentials stay out of messages', async () => {
  const server = createServer((request, response) => {
    response.writeHead(request.url === '/a.yaml?token=hunter2' ? 200 : 404).end('a: 1');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  expect(await readDocuments([`http://${host}/a.yaml?token=hunter2`])).toMatchObject([
    { value: { a: 1 }, source: `http://${host}/a.yaml` },
  ]);
  await expect(read([`http://${host}/b.yaml?token=hunter2`])).rejects.toThrow(
    `http://${host}/b.yaml: cannot be read: the server answered 404`,
  );
  const refusal = await read([`http://me:hunter2@${host}/a.yaml`]).catch(String);
  expect(refusal).toContain(`http://${host}/a.yaml: cannot be read`);
  expect(refusal).not.toContain('hunter2');
});

test('a URL goes through the proxy that the environment names', async () => {
  const tunnels: unknown[] = [];
  const proxy = createServer(({ url }, response) => response.end(`via: ${url}`));
  proxy.on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  onTestFinished(() => void vi.unstubAllEnvs());
  const address = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY']) vi.stubEnv(name, address);
  for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, '');

  const urls = ['http://example.invalid/a.yaml', 'http://example.invalid/b.yaml?c=d,e'];
  expect(await read([urls.join(',')])).toEqual(urls.map((via) => ({ via })));
  await expect(read(['https://example.invalid/a.yaml'])).rejects.toThrow(/proxy.*403/);
  expect(tunnels).toEqual(['example.invalid:443']);
});

test('commas part inputs and globs match, unless a file has that very name', async () => {
  const folder = await folderOf({
    'a.yaml': '1',
    'b.yaml': '2',
    'c,d.yaml': '3',
    '[e].yml': '4',
    'app (1)/f.yaml': '5',
    'app (1)/g/h.json': '6',
  });
  const readIn = (...names: string[]) =>
    read([names.map((name) => join(folder, name)).join(',')], { recursive: false });
  expect(await readIn('b.yaml', 'a.yaml', 'app (1)')).toEqual([2, 1, 5]);
  expect(await readIn('c,d.yaml')).toEqual([3]);
  expect(await readIn('[e].yml')).toEqual([4]);
  expect(await readIn('*.yaml')).toEqual([1, 2, 3]);
  expect(await readIn('{a,b}.yaml', '[^a].y?ml')).toEqual([1, 2, 2]);
  expect(await readIn('app (1)/*')).toEqual([5, 6]);
  expect(await readIn('**/*.json')).toEqual([6]);
  expect(await read([relative('.', join(folder, '?.yaml'))])).toEqual([1, 2]);
  await expect(readIn('*.txt')).rejects.toThrow('*.txt: the pattern matches no file');
  await expect(readIn('a.yaml', 'x.yaml')).rejects.toThrow(
    `${join(folder, 'x.yaml')}: cannot be read`,
  );
  await expect(read([`${join(folder, 'a.yaml')},`])).rejects.toThrow(
    'one of these inputs is empty',
  );
});

describe('readManifests', () => {
  const object = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;
  const names = async (...args: Parameters<typeof readManifests>) =>
    (await readManifests(...args)).map(({ metadata }) => metadata.name);

  test('gives plain objects, from subfolders only if asked', async () => {
    const folder = await folderOf({
      'a.yaml': `${object('a')}---\n${object('b')}`,
      'c/c.yaml': object('c'),
    });
    expect(await names(folder)).toEqual(['a', 'b']);
    expect(await names([pathToFileURL(folder)], { recursive: true })).toEqual(['a', 'b', 'c']);
    await expect(names(folder, { recursive: 'no' } as never)).rejects.toThrow('recursive');
    await expect(names(undefined as never)).rejects.toThrow('expected a path');
    await expect(names(folder, { signal: AbortSignal.abort('stop') })).rejects.toBe('stop');
  });

  test('locates what is no object, and logs a repeated key', async () => {
    const folder = await folderOf({
      bad: `${object('a')}---\nkind: A`,
      twice: `${object('a')}data: {}\ndata: {}`,
    });
    await expect(names(join(folder, 'bad'))).rejects.toMatchObject({
      name: 'ManifestError',
      position: { line: 5, column: 1 },
      reason: 'apiVersion: required field is missing',
    });
    const logger = { ...console, warn: vi.fn() };
    await names(join(folder, 'twice'), { logger });
    expect(logger.warn.mock.calls).toEqual([
      [{}, expect.stringContaining('twice:5:1: this key is repeated')],
    ]);
  });
});
