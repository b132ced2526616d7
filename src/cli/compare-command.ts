import { type Command, Option } from 'commander';
import type { ApiChange, ApiSource } from '../../generator/index.js';
import { addClusterFlags, type ClusterFlags, connectOptionsFrom } from './cluster-flags.js';
import { addFilterFlags, type FilterFlags } from './generate-command.js';
import {
  counted,
  markFailed,
  print,
  printData,
  printNote,
  printWarning,
  UsageError,
} from './output.js';

interface CompareFlags extends ClusterFlags, FilterFlags {
  readonly breaking?: boolean;
  readonly output: 'text' | 'json';
}

const examples = `
Examples:
  kube-apply compare 1.34 1.36 --breaking       what does this upgrade break?
  kube-apply compare cluster config/crd         what would these CRDs change?
  kube-apply compare cluster:prod cluster:test  two contexts of the kubeconfig
  git show main:crd.yaml | kube-apply compare - crd.yaml`;

export function addCompareCommand(program: Command): void {
  const command = program
    .command('compare')
    .description('List what changes between two APIs, and exit 1 if anything breaks')
    .argument('<OLD>', 'a bundled version, a source as for generate, cluster or cluster:CONTEXT')
    .argument('<NEW>', 'the same')
    .option('--breaking', 'only the changes that break something')
    .addOption(
      new Option('-o, --output <format>', 'how to print').choices(['text', 'json']).default('text'),
    );
  addClusterFlags(addFilterFlags(command), { namespace: false })
    .addHelpText('after', examples)
    .action(run);
}

function sourceOf(argument: string, flags: CompareFlags): ApiSource {
  const match = /^cluster(?::(.+))?$/.exec(argument);
  if (!match) return argument;
  return { cluster: connectOptionsFrom({ ...flags, context: match[1] ?? flags.context }) };
}

function describe({ message, breaks, type, locations }: ApiChange): string {
  const [{ path }, ...others] = locations;
  const notes = [
    breaks.length > 0 && `breaks ${breaks.join(' and ')}`,
    others.length > 0 &&
      `${type ? `in ${type}, ` : ''}also at ${counted(others.length, 'other place')}`,
  ].filter(Boolean);
  const subject = `${breaks.length > 0 ? '!' : ' '} ${path && `${path}: `}`;
  return `${subject}${message}${notes.length > 0 ? ` (${notes.join('; ')})` : ''}`;
}

function printChanges(changes: readonly ApiChange[]): void {
  const lines: string[] = [];
  let heading = '';
  for (const change of changes) {
    const [{ apiVersion, kind }] = change.locations;
    if (heading !== `${kind} (${apiVersion})`) lines.push((heading = `${kind} (${apiVersion})`));
    lines.push(`  ${describe(change)}`);
  }
  if (lines.length > 0) print(lines.join('\n'));
}

async function run(old: string, current: string, flags: CompareFlags): Promise<void> {
  const sources = [sourceOf(old, flags), sourceOf(current, flags)] as const;
  if (
    sources.every((one) => typeof one === 'string') &&
    (flags.kubeconfig ?? flags.context) !== undefined
  ) {
    throw new UsageError('--kubeconfig and --context need "cluster" as OLD or NEW');
  }
  const { compare } = await import('../../generator/compare/compare.js');
  const comparison = await compare(...sources, {
    groups: flags.group,
    kinds: flags.kind,
    breakingOnly: flags.breaking,
    onWarning: printWarning,
  });
  const { changes } = comparison;
  if (flags.output === 'json') printData(`${JSON.stringify(comparison, null, 2)}\n`);
  else printChanges(changes);
  const breaking = changes.filter((change) => change.breaking).length;
  printNote(
    flags.breaking
      ? counted(breaking, 'breaking change')
      : `${counted(changes.length, 'change')}, ${breaking} breaking`,
  );
  if (breaking > 0) markFailed();
}
