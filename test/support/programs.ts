import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** The Kubernetes release that tests run against, unless they name another. */
export const defaultRelease = '1.34.3';

const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'kube-apply');

/** The `bin` folder of conda-forge packages, installed on first use; undefined without conda. */
export function condaPrograms(...packages: string[]): string | undefined {
  const prefix = join(cache, packages.join('-').replaceAll('=', '-'));
  const bin = join(prefix, 'bin');
  if (existsSync(bin)) return bin;
  for (const installer of ['micromamba', 'conda']) {
    const args = ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge'];
    const run = spawnSync(installer, [...args, ...packages], { encoding: 'utf8' });
    if (run.error) continue;
    if (run.status === 0) return bin;
    throw new Error(`${installer} could not install ${packages.join(' ')}:\n${run.stderr}`);
  }
  return undefined;
}

/** The folder that holds `kube-apiserver` and `etcd` for a release, if there is a way to get one. */
export function serverPrograms(release?: string): string | undefined {
  const assets = process.env.KUBEBUILDER_ASSETS;
  if (assets && (!release || releaseIn(assets) === release)) return assets;
  return condaPrograms(`kubernetes-server=${release ?? defaultRelease}`, 'etcd');
}

function releaseIn(folder: string): string | undefined {
  const run = spawnSync(join(folder, 'kube-apiserver'), ['--version'], { encoding: 'utf8' });
  return /\d+\.\d+\.\d+/.exec(run.stdout ?? '')?.[0];
}

/** The path of `kubectl`, if there is a way to get it. */
export function kubectlProgram(): string | undefined {
  const assets = process.env.KUBEBUILDER_ASSETS;
  if (assets && existsSync(join(assets, 'kubectl'))) return join(assets, 'kubectl');
  const bin = condaPrograms(`kubernetes-client=${defaultRelease}`);
  return bin && join(bin, 'kubectl');
}
