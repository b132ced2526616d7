import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { vi } from 'vitest';

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

export interface CliOptions {
  stdin?: string | Uint8Array;
  cwd?: string;
  env?: Record<string, string>;
}

/** Starts `kube-apply` from its source. It finds no cluster unless the arguments name one. */
export function spawnCli(args: readonly string[], { stdin = '', cwd, env }: CliOptions = {}) {
  const child = spawn(process.execPath, ['--import', tsx, local('../../src/cli/bin.ts'), ...args], {
    cwd,
    env: {
      ...process.env,
      TSX_TSCONFIG_PATH: local('../../tsconfig.json'),
      KUBECONFIG: local('no-such-kubeconfig'),
      KUBERNETES_SERVICE_HOST: '',
      ...env,
    },
  });
  // A command may exit without reading its input.
  child.stdin.on('error', () => undefined).end(stdin);
  return child;
}

/** Runs `kube-apply` to its end. */
export async function runCli(args: readonly string[], options?: CliOptions) {
  const child = spawnCli(args, options);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { code: code as number | null, stdout, stderr };
}

/**
 * Runs `kube-apply` in this process, which is many times quicker. It takes over the process's
 * output, so only one may run at a time, and it cannot be given standard input.
 */
export async function runCliHere(args: readonly string[], { terminal = false } = {}) {
  const { runProgram } = await import('../../src/cli/program.js');
  const output = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) => {
    const write = (piece: unknown) => Boolean((output[name] += String(piece)));
    const stream = { write, isTTY: terminal, columns: 200, hasColors: () => terminal };
    return vi.spyOn(process, name, 'get').mockReturnValue(stream as never);
  });
  vi.stubEnv('KUBECONFIG', local('no-such-kubeconfig'));
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
  vi.stubEnv('FORCE_COLOR', undefined);
  vi.stubEnv('TERM', 'xterm');
  try {
    await runProgram(args);
    return { code: Number(process.exitCode ?? 0), ...output };
  } finally {
    process.exitCode = undefined;
    vi.unstubAllEnvs();
    for (const spy of spies) spy.mockRestore();
  }
}
