// The `SetDefaults` functions of kube-apiserver 1.34. What admission plugins add is not here.

import { isObject, type JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { visitStructs } from './go-types.js';
import { ensureObject, objectsIn } from './object-parts.js';

/** Sets the fields that are missing. */
function fill(object: JsonObject, defaults: JsonObject): void {
  for (const name in defaults) object[name] ??= defaults[name];
}

type Defaulter = (object: JsonObject) => void;

const filling =
  (defaults: JsonObject): Defaulter =>
  (object) =>
    fill(object, defaults);

function defaultContainer(container: JsonObject): void {
  const image = typeof container.image === 'string' ? container.image : '';
  const [, tag, digest] = /(?::([\w.-]+))?(@.*)?$/.exec(image) ?? [];
  const isLatest = image !== '' && (tag === 'latest' || !(tag ?? digest));
  fill(container, {
    imagePullPolicy: isLatest ? 'Always' : 'IfNotPresent',
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
  });
}

function defaultPodSpec(spec: JsonObject): void {
  fill(spec, {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  });
  const account = spec.serviceAccountName ?? spec.serviceAccount;
  if (account) spec.serviceAccountName = spec.serviceAccount = account;
}

/** A Pod gets these, but a template does not. */
function defaultPod(spec: JsonObject): void {
  defaultPodSpec(spec);
  spec.enableServiceLinks ??= true;
  for (const container of [...objectsIn(spec.containers), ...objectsIn(spec.initContainers)]) {
    const resources = ensureObject(container, 'resources');
    if (isObject(resources.limits)) fill(ensureObject(resources, 'requests'), resources.limits);
    if (!spec.hostNetwork) continue;
    for (const port of objectsIn(container.ports)) {
      if (port.containerPort) port.hostPort ??= port.containerPort;
    }
  }
}

function defaultPodStatus(status: JsonObject): void {
  const first = objectsIn(status.podIPs)[0]?.ip;
  if (status.podIP && status.podIP !== first) status.podIPs = [{ ip: status.podIP }];
  else if (first) status.podIP = first;
}

function defaultRollingUpdate(strategy: JsonObject, defaults: JsonObject): void {
  strategy.type ??= 'RollingUpdate';
  if (strategy.type === 'RollingUpdate') fill(ensureObject(strategy, 'rollingUpdate'), defaults);
}

function defaultStatefulSet(spec: JsonObject): void {
  fill(spec, { podManagementPolicy: 'OrderedReady', replicas: 1, revisionHistoryLimit: 10 });
  const retention = ensureObject(spec, 'persistentVolumeClaimRetentionPolicy');
  fill(retention, { whenDeleted: 'Retain', whenScaled: 'Retain' });
  const strategy = ensureObject(spec, 'updateStrategy');
  if (!strategy.type || strategy.rollingUpdate) defaultRollingUpdate(strategy, { partition: 0 });
}

/** Gives an object without labels those of its template: the same map, as in Go. */
function shareTemplateLabels(object: JsonObject): unknown {
  const { template } = ensureObject(object, 'spec');
  const labels = isObject(template) ? ensureObject(template, 'metadata').labels : undefined;
  if (labels) ensureObject(object, 'metadata').labels ??= labels;
  return labels;
}

function defaultJob(job: JsonObject): void {
  shareTemplateLabels(job);
  const spec = ensureObject(job, 'spec');
  if (spec.parallelism === undefined) spec.completions ??= 1;
  fill(spec, {
    parallelism: 1,
    backoffLimit: spec.backoffLimitPerIndex === undefined ? 6 : 2 ** 31 - 1,
    completionMode: 'NonIndexed',
    manualSelector: false,
    podReplacementPolicy: spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed',
    suspend: false,
  });
}

/** Whether a Service takes traffic from outside the cluster. */
export function isExternallyAccessible({ type, externalIPs }: JsonObject): boolean {
  return type === 'LoadBalancer' || type === 'NodePort' || (type === 'ClusterIP' && !!externalIPs);
}

function defaultService(service: JsonObject): void {
  const spec = ensureObject(service, 'spec');
  fill(spec, { type: 'ClusterIP', sessionAffinity: 'None' });
  if (spec.sessionAffinity === 'None') delete spec.sessionAffinityConfig;
  if (spec.sessionAffinity === 'ClientIP') {
    ensureObject(spec, 'sessionAffinityConfig', 'clientIP').timeoutSeconds ??= 10_800;
  }
  for (const port of objectsIn(spec.ports)) port.targetPort ||= port.port;
  if (isExternallyAccessible(spec)) spec.externalTrafficPolicy ??= 'Cluster';
  if (spec.type !== 'ExternalName') spec.internalTrafficPolicy ??= 'Cluster';
  if (spec.type !== 'LoadBalancer') return;
  spec.allocateLoadBalancerNodePorts ??= true;
  for (const ingress of objectsIn(ensureObject(service, 'status', 'loadBalancer').ingress)) {
    if (ingress.ip) ingress.ipMode ??= 'VIP';
  }
}

/** Where a DaemonSet counts the changes of its template. */
export const templateGeneration = 'deprecated.daemonset.template.generation';

const defaultProbe = filling({
  failureThreshold: 3,
  periodSeconds: 10,
  successThreshold: 1,
  timeoutSeconds: 1,
});
const defaultClaim = filling({ volumeMode: 'Filesystem' });
const defaultClaimStatus = filling({ phase: 'Pending' });
const defaultFileMode = filling({ defaultMode: 0o644 });

/** By the name that `visitStructs` gives a struct. */
const defaulters = new Map<string, Defaulter>(
  Object.entries<Defaulter>({
    'CronJob.spec': filling({
      concurrencyPolicy: 'Allow',
      failedJobsHistoryLimit: 1,
      successfulJobsHistoryLimit: 3,
      suspend: false,
    }),
    DaemonSet(daemonSet) {
      ensureObject(daemonSet, 'metadata', 'annotations')[templateGeneration] ??= '0';
      const spec = ensureObject(daemonSet, 'spec');
      spec.revisionHistoryLimit ??= 10;
      defaultRollingUpdate(ensureObject(spec, 'updateStrategy'), {
        maxSurge: 0,
        maxUnavailable: 1,
      });
    },
    'Deployment.spec'(spec) {
      fill(spec, { progressDeadlineSeconds: 600, replicas: 1, revisionHistoryLimit: 10 });
      const quarter = { maxSurge: '25%', maxUnavailable: '25%' };
      defaultRollingUpdate(ensureObject(spec, 'strategy'), quarter);
    },
    Job: defaultJob,
    Namespace(namespace) {
      const metadata = ensureObject(namespace, 'metadata');
      const { name } = metadata;
      if (name) ensureObject(metadata, 'labels')['kubernetes.io/metadata.name'] = name;
    },
    'Namespace.status': filling({ phase: 'Active' }),
    'PersistentVolumeClaim.spec': defaultClaim,
    'PersistentVolumeClaim.status': defaultClaimStatus,
    'Pod.spec': defaultPod,
    'Pod.status': defaultPodStatus,
    'ReplicaSet.spec': filling({ replicas: 1 }),
    ReplicationController(controller) {
      const selector = shareTemplateLabels(controller);
      fill(ensureObject(controller, 'spec'), { replicas: 1, ...(!!selector && { selector }) });
    },
    Secret: filling({ type: 'Opaque' }),
    Service: defaultService,
    'Service.spec'(spec) {
      for (const port of objectsIn(spec.ports)) port.protocol ??= 'TCP';
    },
    'StatefulSet.spec': defaultStatefulSet,

    'template.spec': defaultPodSpec,
    containers: defaultContainer,
    ephemeralContainers: defaultContainer,
    initContainers: defaultContainer,
    ports: filling({ protocol: 'TCP' }),
    livenessProbe: defaultProbe,
    readinessProbe: defaultProbe,
    startupProbe: defaultProbe,
    httpGet: filling({ path: '/', scheme: 'HTTP' }),
    grpc: filling({ service: '' }),
    fieldRef: filling({ apiVersion: 'v1' }),
    fileKeyRef: filling({ optional: false }),
    onPodConditions: (pattern) => void (pattern.status ||= 'True'),

    volumes(volume) {
      if (Object.keys(volume).every((name) => name === 'name')) volume.emptyDir = {};
      for (const source of [
        volume.configMap,
        volume.downwardAPI,
        volume.projected,
        volume.secret,
      ]) {
        if (isObject(source)) defaultFileMode(source);
      }
    },
    azureDisk: filling({
      cachingMode: 'ReadWrite',
      fsType: 'ext4',
      kind: 'Shared',
      readOnly: false,
    }),
    hostPath: filling({ type: '' }),
    iscsi: filling({ iscsiInterface: 'default' }),
    rbd: filling({ keyring: '/etc/ceph/keyring', pool: 'rbd', user: 'admin' }),
    scaleIO: filling({ fsType: 'xfs', storageMode: 'ThinProvisioned' }),
    serviceAccountToken: filling({ expirationSeconds: 3600 }),
    'volumeClaimTemplate.spec': defaultClaim,
    volumeClaimTemplates: (claim) =>
      void Object.assign(claim, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' }),
    'volumeClaimTemplates.spec': defaultClaim,
    'volumeClaimTemplates.status': defaultClaimStatus,
  }),
);

const kindsWithDefaults: Readonly<Record<string, readonly string[]>> = {
  v1: [
    'Namespace',
    'PersistentVolumeClaim',
    'Pod',
    'PodTemplate',
    'ReplicationController',
    'Secret',
    'Service',
  ],
  'apps/v1': ['DaemonSet', 'Deployment', 'ReplicaSet', 'StatefulSet'],
  'batch/v1': ['CronJob', 'Job'],
  'policy/v1': ['PodDisruptionBudget'],
};

/** Whether the fake knows a kind's defaults, and which of its zero values Go writes. */
export function hasDefaults({ apiVersion, kind }: Resource): boolean {
  return kindsWithDefaults[apiVersion]?.includes(kind) === true;
}

/** Fills in Go's defaults, in place. */
export function setDefaults(resource: Resource, object: JsonObject): void {
  if (!hasDefaults(resource)) return;
  visitStructs(resource.schema, object, resource.kind, (struct, name) =>
    defaulters.get(name)?.(struct),
  );
}
