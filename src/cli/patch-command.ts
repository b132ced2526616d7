import { type Command, InvalidArgumentError, Option } from 'commander';
import type { MergeKeys } from '../patch/patch-types.js';
import { addClusterFlags, defaultFieldManager, dryRunOption } from './cluster-flags.js';
import { UsageError } from './output.js';
import type { ObjectName, PatchFlags } from './patch-input.js';
import { addSchemaFlags } from './schema-flags.js';

function parseMergeKey(text: string, earlier: MergeKeys = {}): MergeKeys {
  const [, path, keys] = /^(.+)=([^=]+)$/.exec(text) ?? [];
  if (path && keys) return { ...earlier, [path]: keys.split(',') };
  throw new InvalidArgumentError('Expected PATH=KEY, such as spec.versions=name.');
}

function parseObjectName(words: readonly string[]): ObjectName | undefined {
  if (words.length === 0) return undefined;
  const [kind, name, ...rest] = words.join('/').split('/');
  if (kind && name && rest.length === 0) return { kind, name };
  throw new UsageError('name one object as KIND/NAME, such as deployment/web');
}

async function runPatch(words: string[], flags: PatchFlags): Promise<void> {
  const object = parseObjectName(words);
  const { filename, local = false } = flags;
  if (flags.patch === undefined && flags.patchFile === undefined) {
    throw new UsageError('give the patch with -p or --patch-file');
  }
  if (local !== (filename !== undefined)) throw new UsageError('-f and --local go together');
  if (filename !== undefined) {
    if (filename === '-' && flags.patchFile === '-') {
      throw new UsageError('only one of -f and --patch-file can read standard input');
    }
    const { patchFile } = await import('./patch-local.js');
    return patchFile(filename, object, flags);
  }
  if (!object) throw new UsageError('name an object as KIND/NAME, or give -f FILE --local');
  if (flags.allowUnknownFields || flags.schema || flags.kubernetesVersion) {
    throw new UsageError('--allow-unknown-fields, --schema and --kubernetes-version need --local');
  }
  const { patchInCluster } = await import('./patch-cluster.js');
  return patchInCluster(object, flags);
}

export function addPatchCommand(program: Command): void {
  const command = program
    .command('patch')
    .description('Check a patch, and apply it to an object in a cluster or in a file.')
    .argument('[object...]', 'KIND/NAME; with --local, it chooses among the documents')
    .addOption(
      new Option('-p, --patch <text>', 'the patch, as JSON or YAML').conflicts('patchFile'),
    )
    .option('--patch-file <file>', 'a file or URL with the patch, or - for standard input')
    .addOption(
      new Option(
        '--type <form>',
        'the form of the patch (default: by its shape and the kind)',
      ).choices(['merge', 'strategic', 'json']),
    )
    .option(
      '--merge-key <path=key>',
      'merge a list by a key in a strategic patch, as in spec.versions=name; repeatable',
      parseMergeKey,
    )
    .option(
      '-f, --filename <file>',
      'with --local: a file or URL to patch, or - for standard input',
    )
    .option('--local', 'print the patched file, and contact no cluster')
    .option(
      '--allow-unknown-fields',
      'with --local: let the patch set fields that the schema lacks',
    )
    .addOption(new Option('--subresource <name>', 'such as status or scale').conflicts('local'))
    .addOption(dryRunOption('the patch').conflicts('local'))
    .option('--field-manager <name>', 'the manager of the changed fields', defaultFieldManager)
    .addOption(new Option('-o, --output <format>', 'print the result').choices(['yaml', 'json']));
  addSchemaFlags(addClusterFlags(command)).action(runPatch);
}
