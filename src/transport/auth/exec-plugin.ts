import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { CredentialsError } from '../errors.js';
import { bearer, type Credentials } from './endpoint.js';

/** A kubeconfig user's `exec` entry. */
export interface ExecPlugin {
  readonly apiVersion?: string;
  readonly command: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly installHint?: string;
  readonly interactiveMode?: string;
  readonly provideClusterInfo?: boolean;
}

interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** Long enough for a person to log in through a browser. */
const timeoutMs = 5 * 60_000;

function statusIn(output: string): ExecStatus | undefined {
  try {
    return (JSON.parse(output) as { status?: ExecStatus }).status;
  } catch {
    // The parser's error would quote the credentials.
    return undefined;
  }
}

async function run(plugin: ExecPlugin, cluster: object, signal: AbortSignal): Promise<string> {
  const interactive = plugin.interactiveMode !== 'Never' && isatty(0);
  const info = {
    apiVersion: plugin.apiVersion,
    kind: 'ExecCredential',
    spec: { interactive, cluster: plugin.provideClusterInfo ? cluster : undefined },
  };
  const added = Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value]));
  const child = spawn(plugin.command, plugin.args ?? [], {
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
    const [output] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    if (child.exitCode !== 0)
      throw new Error(`exit status ${child.exitCode ?? child.signalCode ?? ''}`);
    return output;
  } finally {
    clearTimeout(timer);
    child.stdout.destroy();
  }
}

/**
 * Runs a credential plugin as kubectl does. client-node's runner passes no `KUBERNETES_EXEC_INFO`,
 * hides prompts and the expiry, cannot be stopped, and keeps a token that the server has refused.
 *
 * @param cluster What a plugin that asks for it is told about the cluster.
 */
export async function runExecPlugin(
  plugin: ExecPlugin,
  cluster: object,
  signal: AbortSignal,
): Promise<Credentials> {
  const subject = `The credential plugin ${plugin.command}`;
  const output = await run(plugin, cluster, signal).catch((error: unknown) => {
    const { code, message } = error as NodeJS.ErrnoException;
    const fault =
      code === 'ENOENT'
        ? `was not found. ${plugin.installHint ?? ''}`
        : `failed: ${code ?? message}`;
    throw new CredentialsError(`${subject} ${fault}`.trim());
  });
  const status = statusIn(output);
  if (!status?.token && !status?.clientCertificateData) {
    throw new CredentialsError(
      `${subject} printed no ExecCredential with a token or a certificate.`,
    );
  }
  return {
    headers: bearer(status.token),
    cert: status.clientCertificateData,
    key: status.clientKeyData,
    renewAt: Date.parse(status.expirationTimestamp ?? '') || Infinity,
  };
}
