import { join } from 'node:path';
import { type Command, Option } from 'commander';
import type { GenerateProgress, GenerateResult } from '../../generator/index.js';
import { addClusterFlags, type ClusterFlags, connectOptionsFrom } from './cluster-flags.js';
import { counted, markFailed, print, printNote, printWarning, UsageError } from './output.js';
import { progressLine } from './progress.js';

const importExtensions = { '.js': '.js', '.ts': '.ts', none: '' } as const;

interface GenerateFlags extends ClusterFlags, FilterFlags {
  readonly out: string;
  readonly check?: boolean;
  readonly importExtension: keyof typeof importExtensions;
}

const examples = `
Examples:
  kube-apply generate --out src/kinds                          all kinds of the current cluster
  kube-apply generate --out src/kinds --group cert-manager.io  one of its groups
  kube-apply generate config/crd --out src/kinds --check       is the output up to date?
  helm template ./chart --include-crds | kube-apply generate - --out src/kinds`;

function commaSeparated(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',').map((entry) => entry.trim())];
}

/** The flags that narrow an API to some kinds. */
export interface FilterFlags {
  readonly group?: string[];
  readonly kind?: string[];
}

export function addFilterFlags(command: Command): Command {
  return command
    .option('--group <names>', 'only these groups: apps, core, batch/v1', commaSeparated)
    .option('--kind <names>', 'only these kinds: Deployment, Event.events.k8s.io', commaSeparated);
}

export function addGenerateCommand(program: Command): void {
  const command = program
    .command('generate')
    .description('Write types and builders for the kinds of a cluster, CRDs or OpenAPI documents')
    .argument('[SOURCE...]', 'a file, folder, URL or - for stdin; without one, the cluster')
    .requiredOption('--out <dir>', 'the folder to write <group>/<version>.ts into')
    .option('--check', 'write nothing, and exit 1 if the folder is out of date')
    .addOption(
      new Option('--import-extension <extension>', 'how the modules import each other')
        .choices(Object.keys(importExtensions))
        .default('.js'),
    );
  addClusterFlags(addFilterFlags(command), { namespace: false })
    .addHelpText('after', examples)
    .action(run);
}

function describeProgress({ phase, subject, done, total }: GenerateProgress): string {
  if (phase === 'read') return `Reading ${subject}`;
  return `${phase === 'emit' ? 'Generating' : 'Formatting'} ${done + 1}/${total} ${subject}`;
}

async function run(sources: string[], flags: GenerateFlags): Promise<void> {
  const { out, check, kubeconfig, context } = flags;
  if (!out) throw new UsageError('--out needs the name of a folder');
  if (sources.length > 0 && (kubeconfig ?? context) !== undefined) {
    throw new UsageError('give sources, or a cluster with --kubeconfig or --context, but not both');
  }
  const progress = progressLine(process.stderr);
  const onWarning = (message: string): void => {
    progress.clear();
    printWarning(message);
  };
  const { generate } = await import('../../generator/generate.js');
  const result = await generate({
    ...(sources.length > 0
      ? { sources }
      : { cluster: { ...connectOptionsFrom(flags), onWarning } }),
    out,
    check,
    groups: flags.group,
    kinds: flags.kind,
    importExtension: importExtensions[flags.importExtension],
    onWarning,
    onProgress: (step) => progress.show(describeProgress(step)),
  }).finally(() => progress.clear());
  report(result, flags);
}

function report({ files, kinds, changes }: GenerateResult, { out, check }: GenerateFlags): void {
  const words = check
    ? { add: 'missing', update: 'differs', remove: 'stale' }
    : { add: 'added', update: 'updated', remove: 'removed' };
  for (const { path, change } of changes) print(`${words[change]} ${join(out, path)}`);
  const contents = `${counted(kinds, 'kind')} in ${counted(files.length, 'module')}`;
  if (changes.length === 0) printNote(`${out} is up to date: ${contents}`);
  else if (!check) printNote(`${out} now holds ${contents}`);
  else {
    printNote(`${out} is out of date in ${counted(changes.length, 'file')}; run without --check`);
    markFailed();
  }
}
