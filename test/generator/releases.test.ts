import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { generate } from '../../generator/index.js';
import { Releases } from '../../scripts/releases.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { projectRoot } from '../support/emitted.js';
import { readTree, scratchFolder, writeFiles } from './sources/support.js';

const kind = { group: 'apps', version: 'v1', kind: 'Thing' };
const document = JSON.stringify({
  swagger: '2.0',
  paths: {
    '/apis/apps/v1/things/{name}': {
      get: { 'x-kubernetes-action': 'get', 'x-kubernetes-group-version-kind': kind },
    },
  },
  definitions: {
    'io.k8s.api.apps.v1.Thing': {
      type: 'object',
      properties: { mode: { type: 'string', enum: ['a'] } },
      'x-kubernetes-group-version-kind': [kind],
    },
  },
});
const sha256 = createHash('sha256').update(document).digest('hex');

function repository() {
  const folder = scratchFolder({ 'releases.json': {}, 'documents/v1.99.json': document });
  const [root, recordFile, documents] = ['generated', 'releases.json', 'documents'].map((name) =>
    join(folder, name),
  ) as [string, string, string];
  const lines: string[] = [];
  const releases = (options = {}) =>
    new Releases({
      root,
      recordFile,
      documents,
      check: false,
      log: (line) => lines.push(line),
      ...options,
    });
  const recorded = () => JSON.parse(readFileSync(recordFile, 'utf8'));
  return { root, documents, file: join(documents, 'v1.99.json'), releases, recorded, lines };
}

test('a version is added from a file, whose origin is recorded and never its path', async () => {
  const { root, file, releases, recorded } = repository();
  await releases().fromDocument('1.99', file);
  expect(readTree(root)['v1.99/apps/v1.ts']).toContain('ApplyThing');
  expect(recorded()).toEqual({ '1.99': { source: 'v1.99.json', sha256 } });
  await releases().fromDocument('1.99', file, 'https://example.com/swagger.json');
  await releases().all();
  expect(recorded()).toEqual({ '1.99': { source: 'https://example.com/swagger.json', sha256 } });
});

test('a version is added from a URL, which is recorded without its query', async () => {
  const server = createServer((_, response) => response.end(document)).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const source = `http://127.0.0.1:${(server.address() as AddressInfo).port}/swagger.json`;
  const { releases, recorded } = repository();
  await releases().fromDocument('1.99', `${source}?token=secret`);
  expect(recorded()).toEqual({ '1.99': { source, sha256 } });
});

test('the drift check fails on an edit, another document or a stray folder, and says what it skips', async () => {
  const { root, documents, file, releases, lines } = repository();
  await releases().fromDocument('1.99', file);
  const before = readTree(root);
  const check = (options = {}) => releases({ check: true, ...options }).all();
  expect(await check()).toBe(true);

  writeFiles(root, { 'v1.99/apps/v1.ts': `${before['v1.99/apps/v1.ts']}// edited` });
  expect(await check()).toBe(false);
  expect(await check({ documents: undefined })).toBe(true);
  expect(lines.at(-1)).toMatch(/^SKIPPED: Kubernetes 1.99/);

  writeFiles(root, before);
  writeFiles(documents, { 'v1.99.json': `${document} ` });
  expect(await check()).toBe(false);
  expect(lines.at(-1)).toContain('is not the recorded document');

  writeFiles(root, { 'v1.98/apps/v1.ts': '' });
  expect(await check({ documents: undefined })).toBe(false);
});

describeCorpus('the published OpenAPI of Kubernetes 1.34', () => {
  // The drift check holds generated/v1.34 to what a real server gives.
  test('generates the very bytes that a real server does', async () => {
    const out = scratchFolder({
      '.prettierrc': readFileSync(join(projectRoot, '.prettierrc.json'), 'utf8'),
    });
    await generate({ sources: [corpusPath('releases', 'v1.34.json')], out: join(out, 'v1.34') });
    const modulesIn = (folder: string) => ({
      ...readTree(join(folder, 'v1.34')),
      'kube-apply.sum': '',
    });
    expect(modulesIn(out)).toEqual(modulesIn(join(projectRoot, 'generated')));
  });
});
