import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { condaPrograms } from '../support/programs.js';

const run = promisify(execFile);

async function share(node: string, project: string) {
  const script = 'test/transport/share-kube-config.ts';
  const args = [script, project, sharedServer().kubeconfig, await createNamespace()];
  return (await run(node, ['--import', 'tsx', ...args])).stdout.trim();
}

describeCluster('one KubeConfig for both clients', () => {
  it('works with client-node 1.4', async () => {
    expect(await share(process.execPath, process.cwd())).toBe(process.version);
  });

  it('works with client-node 2 on Node 24', async ({ skip }) => {
    const bin = condaPrograms('nodejs=24');
    if (!bin) return skip('Node 24 comes from micromamba or conda.');
    // Kept beside that Node, so that an ordinary install does not fetch a second client-node.
    const project = join(bin, '../client-node-2');
    if (!existsSync(join(project, 'package-lock.json'))) {
      await run('npm', [
        'install',
        '--prefix',
        project,
        '--ignore-scripts',
        '@kubernetes/client-node@2',
      ]);
    }
    expect(await share(join(bin, 'node'), project)).toMatch(/^v24\./);
  });
});
