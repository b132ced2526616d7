import { existsSync } from 'node:fs';
import { styleText } from 'node:util';
import type { Command } from 'commander';
import { isList, isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';
import { addClusterFlags, type ClusterFlags, withClient } from './cluster-flags.js';
import { printData, printError, printWarning, UsageError } from './output.js';

interface OwnersFlags extends ClusterFlags {
  readonly filename?: string;
}

const colours = ['cyan', 'yellow', 'magenta', 'green', 'blue', 'red'] as const;

/** Follows the terminal, `NO_COLOR` and `FORCE_COLOR`. */
function paint(label: string, index: number): string {
  return styleText(colours[index % colours.length] ?? 'cyan', label, { stream: process.stdout });
}

async function readCluster(kind: string, name: string, flags: OwnersFlags): Promise<KubeObject> {
  const object = await withClient(flags, async (client) =>
    client.get(await client.resource(kind, { schema: false }), { name }),
  );
  if (!object.metadata.managedFields) printWarning(`nobody owns a field of ${kind}/${name}`);
  return object;
}

async function readFile(input: string): Promise<KubeObject[]> {
  const { readDocuments } = await import('../manifest/read-documents.js');
  const documents = await readDocuments([input]);
  if (documents.length === 0) throw new Error('the input holds no objects');
  const objects: KubeObject[] = [];
  for (const { value, source } of documents) {
    const metadata = isObject(value) && isObject(value.metadata) ? value.metadata : {};
    if (isList(metadata.managedFields) && metadata.managedFields.every(isObject)) {
      objects.push(value as KubeObject);
    } else {
      const name = typeof metadata.name === 'string' ? metadata.name : 'the object';
      const advice = 'export it with kubectl get -o yaml --show-managed-fields';
      printError(`${name} has no managedFields; ${advice}`, source);
    }
  }
  return objects;
}

async function readObjects(words: string[], flags: OwnersFlags): Promise<KubeObject[]> {
  const [first = '', ...others] = words;
  if (flags.filename !== undefined && words.length === 0) return readFile(flags.filename);
  const isFile = first === '-' || /^https?:|\.(ya?ml|json)$/.test(first) || existsSync(first);
  if (flags.filename === undefined) {
    if (isFile && others.length === 0) return readFile(first);
    const [kind, name, ...extra] = [...first.split('/'), ...others];
    if (kind && name && extra.length === 0) return [await readCluster(kind, name, flags)];
  }
  throw new UsageError('name one object as KIND/NAME, or one file');
}

export function addOwnersCommand(program: Command): void {
  const command = program
    .command('owners')
    .description('Show an object as YAML, with the manager of each field beside it.')
    .argument('[object...]', 'KIND/NAME in the cluster, or a file, or - for stdin')
    .option('-f, --filename <file>', 'read the objects from a file');
  addClusterFlags(command).action(async (words: string[], flags: OwnersFlags) => {
    const objects = await readObjects(words, flags);
    const { drawOwners } = await import('../ownership/draw-owners.js');
    printData(objects.map((object) => drawOwners(object, paint)).join('---\n'));
  });
}
