import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { abortable } from '../../internal/abort.js';
import { CredentialsError } from '../errors.js';
import { bearer, type Credentials } from './endpoint.js';
import { findCommand } from './find-command.js';

/** A kubeconfig user's `exec` entry. */
export interface ExecPlugin {
  readonly apiVersion?: string;
  readonly command: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value?: string | null }[] | null;
  readonly installHint?: string;
  readonly interactiveMode?: string;
  readonly provideClusterInfo?: boolean;
}

interface ExecCredential {
  readonly apiVersion?: unknown;
  readonly kind?: unknown;
  readonly status?: {
    readonly token?: string;
    readonly clientCertificateData?: string;
    readonly clientKeyData?: string;
    readonly expirationTimestamp?: string | null;
  } | null;
}

/** Long enough for a person to log in through a browser. */
const timeoutMs = 5 * 60_000;

const apiVersions = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];

/** What a Go program prints for a time that it has not set. It means no expiry. */
const goZeroTime = '0001-01-01T00:00:00Z';

function parseOutput(output: string): ExecCredential {
  try {
    return (JSON.parse(output) as ExecCredential | null) ?? {};
  } catch {
    // The parser's error would quote the credentials.
    return {};
  }
}

function isInteractive({ interactiveMode = 'IfAvailable' }: ExecPlugin): boolean {
  if (!['Never', 'IfAvailable', 'Always'].includes(interactiveMode)) {
    throw new Error('needs the interactiveMode Never, IfAvailable or Always in the kubeconfig.');
  }
  if (interactiveMode === 'Always' && !isatty(0)) {
    throw new Error('has interactiveMode Always, but standard input is not a terminal.');
  }
  return interactiveMode !== 'Never' && isatty(0);
}

async function run(
  plugin: ExecPlugin,
  interactive: boolean,
  cluster: object,
  signal: AbortSignal,
): Promise<string> {
  const line = findCommand(plugin.command, plugin.args ?? []);
  if (!line) throw Object.assign(new Error('not found'), { code: 'ENOENT' });
  const info = {
    apiVersion: plugin.apiVersion,
    kind: 'ExecCredential',
    spec: { interactive, cluster: plugin.provideClusterInfo ? cluster : undefined },
  };
  const added = Object.fromEntries(
    (plugin.env ?? []).map(({ name, value }) => [name, value ?? '']),
  );
  const child = spawn(line.file, line.args, {
    windowsVerbatimArguments: line.windowsVerbatimArguments,
    env: { ...process.env, ...added, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    // Plugins print their login prompts and their faults to stderr.
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    signal,
    killSignal: 'SIGKILL',
  });
  // Inside `AbortSignal.any`, Node 20 collects an `AbortSignal.timeout` before it can fire.
  const timer = setTimeout(() => {
    child.kill('SIGKILL');
    child.stdout.destroy(new Error(`no answer within ${timeoutMs / 60_000} minutes`));
  }, timeoutMs);
  try {
    // A process that the plugin has left behind may hold its output open, out of the signal's reach.
    const [output] = await abortable(
      Promise.all([text(child.stdout), once(child, 'exit')]),
      signal,
    );
    if (child.exitCode !== 0)
      throw new Error(`exit status ${child.exitCode ?? child.signalCode ?? ''}`);
    return output;
  } finally {
    clearTimeout(timer);
    child.stdout.destroy();
  }
}

function credentialsIn(output: string, { apiVersion }: ExecPlugin): Credentials {
  const { status, kind, apiVersion: answered } = parseOutput(output);
  const {
    token,
    clientCertificateData: cert,
    clientKeyData: key,
    expirationTimestamp,
  } = status ?? {};
  const hasText = [token, cert, key].every((part) => typeof (part ?? '') === 'string');
  if (kind !== 'ExecCredential' || !hasText || !(token || cert || key)) {
    throw new Error('printed no ExecCredential with a token or a certificate.');
  }
  if (answered !== apiVersion) {
    const known = apiVersions.find((version) => version === answered) ?? 'another apiVersion';
    throw new Error(`is configured for ${apiVersion ?? ''}, but answered with ${known}.`);
  }
  if (!cert !== !key) throw new Error('printed a certificate or a key without the other.');
  const expiry = Date.parse(expirationTimestamp ?? goZeroTime);
  if (Number.isNaN(expiry)) throw new Error('printed an expirationTimestamp that is not a time.');
  return {
    headers: bearer(token),
    cert: cert || undefined,
    key: key || undefined,
    renewAt: expiry === Date.parse(goZeroTime) ? Infinity : expiry,
  };
}

/**
 * Runs a credential plugin as client-go does.
 *
 * @param cluster What a plugin that asks for it is told about the cluster.
 */
export async function runExecPlugin(
  plugin: ExecPlugin,
  cluster: object,
  signal: AbortSignal,
): Promise<Credentials> {
  try {
    if (!apiVersions.includes(plugin.apiVersion ?? '')) {
      throw new Error(`needs the apiVersion ${apiVersions.join(' or ')} in the kubeconfig.`);
    }
    const output = await run(plugin, isInteractive(plugin), cluster, signal).catch(
      (error: unknown) => {
        const { code, message } = error as NodeJS.ErrnoException;
        const hint = plugin.installHint ?? '';
        throw new Error(
          code === 'ENOENT' ? `was not found. ${hint}` : `failed: ${code ?? message}`,
        );
      },
    );
    return credentialsIn(output, plugin);
  } catch (error) {
    throw new CredentialsError(
      `The credential plugin ${plugin.command} ${(error as Error).message}`.trim(),
    );
  }
}
