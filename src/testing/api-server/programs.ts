import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { KubeApplyError } from '../../internal/errors.js';

/** The Kubernetes release that is installed unless another is named. */
export const defaultRelease = '1.34.3';

function findInstaller(): string | undefined {
  return ['micromamba', 'conda'].find((name) => !spawnSync(name, ['--version']).error);
}

/**
 * The `bin` folder of conda-forge packages, installed on first use; undefined without conda. Each
 * process installs into a folder of its own and publishes it with a link, which is atomic, so no
 * test ever sees half an install, even after one was interrupted.
 */
export function condaPrograms(...packages: string[]): string | undefined {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kube-apply');
  const link = join(cache, packages.join('-').replaceAll('=', '-'));
  const bin = join(link, 'bin');
  if (existsSync(bin)) return bin;
  const installer = findInstaller();
  if (!installer) return undefined;

  mkdirSync(cache, { recursive: true });
  const own = mkdtempSync(`${link}.`);
  const prefix = join(own, 'env');
  const args = ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge'];
  const run = spawnSync(installer, [...args, ...packages], { encoding: 'utf8' });
  try {
    if (run.status !== 0) {
      throw new KubeApplyError(
        `${installer} could not install ${packages.join(' ')}:\n${run.stderr}`,
      );
    }
    symlinkSync(prefix, link);
  } catch (error) {
    rmSync(own, { recursive: true, force: true });
    // Another process may have been quicker.
    if (!existsSync(bin)) throw error;
  }
  return bin;
}

/** The folder that holds `kube-apiserver` and `etcd` for a release, if there is a way to get one. */
export function serverPrograms(release?: string): string | undefined {
  const assets = process.env.KUBEBUILDER_ASSETS;
  if (assets && (!release || releaseIn(assets) === release)) return assets;
  return condaPrograms(`kubernetes-server=${release ?? defaultRelease}`, 'etcd');
}

function releaseIn(folder: string): string | undefined {
  const run = spawnSync(join(folder, 'kube-apiserver'), ['--version'], { encoding: 'utf8' });
  return /\d+\.\d+\.\d+/.exec(run.error ? '' : run.stdout)?.[0];
}
