// What kube-apiserver does with a write that no schema tells. It answers 200 to a write of fields
// that the addressed endpoint does not store, so the client refuses those, and the fake drops them.

import { getEntry, isObject, type JsonObject } from '../internal/json.js';
import type { Resource } from './resource.js';

/** How the strategy of a kind differs from that of a plain kind such as ConfigMap. */
export interface KindRules {
  /** It has a `metadata.generation`, which counts changes outside `metadata` and `status`. */
  readonly generation?: true;
  /** Its generation counts changes of annotations too. */
  readonly generationCountsAnnotations?: true;
  /** A create stores its `status`. */
  readonly createsStatus?: true;
  /** Only a create stores its `spec`. The writer still comes to own a `tracked` one. */
  readonly fixedSpec?: 'tracked' | 'untracked';
  /** The metadata that `/status` does not store. */
  readonly statusDrops?: 'all' | readonly string[];
  /** The writer of `/status` comes to own even the metadata that is not stored. */
  readonly statusTracksDropped?: true;
  /** A controller overwrites the field `fills` of each object that has the field `when`. */
  readonly controller?: { readonly when: string; readonly fills: string };
}

const generation = true;
const statusDrops = 'all';
const statusTracksDropped = true;

const customRules: KindRules = { generation, statusDrops, statusTracksDropped };
const noRules: KindRules = {};

/**
 * The built-in kinds by group, as kube-apiserver 1.34 treats them. Rows marked "source" were read
 * from the Kubernetes source, for kinds that it lacks or that only a kubelet can create.
 */
const builtInRules: Readonly<Record<string, Readonly<Record<string, KindRules>>>> = {
  '': {
    Namespace: { fixedSpec: 'tracked' },
    Node: { createsStatus: true },
    Pod: { generation, statusDrops: ['deletionTimestamp', 'ownerReferences'] },
    PodTemplate: { generation },
    ReplicationController: { generation },
  },
  'admissionregistration.k8s.io': {
    MutatingAdmissionPolicy: { generation },
    MutatingAdmissionPolicyBinding: { generation },
    MutatingWebhookConfiguration: { generation },
    ValidatingAdmissionPolicy: { generation, statusDrops },
    ValidatingAdmissionPolicyBinding: { generation },
    ValidatingWebhookConfiguration: { generation },
  },
  'apiextensions.k8s.io': { CustomResourceDefinition: { generation, statusDrops } },
  'apiregistration.k8s.io': { APIService: { statusDrops } },
  apps: {
    DaemonSet: { generation },
    Deployment: { generation, generationCountsAnnotations: true, statusDrops: ['labels'] },
    ReplicaSet: { generation },
    StatefulSet: { generation },
  },
  batch: { CronJob: { generation }, Job: { generation } },
  'certificates.k8s.io': {
    CertificateSigningRequest: { fixedSpec: 'untracked' },
    PodCertificateRequest: { statusDrops, statusTracksDropped }, // source
  },
  'discovery.k8s.io': { EndpointSlice: { generation } },
  'flowcontrol.apiserver.k8s.io': {
    FlowSchema: { generation, statusDrops },
    PriorityLevelConfiguration: { generation, statusDrops },
  },
  'internal.apiserver.k8s.io': { StorageVersion: { statusDrops } },
  'networking.k8s.io': {
    Ingress: { generation },
    IngressClass: { generation },
    NetworkPolicy: { generation },
    ServiceCIDR: { createsStatus: true, statusDrops, statusTracksDropped },
  },
  policy: { PodDisruptionBudget: { generation } },
  'rbac.authorization.k8s.io': {
    ClusterRole: { controller: { when: 'aggregationRule', fills: 'rules' } },
  },
  'resource.k8s.io': {
    DeviceClass: { generation },
    DeviceTaintRule: { generation, statusDrops }, // source, for its status
    ResourceClaim: { statusDrops, statusTracksDropped },
    ResourcePoolStatusRequest: { statusDrops }, // source
    ResourceSlice: { generation },
  },
  'scheduling.k8s.io': {
    PodGroup: { statusDrops }, // source
    PriorityClass: { generation },
  },
  'storage.k8s.io': { VolumeAttachment: { statusDrops } },
  'storagemigration.k8s.io': { StorageVersionMigration: { statusDrops } },
};

/** The row of a kind. An aggregated API's kind has no rules, even if it shares a built-in name. */
export function rulesOf({ custom, apiVersion, kind }: Resource): KindRules {
  if (custom) return customRules;
  const group = apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
  return builtInRules[group]?.[kind] ?? noRules;
}

/** The metadata that only the server writes. */
export const serverMetadata: readonly string[] = [
  'creationTimestamp',
  'deletionGracePeriodSeconds',
  'deletionTimestamp',
  'generation',
  'selfLink',
];

/** The metadata that says which object, and which version of it, a write is meant for. */
export const identityMetadata: readonly string[] = ['name', 'namespace', 'uid', 'resourceVersion'];

/** The metadata that no manager ever owns. */
export const untrackedMetadata: readonly string[] = /* @__PURE__ */ identityMetadata.concat(
  'generation',
  'creationTimestamp',
  'selfLink',
  'managedFields',
);

/** What each subresource is for, as dotted paths that pass through lists. */
const subresourceFields: Readonly<Record<string, readonly string[]>> = {
  status: ['status'],
  approval: ['status.conditions'],
  scale: ['spec.replicas'],
  ephemeralcontainers: ['spec.ephemeralContainers'],
  resize: [
    'spec.containers.name',
    'spec.containers.resources',
    'spec.containers.resizePolicy',
    'spec.initContainers.name',
    'spec.initContainers.resources',
    'spec.initContainers.resizePolicy',
    'spec.resources',
  ],
};

/** Whether patches of a subresource are understood. */
export function isPatchable(subresource: string): boolean {
  return Object.hasOwn(subresourceFields, subresource);
}

/** Whether the server drops the `status` of a new object. */
export function ignoresFirstStatus(resource: Resource): boolean {
  return resource.subresources.includes('status') && !rulesOf(resource).createsStatus;
}

/** Whether a write to an object that exists leaves its `spec` as it was. */
export function hasFixedSpec(resource: Resource): boolean {
  return rulesOf(resource).fixedSpec !== undefined;
}

/** The top-level field of this object that a controller fills, so that a manifest must leave it out. */
export function controllerField(resource: Resource, object: JsonObject): string | undefined {
  const { controller } = rulesOf(resource);
  return controller && isObject(object[controller.when]) ? controller.fills : undefined;
}

function droppedByStatus(resource: Resource): string[][] {
  const { statusDrops: dropped = [] } = rulesOf(resource);
  return dropped === 'all' ? [['metadata']] : dropped.map((name) => ['metadata', name]);
}

/** The parts, with all below them, that a writer does not come to own: Go's reset fields. */
export function untrackedPaths(resource: Resource, subresource?: string): string[][] {
  const { fixedSpec, statusTracksDropped: tracksDropped } = rulesOf(resource);
  if (subresource === 'status')
    return [['spec'], ...(tracksDropped ? [] : droppedByStatus(resource))];
  const paths = fixedSpec === 'untracked' ? [['spec']] : [];
  const hasStatus = subresource !== 'approval' && resource.subresources.includes('status');
  return hasStatus ? [...paths, ['status']] : paths;
}

/** `next`, with the value at a path as it is in `live`. */
function restore(next: unknown, live: unknown, [name, ...rest]: readonly string[]): unknown {
  if (name === undefined) return live;
  const { [name]: written, ...others } = isObject(next) ? next : {};
  const value = restore(written, isObject(live) ? getEntry(live, name) : undefined, rest);
  return value === undefined ? others : { ...(next as JsonObject), [name]: value };
}

/** What an update through the main resource or `/status` leaves of `next`: Go's `PrepareForUpdate`. */
export function withoutIgnoredChanges<Value extends object>(
  resource: Resource,
  subresource: string | undefined,
  live: Value,
  next: Value,
): Value {
  const isStatus = subresource === 'status';
  if (isStatus && rulesOf(resource).statusDrops === 'all')
    return restore(live, next, ['status']) as Value;
  const paths = isStatus ? droppedByStatus(resource) : [];
  if (isStatus || hasFixedSpec(resource)) paths.push(['spec']);
  if (!isStatus && resource.subresources.includes('status')) paths.push(['status']);
  return paths.reduce<unknown>((object, path) => restore(object, live, path), next) as Value;
}

function isWithin(field: string, outer: string): boolean {
  return field === outer || field.startsWith(`${outer}.`);
}

function storesMetadata(resource: Resource, subresource: string, name: string): boolean {
  if (identityMetadata.includes(name) || name === 'managedFields') return true;
  if (subresource !== 'status' && subresource !== 'approval') return false;
  const { statusDrops: dropped } = rulesOf(resource);
  return dropped !== 'all' && !dropped?.includes(name);
}

/** Why the server would drop a write to a path of an object that exists, if it would. */
export function whyIgnored(
  resource: Resource,
  subresource: string | undefined,
  path: readonly unknown[],
): string | undefined {
  const names = path.filter(
    (name): name is string => typeof name === 'string' && !/^(-|\d+)$/.test(name),
  );
  const [first, second] = names;
  if (first === 'metadata' && second !== undefined && serverMetadata.includes(second)) {
    return 'the server sets this, and ignores changes';
  }
  if (subresource) {
    const fields = isPatchable(subresource) ? (subresourceFields[subresource] ?? []) : [];
    const field = names.join('.');
    const isStored =
      first === 'metadata'
        ? second !== undefined && storesMetadata(resource, subresource, second)
        : first === 'apiVersion' ||
          first === 'kind' ||
          fields.some((stored) => isWithin(field, stored) || isWithin(stored, field));
    return isStored
      ? undefined
      : `the ${subresource} subresource is for ${fields.join(', ')} alone`;
  }
  if (first === 'status' && resource.subresources.includes('status')) {
    return 'the server ignores status here; write it to the subresource "status"';
  }
  if (first === 'spec' && hasFixedSpec(resource)) {
    return `the server ignores changes to the spec of a ${resource.kind}`;
  }
  return undefined;
}
