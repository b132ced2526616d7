import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { TlsFiles } from '../../network/trust.js';
import { CredentialsError } from '../errors.js';
import type { Impersonation } from './impersonation.js';

/** Who a request says it is, and whom it trusts. PEM is held as text. */
export interface Credentials extends TlsFiles {
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | string[]>>;
  /** When to load them again, in milliseconds since 1970. In a minute by default, as kubectl does. */
  readonly renewAt?: number | undefined;
}

/** Where a cluster is, and how to get in. */
export interface Endpoint {
  readonly server: string;
  readonly namespace?: string | undefined;
  readonly proxyUrl?: string | undefined;
  readonly tlsServerName?: string | undefined;
  readonly insecureSkipTlsVerify?: boolean | undefined;
  readonly impersonate?: Impersonation | undefined;
  /** The network is fast, so unpacking large answers would cost more than it saves. */
  readonly disableCompression?: boolean | undefined;
  /** Reads the credentials afresh. The signal is aborted when the client closes. */
  loadCredentials(signal: AbortSignal): Promise<Credentials>;
}

/** The header for a token, if there is one. */
export function bearer(token: string | undefined): { authorization?: string } {
  return token ? { authorization: `Bearer ${token.trim()}` } : {};
}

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
