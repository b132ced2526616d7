import {
  type Client,
  conditionFor,
  type ControllerOptions,
  generationChanged,
  readiness,
  related,
} from 'kube-apply';
import { StatefulSet } from 'kube-apply/v1.36/apps/v1';
import { ConfigMap, PersistentVolumeClaim, Secret, Service } from 'kube-apply/v1.36/core/v1';
import { NetworkPolicy } from 'kube-apply/v1.36/networking.k8s.io/v1';
import * as child from './children.js';
import { VerticalPodAutoscaler } from './generated/autoscaling.k8s.io/v1.js';
import { ApplyCache, Cache } from './generated/example.com/v1.js';

export const finalizer = 'example.com/volumes';

/** The informers and the reconciler of the operator. */
export function cacheController(client: Client): ControllerOptions<typeof Cache> {
  const caches = client.informer(Cache, {
    allNamespaces: true,
    indexes: { secret: ({ metadata, spec }) => `${metadata.namespace}/${spec.passwordSecret}` },
  });
  const secrets = client.informer(Secret, { allNamespaces: true, metadataOnly: true });
  const ours = { allNamespaces: true, labelSelector: child.cacheLabel };
  const autoscalers = client.informer(VerticalPodAutoscaler, { ...ours, waitForCrd: true });

  return {
    name: 'caches',
    for: caches,
    filter: generationChanged,
    concurrency: 16,
    owns: [
      autoscalers,
      ...[StatefulSet, Service, ConfigMap, NetworkPolicy].map((kind) =>
        client.informer(kind, ours),
      ),
    ],
    watches: [
      related(secrets, ({ metadata: { namespace, name } }) =>
        caches.byIndex('secret', `${namespace}/${name}`).map(({ metadata }) => metadata),
      ),
    ],

    async reconcile(cache, { applyChildren, recordEvent }) {
      const { name, namespace, uid, generation, deletionTimestamp } = cache.metadata;
      if (deletionTimestamp) {
        // Kubernetes deletes the children, but not the volumes that the StatefulSet claimed.
        await client.deleteCollection(PersistentVolumeClaim, {
          namespace,
          labelSelector: child.labelsOf(cache),
        });
        await client.removeFinalizer(Cache, cache, finalizer);
        return;
      }
      const current = await client.addFinalizer(Cache, cache, finalizer);

      const { passwordSecret, allowFrom } = cache.spec;
      const secret = passwordSecret ? secrets.get({ name: passwordSecret, namespace }) : undefined;
      const [servers] = await applyChildren([
        child.statefulSet(cache, secret?.metadata.resourceVersion),
        child.service(cache),
        child.configMap(cache),
        allowFrom && child.networkPolicy(cache),
        autoscalers.served && child.autoscaler(cache),
      ]);
      if (passwordSecret && !secret) {
        recordEvent({
          type: 'Warning',
          reason: 'SecretMissing',
          message: `There is no Secret ${passwordSecret}`,
        });
      }

      const { status, reason: message } = readiness(servers);
      const ready = conditionFor(cache, {
        type: 'Ready',
        status: status === 'ready' ? 'True' : 'False',
        reason: status === 'ready' ? 'Running' : 'Starting',
        message,
        observedGeneration: generation,
      });
      // With the uid, this status cannot land on a later Cache of the same name.
      const address = `${servers.metadata.name}.${namespace}:${child.port}`;
      const update = ApplyCache(name, namespace).withMetadata({ uid });
      await client.applyStatus(update.withStatus({ address, conditions: [ready] }), {
        current,
        force: true,
      });
    },
  };
}
