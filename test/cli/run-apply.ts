import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { sharedServer } from '../support/cluster.js';
import { runCliHere } from '../support/run-cli.js';
import { yamlStream } from './manifests.js';

/** Runs a command on the shared server, with the objects in a file that messages call `input.yaml`. */
export async function runOn(objects: object[], args: string[], options?: { terminal: boolean }) {
  const folder = await mkdtemp(join(tmpdir(), 'kube-apply-'));
  const file = join(folder, 'input.yaml');
  await writeFile(file, yamlStream(...objects));
  const flags = [
    ...(args.includes('--kubeconfig') ? [] : ['--kubeconfig', sharedServer().kubeconfig]),
    ...(objects.length > 0 ? ['-f', file] : []),
  ];
  const { code, stdout, stderr } = await runCliHere([...args, ...flags], options);
  await rm(folder, { recursive: true });
  return {
    code,
    stderr: stderr.replaceAll(folder + sep, ''),
    lines: stdout.split('\n').slice(0, -1),
  };
}

export const apply = (objects: object[], ...args: string[]) => runOn(objects, ['apply', ...args]);

export const succeeded = (...lines: unknown[]) => ({ code: 0, stderr: '', lines });
