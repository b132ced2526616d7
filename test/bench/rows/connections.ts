// A start with each way to find the cluster, the one-file bundle, and single commands beside kubectl.
import { execFile } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { formatYaml } from '../../../src/manifest/format-yaml.js';
import type { ApiServer } from '../../support/api-server.js';
import { kubectlProgram } from '../../support/programs.js';
import { cli, compare, measure, node, save, scratch, work } from '../harness.js';
import { deployment } from '../inputs.js';

/** The server's kubeconfig as kubectl would have written it. */
function yamlKubeconfig({ kubeconfig }: ApiServer) {
  return {
    KUBECONFIG: save('kubeconfig.yaml', formatYaml(JSON.parse(readFileSync(kubeconfig, 'utf8')))),
  };
}

export async function kubeconfig(server: ApiServer) {
  const job = {
    access: server.access,
    object: deployment('default', 'start'),
    count: 1,
    concurrency: 1,
  };
  const start = (library: string, env?: Record<string, string>) => () =>
    work('apply', { ...job, library, useKubeconfig: env !== undefined }, env);
  const yaml = yamlKubeconfig(server);
  await compare('Start and apply once, by source of credentials', ['CPU ms', 'peak MB'], {
    'kube-apply, YAML kubeconfig': start('kube-apply', yaml),
    'kube-apply, token': start('kube-apply'),
    'client-node, YAML kubeconfig': start('client-node', yaml),
  });
}

export async function bundle(server: ApiServer) {
  const object = JSON.stringify(deployment('default', 'bundled'));
  const programs = {
    'kube-apply': `import { connect } from 'kube-apply';
      import { Deployment } from 'kube-apply/v1.34/apps/v1';
      const client = await connect({ fieldManager: 'bench' });
      console.log((await client.apply(Deployment, ${object})).metadata.name);`,
    'client-node': `import { KubeConfig, KubernetesObjectApi, PatchStrategy } from '@kubernetes/client-node';
      const config = new KubeConfig();
      config.loadFromDefault();
      const applied = await KubernetesObjectApi.makeApiClient(config)
        .patch(${object}, undefined, undefined, 'bench', true, PatchStrategy.ServerSideApply);
      console.log(applied.metadata.name);`,
  };
  const contenders = Object.entries(programs).map(([name, source]) => {
    const outfile = join(scratch, `${name}.bundle.mjs`);
    // client-node's bundle does not start without this line.
    const js =
      name === 'client-node'
        ? "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);"
        : '';
    const flags = { bundle: true, platform: 'node', format: 'esm', minify: true } as const;
    buildSync({
      ...flags,
      entryPoints: [save(`${name}.program.js`, source)],
      outfile,
      banner: { js },
      tsconfigRaw: {},
    });
    const run = async () => {
      const sample = await measure([outfile], yamlKubeconfig(server));
      return { ...sample, kB: statSync(outfile).size / 1000, result: sample.stdout };
    };
    return [name, run] as const;
  });
  await compare(
    'The same program as one minified file',
    ['kB', 'CPU ms', 'peak MB'],
    Object.fromEntries(contenders),
  );
}

export async function kubectl(server: ApiServer) {
  const program = kubectlProgram();
  if (!program)
    throw new Error('This row needs kubectl. Install micromamba, or set KUBEBUILDER_ASSETS.');
  const env = { ...yamlKubeconfig(server), PATH: process.env.PATH, HOME: scratch };

  /** Times any program, with the shell's own account of its children's CPU time. */
  async function time(command: string[]) {
    const started = performance.now();
    const script = '"$@" && times >&2';
    const { stdout, stderr } = await promisify(execFile)(
      'bash',
      ['-c', script, 'bash', ...command],
      { env },
    );
    const wall = performance.now() - started;
    const children = [...stderr.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2);
    const seconds = children.reduce(
      (sum, [, minutes, rest]) => sum + Number(minutes) * 60 + Number(rest),
      0,
    );
    return {
      'wall ms': wall,
      'CPU ms': seconds * 1000,
      result: stdout.includes('single') || undefined,
    };
  }

  const changed = () => ({ metadata: { annotations: { change: crypto.randomUUID() } } });
  const apply = () => {
    const object = deployment('default', 'single');
    const file = save(
      'single.yaml',
      formatYaml({ ...object, metadata: { ...object.metadata, ...changed().metadata } }),
    );
    return ['apply', '--server-side', '--force-conflicts', '--field-manager=bench', '-f', file];
  };
  const patch = () => ['patch', 'deployment/single', '-p', JSON.stringify(changed())];
  const commands: Record<string, [ours: () => string[], theirs: () => string[]]> = {
    apply: [apply, apply],
    patch: [patch, patch],
    owners: [
      () => ['owners', 'deployment/single'],
      () => ['get', 'deployment/single', '-o=yaml', '--show-managed-fields'],
    ],
  };
  for (const [name, [ours, theirs]] of Object.entries(commands)) {
    const contenders = {
      'kube-apply': () => time([node, cli, ...ours()]),
      kubectl: () => time([program, ...theirs()]),
    };
    // Both are timed with whatever they cache on disk already there.
    for (const run of Object.values(contenders)) await run();
    await compare(`${name}, one Deployment`, ['wall ms', 'CPU ms'], contenders);
  }
}
