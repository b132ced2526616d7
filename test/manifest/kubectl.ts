import { execFile } from 'node:child_process';
import { parseValues } from '../../src/manifest/parse-documents.js';
import { kubectlProgram } from '../support/programs.js';
import { describeIf } from '../support/skip.js';

const kubectl = kubectlProgram();

export const describeKubectl = describeIf(Boolean(kubectl), 'kubectl');

/** What makes a document an object for kubectl. */
export const header = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: one}\n';

/** The objects that kubectl reads from some files or bytes, or undefined if it refuses them. */
export function readWithKubectl(input: string | Buffer | string[]) {
  const files = (Array.isArray(input) ? input : ['-']).flatMap((file) => ['-f', file]);
  // An empty local patch is the one way to print objects back unchanged without a server.
  const args = ['patch', '--local', '--type=json', '-p', '[]', '-o', 'json', ...files];
  return new Promise<unknown[] | undefined>((resolve) => {
    const child = execFile(kubectl!, args, { maxBuffer: 2 ** 28 }, (error, stdout) => {
      resolve(error ? undefined : parseValues(stdout, 'kubectl').map(({ value }) => value));
    });
    child.stdin?.on('error', () => undefined).end(Array.isArray(input) ? '' : input);
  });
}
