import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ApplyFlags, DeleteFlags } from './apply-files.js';
import {
  addClusterFlags,
  defaultFieldManager,
  dryRunOption,
  parseDuration,
} from './cluster-flags.js';
import { repeatable } from './schema-flags.js';

const examples = `
Examples:
  kube-apply apply -f deploy/ --prune --applyset shop --wait --timeout 5m
  kube-apply apply -f deploy/ --prune --applyset shop --diff
  helm template ./chart --include-crds | kube-apply apply -f - -n prod`;

const shortNames = {
  Namespace: 'ns',
  CustomResourceDefinition: 'crd',
  PersistentVolume: 'pv',
  PersistentVolumeClaim: 'pvc',
};

function parseGuardedKinds(text: string, earlier: readonly string[] = []): string[] {
  const kinds = text.split(',').map((given) => {
    const found = Object.entries(shortNames).find((names) =>
      names.some((name) =>
        ['', 's'].some((end) => name.toLowerCase() + end === given.toLowerCase()),
      ),
    );
    if (found) return found[0];
    throw new InvalidArgumentError(`Expected any of ${Object.keys(shortNames).join(', ')}.`);
  });
  return [...earlier, ...kinds];
}

function addSetFlags(command: Command, waitsFor: string): Command {
  return command
    .option(
      '--allow-delete <kinds>',
      'consent to deleting these, with all they hold: ns, crd, pv, pvc',
      parseGuardedKinds,
    )
    .option('--wait', `wait until ${waitsFor}`)
    .option(
      '--timeout <duration>',
      'how long to wait, 5m by default; 0 for no limit',
      parseDuration,
    );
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
    .option('--take-over <manager>', 'take all the fields of this manager; repeatable', repeatable)
    .addOption(dryRunOption('each apply'))
    .option('--diff', 'print what would change or be pruned, and store nothing')
    .option('--applyset <name>', 'make the objects members of this set')
    .option('--prune', 'delete the members of the set that are not in the input')
    .option('--adopt', 'move objects out of another set into this one')
    .option('--recreate', 'delete and create an object whose immutable field has changed');
  addSetFlags(command, 'every object is ready')
    .addOption(
      new Option(
        '--validate [mode]',
        'with false, fetch no schemas and leave checks to the server',
      ).choices(['true', 'strict', 'warn', 'false', 'ignore']),
    )
    .addOption(
      new Option('-o, --output <format>', 'print the stored objects').choices([
        'name',
        'yaml',
        'json',
      ]),
    )
    .option('--show-managed-fields', 'keep managedFields in the objects that -o prints')
    // Every apply is server-side; the flag lets a kubectl command line work as it is.
    .addOption(new Option('--server-side').hideHelp());
  addClusterFlags(command)
    .addHelpText('after', examples)
    .action(async (flags: ApplyFlags) => (await import('./apply-files.js')).applyFiles(flags));
}

export function addDeleteCommand(program: Command): void {
  const command = program
    .command('delete')
    .description('Delete every member of a set that apply --applyset made.')
    .requiredOption('--applyset <name>', 'the set to delete')
    .option('--ignore-not-found', 'take a set that does not exist for success')
    .addOption(dryRunOption('each deletion'));
  addClusterFlags(addSetFlags(command, 'every member is gone')).action(async (flags: DeleteFlags) =>
    (await import('./apply-files.js')).deleteMembers(flags),
  );
}
