import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readJob, report } from './report.js';

const { library, folder } = readJob();

async function read(): Promise<{ metadata?: { name?: string } }[]> {
  if (library === 'kube-apply') return (await import('kube-apply/manifest')).readManifests(folder);
  const { loadAllYaml } = await import('@kubernetes/client-node');
  return readdirSync(folder).flatMap((name) =>
    loadAllYaml(readFileSync(join(folder, name), 'utf8')),
  );
}

report({ result: (await read()).map(({ metadata }) => metadata?.name).sort() });
