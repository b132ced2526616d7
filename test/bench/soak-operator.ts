// The soak's operator, in a process of its own, which answers each message with its figures. A Cache
// is a ConfigMap with a label, and has a ConfigMap, a Service and a StatefulSet as its children.
import { fileURLToPath } from 'node:url';
import { connect, runController, type Stored } from 'kube-apply';
import { ApplyStatefulSet, StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ApplyService, ConfigMap, Service } from 'kube-apply/v1.34/core/v1';

export interface OperatorFigures {
  /** After a full collection. */
  heapMb: number;
  rssMb: number;
  cpuSeconds: number;
  reconciles: number;
  failures: number;
}

const { access, namespace, resyncMs } = JSON.parse(process.env.SOAK_JOB!);
const client = await connect({ ...access, namespace, fieldManager: 'cache-operator' });
const finalizer = 'example.com/volumes';
let reconciles = 0;
let failures = 0;

function childrenOf(cache: Stored<typeof ConfigMap>) {
  const name = `${cache.metadata.name}-cache`;
  const labels = { cache: cache.metadata.name };
  const memory = `${cache.data?.memoryMb}Mi`;
  const container = {
    name: 'valkey',
    image: 'valkey/valkey:8',
    ports: [{ containerPort: 6379 }],
    resources: { limits: { memory } },
    volumeMounts: [{ name: 'settings', mountPath: '/etc/valkey' }],
  };
  const pod = { containers: [container], volumes: [{ name: 'settings', configMap: { name } }] };
  return [
    ApplyConfigMap(name)
      .withLabels(labels)
      .withData({ 'valkey.conf': `maxmemory ${memory}` }),
    ApplyService(name)
      .withLabels(labels)
      .withSpec({ clusterIP: 'None', selector: labels, ports: [{ port: 6379 }] }),
    ApplyStatefulSet(name)
      .withLabels(labels)
      .withSpec({
        serviceName: name,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: pod },
      }),
  ] as const;
}

const ours = { labelSelector: 'cache' };
const settings = client.informer(ConfigMap, ours);
const services = client.informer(Service, ours);
const servers = client.informer(StatefulSet, ours);

/** What `applyChildren` does here, for a baseline that lacks it. */
async function applyOneByOne(cache: Stored<typeof ConfigMap>) {
  const [configMap, service, statefulSet] = childrenOf(cache);
  const ref = { name: `${cache.metadata.name}-cache` };
  return [
    await client.apply(configMap.withController(cache), { current: settings.get(ref) }),
    await client.apply(service.withController(cache), { current: services.get(ref) }),
    await client.apply(statefulSet.withController(cache), { current: servers.get(ref) }),
  ] as const;
}

process.on('message', () => {
  globalThis.gc!();
  const { heapUsed, rss } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  const usage = { heapMb: heapUsed / 1e6, rssMb: rss / 1e6, cpuSeconds: (user + system) / 1e6 };
  process.send!({ ...usage, reconciles, failures } satisfies OperatorFigures);
});
process.on('disconnect', () => process.exit());
process.send!(fileURLToPath(import.meta.resolve('kube-apply')));

await runController({
  for: client.informer(ConfigMap, { labelSelector: { role: 'cache' } }),
  owns: [settings, services, servers],
  resyncMs,
  async reconcile(cache, { applyChildren }) {
    if (cache.metadata.deletionTimestamp) {
      await client.removeFinalizer(ConfigMap, cache, finalizer);
      return;
    }
    const current = await client.addFinalizer(ConfigMap, cache, finalizer);
    const [, , { spec }] = await (applyChildren?.(childrenOf(cache)) ?? applyOneByOne(cache));
    const { name, uid } = cache.metadata;
    const annotations = { status: `${spec?.replicas} servers of ${cache.data?.memoryMb}Mi` };
    await client.apply(ApplyConfigMap(name).withMetadata({ uid, annotations }), { current });
    reconciles++;
  },
  onError(error) {
    if (failures++ < 5) console.error(`A reconcile failed: ${error.message}`);
  },
});
