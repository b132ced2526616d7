import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { sharedServer } from '../support/cluster.js';
import { kubectlProgram } from '../support/programs.js';

export const hasKubectl = kubectlProgram() !== undefined;

/** Runs `kubectl apply` on a manifest against the shared server. */
export function kubectlApply(manifest: unknown, namespace: string, ...flags: string[]) {
  const { kubeconfig } = sharedServer();
  const cache = join(dirname(kubeconfig), 'kubectl-cache');
  const args = [
    'apply',
    '--kubeconfig',
    kubeconfig,
    '--cache-dir',
    cache,
    '-n',
    namespace,
    '-f',
    '-',
  ];
  return new Promise<{ ok: boolean; stdout: string; stderr: string }>((resolve) => {
    execFile(kubectlProgram()!, [...args, ...flags], (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr }),
    ).stdin?.end(JSON.stringify(manifest));
  });
}
