import { createHash } from 'node:crypto';
import type { Stored } from 'kube-apply';
import { ApplyStatefulSet } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ApplyContainer, ApplyService } from 'kube-apply/v1.34/core/v1';
import type { Cache } from './generated/example.com/v1.js';

export const port = 6379;

/** Every object that the operator makes has this label, with the name of its Cache. */
export const cacheLabel = 'example.com/cache';

/** The objects that a Cache consists of, with only the fields that the operator cares about. */
export function childrenOf(cache: Stored<typeof Cache>) {
  const { namespace } = cache.metadata;
  const name = `${cache.metadata.name}-cache`;
  const labels = { [cacheLabel]: cache.metadata.name };
  const settings = `maxmemory ${cache.spec.memoryMb}mb\nmaxmemory-policy ${cache.spec.eviction}\n`;

  const configMap = ApplyConfigMap(name, namespace).withData({ 'valkey.conf': settings });

  const service = ApplyService(name, namespace).withSpec({
    clusterIP: 'None',
    selector: labels,
    ports: [{ name: 'valkey', port }],
  });

  const container = ApplyContainer('valkey')
    .withImage(cache.spec.image)
    .withArgs('/etc/valkey/valkey.conf')
    .withPorts({ name: 'valkey', containerPort: port })
    .withVolumeMounts(
      { name: 'settings', mountPath: '/etc/valkey' },
      { name: 'data', mountPath: '/data' },
    );

  // There is no `replicas` here, so it belongs to whoever scales the StatefulSet.
  const statefulSet = ApplyStatefulSet(name, namespace).withSpec((spec) =>
    spec
      .withServiceName(name)
      .withSelector({ matchLabels: labels })
      .withVolumeClaimTemplates({
        metadata: { name: 'data' },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      })
      .withTemplate((template) =>
        template
          .withLabels(labels)
          // A change here restarts the servers, which read their settings only once.
          .withAnnotations({
            'example.com/settings': createHash('sha256').update(settings).digest('hex'),
          })
          .withSpec((pod) =>
            pod.withContainers(container).withVolumes({ name: 'settings', configMap: { name } }),
          ),
      ),
  );

  return {
    ref: { name, namespace },
    labels,
    configMap: configMap.withLabels(labels).withController(cache),
    service: service.withLabels(labels).withController(cache),
    statefulSet: statefulSet.withLabels(labels).withController(cache),
  };
}
