import type { Stored } from 'kube-apply';
import { ApplyStatefulSet } from 'kube-apply/v1.36/apps/v1';
import { ApplyConfigMap, ApplyContainer, ApplyService } from 'kube-apply/v1.36/core/v1';
import { ApplyNetworkPolicy } from 'kube-apply/v1.36/networking.k8s.io/v1';
import { ApplyVerticalPodAutoscaler } from './generated/autoscaling.k8s.io/v1.js';
import type { Cache } from './generated/example.com/v1.js';

// Each child has only the fields that the operator cares about. `applyChildren` adds the namespace
// and the controller reference.

type StoredCache = Stored<typeof Cache>;

export const port = 6379;

/** Every object that the operator makes has this label, with the name of its Cache. */
export const cacheLabel = 'example.com/cache';

export const labelsOf = (cache: StoredCache) => ({ [cacheLabel]: cache.metadata.name });

const nameOf = (cache: StoredCache) => `${cache.metadata.name}-cache`;

const settingsOf = ({ spec }: StoredCache) =>
  `maxmemory ${spec.memoryMb}mb\nmaxmemory-policy ${spec.eviction}\n`;

export const configMap = (cache: StoredCache) =>
  ApplyConfigMap(nameOf(cache))
    .withLabels(labelsOf(cache))
    .withData({ 'valkey.conf': settingsOf(cache) });

export const service = (cache: StoredCache) =>
  ApplyService(nameOf(cache))
    .withLabels(labelsOf(cache))
    .withSpec({ clusterIP: 'None', selector: labelsOf(cache), ports: [{ name: 'valkey', port }] });

export const networkPolicy = (cache: StoredCache) =>
  ApplyNetworkPolicy(nameOf(cache))
    .withLabels(labelsOf(cache))
    .withSpec({
      podSelector: { matchLabels: labelsOf(cache) },
      ingress: [{ from: [{ podSelector: { matchLabels: cache.spec.allowFrom } }] }],
    });

/** Only recommends resources, and changes none. */
export const autoscaler = (cache: StoredCache) =>
  ApplyVerticalPodAutoscaler(nameOf(cache))
    .withLabels(labelsOf(cache))
    .withSpec({
      targetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: nameOf(cache) },
      updatePolicy: { updateMode: 'Off' },
    });

function container({ spec }: StoredCache) {
  const server = ApplyContainer('valkey')
    .withImage(spec.image)
    .withPorts({ name: 'valkey', containerPort: port })
    .withVolumeMounts(
      { name: 'settings', mountPath: '/etc/valkey' },
      { name: 'data', mountPath: '/data' },
    );
  if (!spec.passwordSecret) return server.withArgs('/etc/valkey/valkey.conf');
  return server.withArgs('/etc/valkey/valkey.conf', '--requirepass', '$(PASSWORD)').withEnv({
    name: 'PASSWORD',
    valueFrom: { secretKeyRef: { name: spec.passwordSecret, key: 'password' } },
  });
}

/** There is no `replicas` here, so it belongs to whoever scales the StatefulSet. */
export const statefulSet = (cache: StoredCache, secretVersion = 'none') =>
  ApplyStatefulSet(nameOf(cache))
    .withLabels(labelsOf(cache))
    .withSpec((spec) =>
      spec
        .withServiceName(nameOf(cache))
        .withSelector({ matchLabels: labelsOf(cache) })
        .withVolumeClaimTemplates({
          metadata: { name: 'data' },
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
        })
        .withTemplate((template) =>
          template
            .withLabels(labelsOf(cache))
            // A change here restarts the servers, which read their settings and password only once.
            .withAnnotations({
              'example.com/settings': settingsOf(cache),
              'example.com/secret-version': secretVersion,
            })
            .withSpec((pod) =>
              pod
                .withContainers(container(cache))
                .withVolumes({ name: 'settings', configMap: { name: nameOf(cache) } }),
            ),
        ),
    );
