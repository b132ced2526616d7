import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import {
  ApplySetError,
  type ApplySetResult,
  type ClientOptions,
  connect,
} from '../../src/index.js';
import { createNamespace, sharedServer } from '../support/cluster.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { kubectlProgram } from '../support/programs.js';
import { rawRequest } from '../support/raw-request.js';

/** A client with a namespace of its own, behind a proxy that records its requests. */
export async function setUp(options: Partial<ClientOptions> = {}) {
  const { access } = sharedServer();
  const namespace = await createNamespace();
  const proxy = await startFaultProxy(access);
  const warnings: string[] = [];
  const onWarning = (message: string) => void warnings.push(message);
  const base = { fieldManager: 'shop', namespace, onWarning, ...options };
  const client = await connect({ server: proxy.server, token: access.token, ...base });
  onTestFinished(async () => {
    await client.close();
    await proxy.close();
  });
  const raw = (method: string, path: string, body?: unknown) => {
    const full = path.startsWith('/') ? path : `/api/v1/namespaces/${namespace}/${path}`;
    const type = method === 'PATCH' ? 'application/merge-patch+json' : undefined;
    return rawRequest(access, method, full, body, type);
  };
  /** The names in a collection. */
  const names = async (path: string): Promise<string[]> =>
    (await raw('GET', path)).json.items.map(
      (item: { metadata: { name: string } }) => item.metadata.name,
    );
  const writes = () => proxy.requests.filter(({ method }) => method !== 'GET');
  return { client, namespace, proxy, warnings, raw, names, writes };
}

/** `Kind/name outcome` for each result. */
export function outcomes({ results, pruned }: ApplySetResult): string[] {
  return [...results, ...pruned].map(({ kind, name, outcome }) => `${kind}/${name} ${outcome}`);
}

export async function failureOf(call: Promise<unknown>): Promise<ApplySetError> {
  const end = await call.catch((error: unknown) => error);
  if (end instanceof ApplySetError) return end;
  throw new Error('expected an ApplySetError', { cause: end });
}

/** Runs kubectl against the shared server, with its support for apply sets turned on. */
export function kubectl(args: string[], ...objects: object[]) {
  const { kubeconfig } = sharedServer();
  const flags = [
    '--kubeconfig',
    kubeconfig,
    '--cache-dir',
    join(dirname(kubeconfig), 'kubectl-cache'),
  ];
  const env = { ...process.env, KUBECTL_APPLYSET: 'true' };
  return new Promise<{ ok: boolean; stdout: string; stderr: string }>((resolve) => {
    execFile(kubectlProgram()!, [...args, ...flags], { env }, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr }),
    )
      .stdin?.on('error', () => undefined)
      .end(objects.map((object) => JSON.stringify(object)).join('\n'));
  });
}
