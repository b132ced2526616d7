import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { condaPrograms, defaultRelease } from '../../src/testing/api-server/programs.js';

export * from '../../src/testing/api-server/programs.js';

/** The path of `kubectl`, if there is a way to get it. */
export function kubectlProgram(): string | undefined {
  const assets = process.env.KUBEBUILDER_ASSETS;
  if (assets && existsSync(join(assets, 'kubectl'))) return join(assets, 'kubectl');
  const bin = condaPrograms(`kubernetes-client=${defaultRelease}`);
  return bin && join(bin, 'kubectl');
}
