import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import * as prettier from 'prettier';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { generate, type GenerateOptions } from '../../generator/index.js';
import { testCrd } from '../support/crd.js';
import { projectRoot } from '../support/emitted.js';
import { readTree, scratchFolder, writeFiles } from './sources/support.js';

vi.mock('node:fs', async (original) => {
  const real = await original<typeof fs>();
  return { ...real, writeFileSync: vi.fn(real.writeFileSync), renameSync: vi.fn(real.renameSync) };
});

const names = 'kube-apply.names.json';
const sums = 'kube-apply.sum';
const [a, b] = ['a.example.com/v1.ts', 'b.example.com/v1.ts'];

/** A project with CRDs in the groups a and b, and the first run behind it. */
async function project(files: Record<string, unknown> = {}) {
  const root = scratchFolder({
    'a.json': testCrd({ group: 'a.example.com' }),
    'a2.json': testCrd({ group: 'a.example.com', spec: { colour: { type: 'string' } } }),
    'b.json': testCrd({ group: 'b.example.com', kind: 'Gadget' }),
    'c.json': testCrd({ group: 'c.example.com', kind: 'Gizmo' }),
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

test.each([
  [{ chek: true }, 'chek: unknown option; did you mean "check"?'],
  [{ check: 'true' }, 'check: expected true or false'],
  [{ sources: 'a.json' }, 'sources: expected a list'],
  [{ kinds: 'Widget' }, 'kinds: expected a list'],
  [{ importExtension: 'js' }, 'importExtension: expected'],
  [{ onWarning: true }, 'onWarning: expected a function'],
  [{ out: undefined }, 'out: expected a string'],
])('the options %j are refused, and nothing is written', async (options, message) => {
  const { out, run, before } = await project();
  await expect(run(['a2'], options as never)).rejects.toThrow(message);
  expect(readTree(out)).toEqual(before);
});

describe('a run that is stopped', () => {
  test('by Ctrl-C finishes writing, and then ends by that signal', async () => {
    const { root, out, run } = await project({
      'interrupted.mts': `
        import fs from 'node:fs';
        import { syncBuiltinESMExports } from 'node:module';
        import { generate } from ${JSON.stringify(join(projectRoot, 'generator/generate.ts'))};
        const { renameSync } = fs;
        fs.renameSync = (from, to) => {
          if (to.endsWith(${JSON.stringify(a)})) process.kill(process.pid, 'SIGINT');
          renameSync(from, to);
        };
        syncBuiltinESMExports();
        await generate({ sources: process.argv.slice(3), out: process.argv[2] });`,
    });
    const paths = ['interrupted.mts', 'src/kinds', 'a2.json', 'c.json'].map((name) =>
      join(root, name),
    );
    const child = spawn(process.execPath, ['--import', 'tsx', ...paths], {
      cwd: projectRoot,
      stdio: 'inherit',
    });
    expect(await once(child, 'exit')).toEqual([null, 'SIGINT']);
    expect(fs.readdirSync(out).filter((name) => name.startsWith('.'))).toEqual([]);
    expect((await run(['a2', 'c'], { check: true })).changes).toEqual([]);
  });

  test('by a kill leaves a folder that the next run removes, even with nothing to change', async () => {
    const { out, run, before } = await project();
    const users = { '.kube-apply-notes/todo.txt': 'mine' };
    writeFiles(out, { '.kube-apply-Ab12Cd/0.new': 'half', ...users });
    await run(['a', 'b']);
    expect(readTree(out)).toEqual({ ...before, ...users });
    expect(fs.existsSync(join(out, '.kube-apply-Ab12Cd'))).toBe(false);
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

  test.each([
    { types: { widget: 'Widget.spec' } },
    { types: {}, setters: { Widget: { spec: 'build' } } },
  ])('the unusable names %j are a fault of the folder', async (own) => {
    const { out, run } = await project();
    writeFiles(out, { [names]: { ...record, names: { 'a.example.com/v1': own } } });
    await expect(run(['a'])).rejects.toMatchObject({ name: 'GenerateError' });
  });

  test('keeps a name that a new field would have taken', async () => {
    const object = (properties: object) => ({ type: 'object', properties });
    const old = { server: object({ tls: object({ key: { type: 'string' } }) }) };
    const grown = { ...old, client: object({ tls: object({ verify: { type: 'boolean' } }) }) };
    const { root, out, run, before } = await project({
      'a.json': testCrd({ group: 'a.example.com', spec: old }),
      'a2.json': testCrd({ group: 'a.example.com', spec: grown }),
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
    ['src/package.json', `\uFEFF${JSON.stringify({ prettier: style })}`],
  ])('follows %s', async (file, content) => {
    const { run, before } = await project({ [file]: content });
    for (const [filepath, text] of Object.entries(before).filter(([path]) => path !== sums)) {
      expect(await prettier.format(text, { ...style, filepath })).toBe(text);
    }
    expect(before[a]).toContain('\t');
    expect((await run(['a', 'b'], { check: true })).changes).toEqual([]);
  });

  test.each([
    { parser: 'typescript' },
    { overrides: [{ files: '*.json', options: { parser: 'jsonc', trailingComma: 'all' } }] },
    { overrides: [{ files: '*.json', options: { parser: 'json5' } }] },
  ])('keeps the names file JSON under %j', async (config) => {
    const { run } = await project({ '.prettierrc': config });
    expect((await run(['a', 'b'], { check: true })).changes).toEqual([]);
  });

  test('inserts a pragma as prettier does, and still knows the files for its own', async () => {
    const config = { insertPragma: true };
    const { run, before } = await project({ '.prettierrc': config });
    expect(await prettier.format(before[a]!, { ...config, filepath: a })).toBe(before[a]);
    expect((await run(['a2'])).changes).toContainEqual({ path: b, change: 'remove' });
  });

  /** A formatted project, and a check of it that tells whether prettier had anything to do. */
  async function formatted(files: Record<string, unknown> = {}) {
    const made = await project({ '.prettierrc': style, ...files });
    const check = async (sources = ['a', 'b']) => {
      let formats = false;
      const onProgress = ({ phase }: { phase: string }) => void (formats ||= phase === 'format');
      const { changes } = await made.run(sources, { check: true, onProgress });
      return { formats, differing: changes.map(({ path }) => path) };
    };
    return { ...made, check };
  }

  test('is not repeated for files that are as it left them', async () => {
    const { out, check, before } = await formatted();
    expect(await check()).toEqual({ formats: false, differing: [] });
    for (const [path, text] of Object.entries(before)) {
      writeFiles(out, { [path]: text.replaceAll('\n', '\r\n') });
    }
    expect(await check()).toEqual({ formats: false, differing: [] });
  });

  test('notices an edit, a changed source and changed settings', async () => {
    const { root, out, check, before } = await formatted();
    expect((await check(['a2', 'b'])).differing).toEqual([a]);
    writeFiles(out, { [b]: `${before[b]} ` });
    expect((await check()).differing).toEqual([b]);
    writeFiles(out, before);
    writeFiles(root, { '.editorconfig': '[v1.ts]\nmax_line_length = 40' });
    expect((await check()).differing).toEqual([a, b, 'meta.k8s.io/v1.ts']);
  });

  test('is repeated by another prettier, whose equal results are no change', async () => {
    const { out, run, check, before } = await formatted();
    vi.doMock('prettier', () => ({ ...prettier, version: '3.999.0' }));
    onTestFinished(() => void vi.doUnmock('prettier'));
    expect(await check()).toEqual({ formats: true, differing: [] });
    await run(['a', 'b']);
    expect(readTree(out)).toEqual(before);
  });

  test('does not depend on the checksum file, which goes with the configuration', async () => {
    const { root, out, run, check, before } = await formatted();
    writeFiles(out, { [sums]: '<<<<<<< HEAD' });
    expect(await check()).toEqual({ formats: true, differing: [] });
    fs.rmSync(join(out, sums));
    expect((await run(['a', 'b'])).changes).toEqual([]);
    expect(readTree(out)).toEqual(before);
    fs.rmSync(join(root, '.prettierrc'));
    await run(['a', 'b']);
    expect(readTree(out)).not.toHaveProperty([sums]);
  });

  test('gives a plugin of your own whole files, every time', async () => {
    const typescript = join(projectRoot, 'node_modules/prettier/plugins/typescript.mjs');
    const { check, before } = await formatted({
      '.prettierrc': { plugins: ['./plugin.mjs'] },
      'plugin.mjs': `import { parsers as own } from ${JSON.stringify(typescript)};
        const preprocess = (text) => text + '// The end.';
        export const parsers = { typescript: { ...own.typescript, preprocess } };`,
    });
    expect(before[a]!.split('// The end.')).toEqual([expect.any(String), '\n']);
    expect(await check()).toEqual({ formats: true, differing: [] });
  });

  test('is repeated for a new version of a plugin that is a package', async () => {
    const manifest = (version: string) => ({ 'node_modules/a-plugin/package.json': { version } });
    const { root, run, check } = await formatted({
      ...manifest('1.0.0'),
      'node_modules/a-plugin/index.js': 'module.exports = {};',
    });
    const cwd = vi.spyOn(process, 'cwd').mockReturnValue(root);
    onTestFinished(() => cwd.mockRestore());
    writeFiles(root, { '.prettierrc': { plugins: ['a-plugin'] } });
    await run(['a', 'b']);
    expect(await check()).toEqual({ formats: false, differing: [] });
    writeFiles(root, manifest('1.0.1'));
    expect(await check()).toEqual({ formats: true, differing: [] });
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
