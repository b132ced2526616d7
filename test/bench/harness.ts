import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { buildSync } from 'esbuild';
import { condaPrograms } from '../support/programs.js';

export const { values: flags, positionals: chosenRows } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '5' },
    only: { type: 'string' },
    // A built checkout of another release, to measure as one more contender.
    baseline: { type: 'string' },
  },
});

export const root = join(import.meta.dirname, '../..');
export const modules = join(import.meta.dirname, 'node_modules');
export const cli = join(modules, 'kube-apply/dist/node/bundle/bin.js');
/** Where workers and their inputs go. Imports from there find the peers and the built library. */
export const scratch = join(modules, '.scratch');

const newNode =
  parseInt(process.versions.node) >= 22 ? dirname(process.execPath) : condaPrograms('nodejs=24');
if (!newNode) throw new Error('The peers need Node 22 or newer. Use that, or install micromamba.');
export const node = join(newNode, 'node');

function install(checkout: string, release: string) {
  const installed = join(modules, '.releases', release);
  for (const part of ['package.json', 'dist'])
    cpSync(join(checkout, part), join(installed, part), { recursive: true });
  symlinkSync(resolve(checkout, 'node_modules'), join(installed, 'node_modules'));
}

/** Makes `kube-apply` one of the installed releases for the processes that follow. */
function use(release: 'current' | 'baseline') {
  rmSync(join(modules, 'kube-apply'), { recursive: true, force: true });
  symlinkSync(join(modules, '.releases', release), join(modules, 'kube-apply'));
}

/** Puts the built library beside the peers, and compiles the workers. */
export function prepare() {
  for (const folder of [join(modules, '.releases'), scratch])
    rmSync(folder, { recursive: true, force: true });
  install(root, 'current');
  if (flags.baseline) install(flags.baseline, 'baseline');
  use('current');
  save('package.json', { type: 'module' });
  const workers = join(import.meta.dirname, 'workers');
  const entryPoints = readdirSync(workers).map((name) => join(workers, name));
  buildSync({ entryPoints, outdir: scratch, format: 'esm', tsconfigRaw: {} });
  return spawnSync(node, ['--version'], { encoding: 'utf8' }).stdout.trim();
}

export function save(name: string, content: unknown): string {
  const path = join(scratch, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

/** Figures by name, and under `result` what the work produced. */
export type Sample = { result?: unknown } & Record<string, unknown>;

/** Runs Node once. The sample has the whole process's figures and whatever it reported. */
export async function measure(args: string[], env: Record<string, string> = {}): Promise<Sample> {
  const started = performance.now();
  const command = [node, '--expose-gc', '--import', join(scratch, 'report.js'), ...args];
  // Through a shell, since a direct child's peak memory starts at this process's own.
  const child = spawn('sh', ['-c', '"$@"; exit', 'sh', ...command], {
    cwd: scratch,
    env: { PATH: process.env.PATH, HOME: scratch, ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const outputs = Promise.all([1, 2, 3].map((fd) => text(child.stdio[fd] as Readable)));
  const [code] = await once(child, 'exit');
  const wall = performance.now() - started;
  const [stdout, stderr, report] = await outputs;
  if (code !== 0) throw new Error(`${args.join(' ')} failed:\n${stderr}${stdout}`.slice(0, 4000));
  return { 'wall ms': wall, stdout, ...JSON.parse(report!) };
}

/** Runs a worker on a job. */
export function work(worker: string, job: object, env?: Record<string, string>): Promise<Sample> {
  return measure([join(scratch, `${worker}.js`), save('job.json', job)], env);
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;
const rounded = (value: number) => Number(value.toPrecision(3)).toLocaleString('en');

/**
 * Runs the contenders in turn, several times over, and prints each figure's median, its range, and
 * its ratio to the first contender's. Fails unless all produced the same result. The
 * first also runs on the release that `--baseline` names, if that can do the work.
 */
export async function compare(
  title: string,
  figures: string[],
  contenders: Record<string, () => Promise<Sample>>,
  { sameResult = true, runs = Number(flags.runs) } = {},
) {
  if (flags.only && !title.includes(flags.only)) return;
  if (flags.baseline && !contenders.baseline) {
    const ours = Object.values(contenders)[0]!;
    const baseline = () => (use('baseline'), ours().finally(() => use('current')));
    contenders = { ...contenders, baseline };
  }
  const samples = new Map(Object.keys(contenders).map((name) => [name, [] as Sample[]]));
  for (let run = 0; run < runs; run++) {
    for (const [name, own] of samples) {
      try {
        own.push(await contenders[name]!());
      } catch (error) {
        if (name !== 'baseline') throw error;
        samples.delete(name);
        console.log(`The baseline cannot do this: ${title}\n`);
      }
    }
  }
  const [first] = samples.values();
  const lines = [...samples].map(([name, own]) => {
    const { result } = own[0]!;
    if (result === undefined || (sameResult && !isDeepStrictEqual(result, first![0]!.result))) {
      throw new Error(`${title}: ${name} gave ${JSON.stringify(result)?.slice(0, 2000)}`);
    }
    const cells = figures.map((figure) => {
      const [values, base] = [own, first!].map((all) =>
        all.map((sample) => sample[figure] as number),
      );
      const [least, most] = [Math.min(...values!), Math.max(...values!)];
      const range = least === most ? '' : ` (${rounded(least)}–${rounded(most)})`;
      const ratio = median(values!) / median(base!);
      const relative = own === first || !Number.isFinite(ratio) ? '' : ` **${ratio.toFixed(2)}×**`;
      return rounded(median(values!)) + range + relative;
    });
    return [name, ...cells];
  });
  const table = [[title, ...figures], ['---', ...figures.map(() => '---')], ...lines];
  console.log(`${table.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}\n`);
}
