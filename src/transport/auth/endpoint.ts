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
export async function readCredentialBytes(path: string, what: string): Promise<Buffer> {
  try {
    return await process.getBuiltinModule('node:fs/promises').readFile(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new CredentialsError(`Cannot read the ${what} ${path}: ${code ?? 'unknown fault'}`);
  }
}

export async function readCredentialFile(path: string, what: string): Promise<string> {
  const bytes = await readCredentialBytes(path, what);
  if (!bytes.includes(0)) return bytes.toString();
  throw new CredentialsError(`The ${what} ${path} is UTF-16 or binary; save it as UTF-8 text.`);
}

/** An empty file is an error, since the request would otherwise go out as anonymous. */
export async function readToken(path: string): Promise<string> {
  const token = (await readCredentialFile(path, 'token file')).trim();
  if (!token) throw new CredentialsError(`The token file ${path} is empty.`);
  return token;
}

/** The PEM that a kubeconfig's setting names as a file, or that its `-data` twin holds as base64. */
export async function readPem(entry: object, setting: string): Promise<string | undefined> {
  const { [setting]: path, [`${setting}-data`]: data } = entry as Record<
    string,
    string | undefined
  >;
  if (!data) return path ? readCredentialFile(path, setting) : undefined;
  const pem = Buffer.from(data, 'base64').toString();
  if (pem.includes('-----BEGIN')) return pem;
  throw new CredentialsError(`The kubeconfig's ${setting}-data is not PEM text in base64.`);
}
