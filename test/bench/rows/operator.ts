// The rows on a whole operator.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import type { Client, Configuration, KubeObject, Stored } from 'kube-apply';
import { type ApiServer, startApiServer } from 'kube-apply/testing';
import { ApplyConfigMap } from 'kube-apply/v1.36/core/v1';
import { configMap, service, statefulSet } from '../../../examples/operator/src/children.js';
import { ApplyCache, Cache } from '../../../examples/operator/src/generated/example.com/v1.js';
import { finalizer } from '../../../examples/operator/src/operator.js';
import { targetPath } from '../../../src/transport/request.js';
import { installExampleOperator } from '../../support/example-operator.js';
import { rawRequest } from '../../support/raw-request.js';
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

/** Makes the objects converge, and resolves once `converged` has. */
type Converger = (
  server: ApiServer,
  caches: Stored<typeof Cache>[],
  converged: () => Promise<number>,
) => Promise<number | undefined>;

const running =
  (program: string): Converger =>
  (server, _, converged) =>
    throughRelay(server, async (relayed) => {
      const env = { KUBECONFIG: relayed, PORT: '0', LISTEN_ADDRESS: '127.0.0.1' };
      const operator = spawn(node, [program], { env, stdio: 'ignore' });
      const exited = once(operator, 'exit').then(() => undefined);
      return Promise.race([converged(), exited]).finally(() => operator.kill('SIGKILL'));
    });

/** The operator's five writes for each object, with no operator, no informers and no latency. */
const writesAlone: Converger = async ({ access }, caches, converged) => {
  async function apply(config: Configuration, subresource?: string) {
    const { name } = (config.toJSON() as KubeObject).metadata;
    const path = targetPath({ resource: config.resource, namespace: 'default', name, subresource });
    const type = 'application/apply-patch+yaml';
    const answer = await rawRequest(access, 'PATCH', `${path}?fieldManager=bare`, config, type);
    if (answer.status >= 300) throw new Error(answer.text);
  }
  const queue = caches.values();
  async function drain() {
    for (const cache of queue) {
      await apply(ApplyCache(cache.metadata.name).withFinalizers(finalizer));
      for (const child of [configMap, service, statefulSet])
        await apply(child(cache).withController(cache));
      await apply(ApplyCache(cache.metadata.name).withStatus({ address: 'cache:6379' }), 'status');
    }
  }
  const [result] = await Promise.all([converged(), ...Array.from({ length: 32 }, drain)]);
  return result;
};

/** Each run has a server of its own, since a used one is slower. */
async function converge(converger: Converger, count: number) {
  const server = await startApiServer();
  try {
    const kubeconfig = join(scratch, 'operator.kubeconfig');
    await installExampleOperator(server.access, kubeconfig);
    const user = await server.client({ fieldManager: 'user' });
    await user.applySet(
      Array.from({ length: count }, (_, index) =>
        ApplyCache(`c${index}`).withSpec({ image: 'valkey:8' }),
      ),
    );
    const { items } = await user.list(Cache);
    const started = performance.now();
    const result = await converger({ ...server, kubeconfig }, items, () =>
      allHaveStatus(user, count),
    );
    return { result, seconds: (performance.now() - started) / 1000 };
  } finally {
    await server.stop();
  }
}

export async function convergence() {
  const count = 1000 * scale;
  const convergers = {
    'kube-apply': running(bundle(root, 'operator')),
    'its writes alone, next to the server': writesAlone,
    ...(flags.baseline && { baseline: running(bundle(flags.baseline, 'baseline')) }),
  };
  await compare(
    `The example operator converges on ${count.toLocaleString('en')} objects, 20 ms from the server`,
    ['seconds'],
    Object.fromEntries(
      Object.entries(convergers).map(([name, converger]) => [
        name,
        () => converge(converger, count),
      ]),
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
