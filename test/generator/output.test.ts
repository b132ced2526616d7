import * as fs from 'node:fs';
import { join } from 'node:path';
import * as prettier from 'prettier';
import { describe, expect, test, vi } from 'vitest';
import { generate, type GenerateOptions } from '../../generator/index.js';
import { crdOf, readTree, scratchFolder, writeFiles } from './sources/support.js';

vi.mock('node:fs', async (original) => {
  const real = await original<typeof fs>();
  return { ...real, writeFileSync: vi.fn(real.writeFileSync), renameSync: vi.fn(real.renameSync) };
});

const names = 'kube-apply.names.json';
const [a, b] = ['a.example.com/v1.ts', 'b.example.com/v1.ts'];

/** A project with CRDs in the groups a and b, and the first run behind it. */
async function project(files: Record<string, unknown> = {}) {
  const root = scratchFolder({
    'a.json': crdOf('a.example.com', 'Widget'),
    'a2.json': crdOf('a.example.com', 'Widget', { colour: { type: 'string' } }),
    'b.json': crdOf('b.example.com', 'Gadget'),
    'c.json': crdOf('c.example.com', 'Gizmo'),
    ...files,
  });
  const out = join(root, 'src/kinds');
  const run = (sources: string[], options: Partial<GenerateOptions> = {}) =>
    generate({ out, sources: sources.map((name) => join(root, `${name}.json`)), ...options });
  const first = await run(['a', 'b']);
  return { root, out, run, first, before: readTree(out) };
}

describe('regenerating', () => {
  test('gives the same bytes, whatever the order of the sources, and rewrites nothing', async () => {
    const { out, run, first, before } = await project();
    expect(Object.keys(before)).toEqual([...first.files, names].sort());
    expect(first).toMatchObject({ kinds: 2, files: expect.arrayContaining([a, b]) });
    expect((await run(['b', 'a'])).changes).toEqual([]);
    fs.rmSync(out, { recursive: true });
    await run(['b', 'a']);
    expect(readTree(out)).toEqual(before);
  });

  test('check reports each kind of drift and writes nothing', async () => {
    const { root, out, run, before } = await project();
    expect((await run(['a2', 'c'], { check: true })).changes).toEqual([
      { path: a, change: 'update' },
      { path: b, change: 'remove' },
      { path: 'c.example.com/v1.ts', change: 'add' },
      { path: names, change: 'update' },
    ]);
    expect(readTree(out)).toEqual(before);
    await run(['a'], { check: true, out: join(root, 'new') });
    expect(fs.existsSync(join(root, 'new'))).toBe(false);
  });

  test('an edit is drift, and a CRLF checkout is not', async () => {
    const { out, run, before } = await project();
    for (const [path, text] of Object.entries(before)) {
      writeFiles(out, { [path]: text.replaceAll('\n', '\r\n') });
    }
    expect((await run(['a', 'b'], { check: true })).changes).toEqual([]);
    fs.appendFileSync(join(out, a), '// edited');
    expect((await run(['a', 'b'], { check: true })).changes).toEqual([
      { path: a, change: 'update' },
    ]);
    expect((await run(['a'])).changes).toContainEqual({ path: b, change: 'remove' });
  });

  test("removes its stale modules and their folders, but no file of the user's", async () => {
    const { out, run, before } = await project();
    const users = { 'index.ts': 'export {};', 'a.example.com/copy.ts': before[a] };
    writeFiles(out, users);
    const { files } = await run(['c']);
    expect(readTree(out)).toMatchObject(users);
    expect(Object.keys(readTree(out))).toEqual([...files, ...Object.keys(users), names].sort());
    expect(fs.existsSync(join(out, 'b.example.com'))).toBe(false);
  });

  test('a module that the user has replaced is neither overwritten nor removed', async () => {
    const { out, run, before } = await project();
    writeFiles(out, { [b]: 'mine' });
    await expect(run(['a2', 'b'])).rejects.toThrow(`${b} is in the way`);
    expect(readTree(out)).toEqual({ ...before, [b]: 'mine' });
    await run(['a']);
    expect(readTree(out)[b]).toBe('mine');
  });

  test('does not write through a link', async () => {
    const { root, out, run, before } = await project();
    fs.renameSync(join(out, a), join(root, 'elsewhere.ts'));
    fs.symlinkSync(join(root, 'elsewhere.ts'), join(out, a));
    await expect(run(['a2'])).rejects.toThrow('not a plain file');
    expect(readTree(root)['elsewhere.ts']).toBe(before[a]);
  });

  test('a bad source or filter leaves the output whole', async () => {
    const { out, run, before } = await project();
    await expect(run(['a2', 'missing'])).rejects.toThrow('missing.json');
    await expect(run(['a2'], { kinds: ['Nothing'] })).rejects.toThrow('matches nothing');
    await expect(run([])).rejects.toThrow('the list of sources is empty');
    expect(readTree(out)).toEqual(before);
  });

  test.each([
    ['writeFileSync', 3],
    ['renameSync', 4],
  ] as const)('a failure at any %s leaves the output whole', async (name, steps) => {
    const { out, run, before } = await project();
    const entries = fs.readdirSync(out);
    const real = (await vi.importActual<typeof fs>('node:fs'))[name];
    for (let failing = 0; failing < steps; failing++) {
      let step = 0;
      vi.mocked(fs[name]).mockImplementation((path: fs.PathOrFileDescriptor, other: unknown) => {
        if (step++ === failing) throw new Error('no space left');
        real(path as string, other as string);
      });
      await expect(run(['a2', 'c'])).rejects.toThrow(`cannot write to ${out}: no space left`);
      vi.mocked(fs[name]).mockImplementation(real as never);
      expect([readTree(out), fs.readdirSync(out)]).toEqual([before, entries]);
    }
  });
});

describe('the names file', () => {
  const record = { format: 1, files: [], names: {} };
  test.each([
    ['<<<<<<< HEAD', 'is damaged (it is not JSON)'],
    ['', 'is damaged'],
    [{ ...record, format: 2 }, 'has format 2, and this kube-apply reads format 1; upgrade'],
    [{ ...record, format: undefined }, 'is damaged ("format"'],
    [{ ...record, files: ['../main.ts'] }, 'is damaged ("files"'],
    [
      { ...record, names: { 'a/v1': { types: { 'A {}; run()': 'Widget' } } } },
      'is damaged ("names"',
    ],
  ])('%j is refused and kept', async (content, message) => {
    const { out, run } = await project();
    writeFiles(out, { [names]: content });
    const before = readTree(out);
    await expect(run(['a2'])).rejects.toThrow(message);
    expect(readTree(out)).toEqual(before);
  });

  test('keeps a name that a new field would have taken', async () => {
    const object = (properties: object) => ({ type: 'object', properties });
    const old = { server: object({ tls: object({ key: { type: 'string' } }) }) };
    const grown = { ...old, client: object({ tls: object({ verify: { type: 'boolean' } }) }) };
    const { root, out, run, before } = await project({
      'a.json': crdOf('a.example.com', 'Widget', old),
      'a2.json': crdOf('a.example.com', 'Widget', grown),
    });
    const typesIn = (tree: Record<string, string>) =>
      JSON.parse(tree[names]!).names['a.example.com/v1'].types;
    await run(['a2']);
    expect(typesIn(readTree(out))).toMatchObject(typesIn(before));
    await run(['a2'], { out: join(root, 'fresh') });
    expect(typesIn(readTree(join(root, 'fresh')))).not.toMatchObject(typesIn(before));
  });
});

describe('formatting', () => {
  const style = { useTabs: true, semi: false };
  test.each([
    ['.prettierrc', style],
    ['src/prettier.config.mjs', `export default ${JSON.stringify(style)};`],
    ['package.json', { prettier: style }],
  ])('follows %s', async (file, content) => {
    const { run, before } = await project({ [file]: content });
    for (const [filepath, text] of Object.entries(before)) {
      expect(await prettier.format(text, { ...style, filepath })).toBe(text);
    }
    expect(before[a]).toContain('\t');
    expect((await run(['a', 'b'], { check: true })).changes).toEqual([]);
  });

  test('is left out without a configuration', async () => {
    const { run } = await project({ 'package.json': { devDependencies: { prettier: '3' } } });
    const phases = new Set<string>();
    await run(['a'], { onProgress: ({ phase }) => phases.add(phase) });
    expect([...phases]).toEqual(['read', 'emit']);
  });

  test('a broken configuration leaves the output whole', async () => {
    const { root, out, run, before } = await project();
    writeFiles(root, { '.prettierrc.json': '{' });
    await expect(run(['a2'])).rejects.toThrow(/^prettier failed on [^\n]+$/);
    expect(readTree(out)).toEqual(before);
  });
});
