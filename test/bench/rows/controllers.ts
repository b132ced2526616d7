// The rows on controllers.
import type { ApiServer } from 'kube-apply/testing';
import { ConfigMap, Namespace } from 'kube-apply/v1.34/core/v1';
import { compare, work } from '../harness.js';

export async function resync(server: ApiServer) {
  const [namespace, count] = ['resync', 10_000 * Number(process.env.KUBE_APPLY_BENCH_SCALE ?? 1)];
  const client = await server.client({ namespace, fieldManager: 'bench' });
  await client.apply(Namespace, { metadata: { name: namespace } });
  const indexes = Array(count).keys();
  async function create() {
    for (const index of indexes)
      await client.create(ConfigMap, { metadata: { name: `c${index}` } });
  }
  await Promise.all(Array.from({ length: 16 }, create));
  const run = (queue: string) => () => work('resync', { access: server.access, namespace, queue });
  await compare(
    `A changed object's wait during a resync of ${count.toLocaleString('en')}`,
    ['wait ms', 'reconciles before it'],
    { 'kube-apply': run('kube-apply'), 'first in, first out': run('fifo') },
  );
}
