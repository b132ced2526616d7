import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { CredentialsError } from '../client-errors.js';

/** @param what The file's role, for the error. */
export async function readCredentialFile(path: string, what: string): Promise<string> {
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new CredentialsError(`Cannot read the ${what} ${path}: ${code ?? 'unknown fault'}`);
  }
}

/** An empty file is an error, since the request would otherwise go out as anonymous. */
export async function readToken(path: string): Promise<string> {
  const token = (await readCredentialFile(path, 'token file')).trim();
  if (!token) throw new CredentialsError(`The token file ${path} is empty.`);
  return token;
}

/** The files that kubectl would read, of those that exist. */
export function defaultKubeconfigPaths(): string[] {
  const listed = process.env.KUBECONFIG;
  const paths = listed ? listed.split(delimiter) : [join(homedir(), '.kube', 'config')];
  return paths.filter((path) => existsSync(path));
}
