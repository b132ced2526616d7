// The fixture's `generated` folder was written by kube-apply 0.1.0. Never regenerate it.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generate } from '../../generator/index.js';
import { fakeCluster } from '../../src/testing/index.js';
import { typeErrors, writeModules } from '../support/emitted.js';
import { readTree, scratchFolder } from './sources/support.js';

const fixture = join(import.meta.dirname, 'fixtures/release-0.1.0');
const old = readTree(join(fixture, 'generated'));
const modulesOf = (tree: Record<string, string>) =>
  Object.entries(tree).filter(([path]) => path.endsWith('.ts'));

const program = `
  import type { Client } from 'kube-apply';
  import { ApplyInbound, ApplyRelay, ApplyRoute, Relay } from './example.com/v1.js';
  declare const client: Client;
  const config = ApplyRelay('a').withSpec((spec) =>
    spec.withMaxAge2(5).withOutbound(ApplyInbound().withPort(1)).withRoutes(ApplyRoute('r')),
  );
  const applied: Relay = await client.apply(config);
  const host: string | undefined = (await client.get(Relay, { name: 'a' })).spec?.host;
  await client.create(Relay, { metadata: { name: 'b' }, spec: { host: 'a', routes: [{ name: 'r' }] } });
  await client.patch(Relay, { name: 'a' }, { merge: { spec: { maxAge: null } } });
`;

test('a folder of 0.1.0 compiles', () => {
  expect(typeErrors([...modulesOf(old), ['main.ts', program]])).toEqual([]);
});

test('a folder of 0.1.0 builds, validates and applies', async () => {
  const { ApplyRelay, Relay } = await import(
    join(writeModules(modulesOf(old)), 'example.com/v1.ts')
  );
  const client = await fakeCluster([Relay]).client({ fieldManager: 'test' });
  const config = ApplyRelay('a', 'default').withSpec({ host: 'a', routes: [{ name: 'r' }] });
  expect(await client.apply(config)).toMatchObject({
    spec: { host: 'a', max_age: 60, routes: [{ name: 'r', weight: 1 }] },
  });
  await expect(client.apply(config.withSpec({ host: 'A' }))).rejects.toThrow('spec.host');
});

test('a folder of 0.1.0 regenerates with the same names', async () => {
  const out = scratchFolder(old);
  const { changes } = await generate({ sources: [join(fixture, 'crd.yaml')], out });
  expect(changes.map(({ path }) => path)).not.toContain('kube-apply.names.json');
  const current = readTree(out);
  const declared = (text: string) => text.match(/^export \w+ (?!Stored)\w+|^ {2}with\w+/gm);
  for (const [path, text] of modulesOf(old))
    expect(declared(current[path]!)).toEqual(declared(text));
  expect(current['example.com/v1.ts']).toContain('self > 1023');
  expect(typeErrors([...modulesOf(current), ['main.ts', program]])).toEqual([]);
});
