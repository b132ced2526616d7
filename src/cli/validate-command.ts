import { type Command, Option } from 'commander';
import { addClusterFlags } from './cluster-flags.js';
import { UsageError } from './output.js';
import { addSchemaFlags, repeatable } from './schema-flags.js';
import type { ValidateFlags } from './validate-files.js';

const examples = `
Examples:
  kube-apply validate deploy/
  kube-apply validate deploy/ --schema config/crd --kubernetes-version 1.32
  helm template ./chart | kube-apply validate - --cluster -o json`;

async function run(files: string[], flags: ValidateFlags): Promise<void> {
  const inputs = [...files, ...(flags.filename ?? [])];
  if (inputs.length === 0) throw new UsageError('name a file, a folder, or - for standard input');
  if (inputs.includes('-') && flags.schema?.includes('-')) {
    throw new UsageError('standard input cannot hold both the objects and a --schema');
  }
  const cluster = flags.cluster ?? (flags.kubeconfig ?? flags.context) !== undefined;
  if (cluster && flags.kubernetesVersion !== undefined) {
    throw new UsageError('give --kubernetes-version or a cluster, but not both');
  }
  const { validateFiles } = await import('./validate-files.js');
  await validateFiles(inputs, { ...flags, cluster });
}

export function addValidateCommand(program: Command): void {
  const command = program
    .command('validate')
    .description(
      'Check manifests against their schemas and CEL rules, and print the place of every fault.',
    )
    .argument('[FILE...]', 'a file, folder, URL or - for standard input')
    .option('-f, --filename <file>', 'the same as FILE; repeatable', repeatable)
    .addOption(
      new Option('--as <form>', 'check whole objects, or apply configurations')
        .choices(['full', 'apply'])
        .default('full'),
    )
    .option('--ignore-missing-schemas', 'warn of a kind that has no schema, instead of failing')
    .addOption(
      new Option('-o, --output <format>', 'how to print').choices(['text', 'json']).default('text'),
    );
  addSchemaFlags(command).option(
    '--cluster',
    "use a cluster's schemas; --kubeconfig and --context imply it",
  );
  addClusterFlags(command, { namespace: false }).addHelpText('after', examples).action(run);
}
