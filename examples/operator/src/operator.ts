import { type Client, conditionFor, type ControllerOptions, type Stored } from 'kube-apply';
import { StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, PersistentVolumeClaim, Service } from 'kube-apply/v1.34/core/v1';
import { cacheLabel, childrenOf, port } from './children.js';
import { ApplyCache, Cache } from './generated/example.com/v1.js';

export const finalizer = 'example.com/volumes';

function statusOf(cache: Stored<typeof Cache>, servers: Stored<typeof StatefulSet>) {
  const { name, namespace, uid, generation } = cache.metadata;
  const wanted = servers.spec?.replicas ?? 1;
  const { readyReplicas = 0, updatedReplicas = 0, observedGeneration } = servers.status ?? {};
  const isReady =
    observedGeneration === servers.metadata.generation &&
    Math.min(readyReplicas, updatedReplicas) >= wanted;
  const ready = conditionFor(cache, {
    type: 'Ready',
    status: isReady ? 'True' : 'False',
    reason: isReady ? 'Running' : 'Starting',
    message: `${readyReplicas} of ${wanted} servers are ready`,
    observedGeneration: generation,
  });
  // With the uid, this status cannot land on a later Cache of the same name.
  return ApplyCache(name, namespace)
    .withMetadata({ uid })
    .withStatus({ address: `${servers.metadata.name}.${namespace}:${port}`, conditions: [ready] });
}

/** The informers and the reconciler of the operator, for `runController`. */
export function cacheController(client: Client): ControllerOptions<typeof Cache> {
  const ours = { allNamespaces: true, labelSelector: cacheLabel };
  const configMaps = client.informer(ConfigMap, ours);
  const services = client.informer(Service, ours);
  const statefulSets = client.informer(StatefulSet, ours);

  return {
    for: client.informer(Cache, { allNamespaces: true }),
    owns: [configMaps, services, statefulSets],

    async reconcile(cache, { signal }) {
      const { ref, labels, configMap, service, statefulSet } = childrenOf(cache);

      if (cache.metadata.deletionTimestamp) {
        // Kubernetes deletes the children, but not the volumes that the StatefulSet claimed.
        const claims = { namespace: ref.namespace, labelSelector: labels, signal };
        await client.deleteCollection(PersistentVolumeClaim, claims);
        await client.removeFinalizer(Cache, cache, finalizer, { signal });
        return;
      }
      const current = await client.addFinalizer(Cache, cache, finalizer, { signal });

      // Given the current object, an apply that would change nothing sends nothing.
      const options = { force: true, signal };
      await client.apply(configMap, { ...options, current: configMaps.get(ref) });
      await client.apply(service, { ...options, current: services.get(ref) });
      const servers = await client.apply(statefulSet, {
        ...options,
        current: statefulSets.get(ref),
      });
      await client.applyStatus(statusOf(cache, servers), { ...options, current });
    },
  };
}
