// The rows on a whole operator.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import type { Client } from 'kube-apply';
import { type ApiServer, startApiServer } from 'kube-apply/testing';
import { ApplyConfigMap } from 'kube-apply/v1.36/core/v1';
import { ApplyCache, Cache } from '../../../examples/operator/src/generated/example.com/v1.js';
import { installExampleOperator } from '../../support/example-operator.js';
import { compare, flags, node, root, scratch, work } from '../harness.js';
import { throughRelay } from './apply-set.js';

const scale = Number(process.env.KUBE_APPLY_BENCH_SCALE ?? 1);
const banner =
  "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";

/** The example operator of a checkout, as one file. */
function bundle(checkout: string, name: string): string {
  const outfile = join(scratch, `${name}.mjs`);
  const entryPoints = [resolve(checkout, 'examples/operator/src/main.ts')];
  buildSync({
    entryPoints,
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    banner: { js: banner },
  });
  return outfile;
}

async function allHaveStatus(user: Client, count: number) {
  const done = new Set<string>();
  for await (const { object } of user.watch(Cache)) {
    if (object.status && done.add(object.metadata.name).size === count) return done.size;
  }
  return done.size;
}

/** Each run has a server of its own, since a used one is slower. */
async function converge(program: string, count: number) {
  const server = await startApiServer();
  let operator: ChildProcess | undefined;
  try {
    const kubeconfig = join(scratch, 'operator.kubeconfig');
    await installExampleOperator(server.access, kubeconfig);
    const user = await server.client({ fieldManager: 'user' });
    await user.applySet(
      Array.from({ length: count }, (_, index) =>
        ApplyCache(`c${index}`).withSpec({ image: 'valkey:8' }),
      ),
    );

    return await throughRelay({ ...server, kubeconfig }, async (relayed) => {
      const started = performance.now();
      const env = { KUBECONFIG: relayed, PORT: '0', LISTEN_ADDRESS: '127.0.0.1' };
      operator = spawn(node, [program], { env, stdio: 'ignore' });
      const exited = once(operator, 'exit').then(() => undefined);
      const result = await Promise.race([allHaveStatus(user, count), exited]);
      return { result, seconds: (performance.now() - started) / 1000 };
    });
  } finally {
    operator?.kill('SIGKILL');
    await server.stop();
  }
}

export async function convergence() {
  const count = 1000 * scale;
  const programs = {
    'kube-apply': bundle(root, 'operator'),
    ...(flags.baseline && { baseline: bundle(flags.baseline, 'baseline') }),
  };
  await compare(
    `The example operator converges on ${count.toLocaleString('en')} objects, 20 ms from the server`,
    ['seconds'],
    Object.fromEntries(
      Object.entries(programs).map(([name, program]) => [name, () => converge(program, count)]),
    ),
  );
}

export async function failover(server: ApiServer) {
  const count = 10_000 * scale;
  const client = await server.client({ fieldManager: 'bench' });
  const data = { text: 'x'.repeat(1000) };
  await client.applySet(
    Array.from({ length: count }, (_, index) => ApplyConfigMap(`c${index}`).withData(data)),
  );
  const run = (isWarm: boolean) => () => work('failover', { access: server.access, isWarm });
  await compare(
    `From winning the Lease to the first reconcile, with ${count.toLocaleString('en')} objects`,
    ['wait ms'],
    {
      runOperator: run(true),
      'runAsLeader, listing from nothing': run(false),
    },
  );
}
