import { once } from 'node:events';
import { mkdir, mkdtemp, rm, truncate, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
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
