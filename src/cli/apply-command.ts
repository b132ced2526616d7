import { type Command, Option } from 'commander';
import {
  addClusterFlags,
  type ClusterFlags,
  defaultFieldManager,
  type DryRunFlag,
  dryRunOption,
} from './cluster-flags.js';
import { repeatable } from './schema-flags.js';

export interface ApplyFlags extends ClusterFlags, DryRunFlag {
  readonly filename: readonly string[];
  readonly recursive?: boolean;
  readonly forceConflicts?: boolean;
  readonly diff?: boolean;
}

const examples = `
Examples:
  kube-apply apply -f deploy/ --field-manager ci
  kube-apply apply -f deploy/ --diff
  helm template ./chart --include-crds | kube-apply apply -f - -n prod`;

async function run(flags: ApplyFlags): Promise<void> {
  const { applyFiles } = await import('./apply-files.js');
  await applyFiles(flags);
}

export function addApplyCommand(program: Command): void {
  const command = program
    .command('apply')
    .description('Check every manifest, then apply them all on the server.')
    .requiredOption(
      '-f, --filename <file>',
      'a file, folder, URL or - for standard input; repeatable',
      repeatable,
    )
    .option('-R, --recursive', 'read the folders within a folder too')
    .option('--field-manager <name>', 'the manager of the applied fields', defaultFieldManager)
    .option('--force-conflicts', 'take fields that other managers own')
    .addOption(dryRunOption('each apply'))
    .option('--diff', 'print what would change, and store nothing')
    // Every apply is server-side; the flag lets a kubectl command line work as it is.
    .addOption(new Option('--server-side').hideHelp());
  addClusterFlags(command).addHelpText('after', examples).action(run);
}
