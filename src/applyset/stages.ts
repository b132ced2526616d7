import { type Resource, splitApiVersion } from '../schema/resource.js';
import type { Target } from '../transport/request.js';
import type { BatchOptions, ObjectResult } from './types.js';

/** One object, wherever it is in its life. */
export type ObjectTarget = Target & { readonly name: string };

/** A kind without its version, as the ApplySet standard writes it: `Deployment.apps`, `Secret`. */
export function groupKind({ apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>): string {
  const { group } = splitApiVersion(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

/** What identifies an object at every API version. */
export function objectKey({ resource, namespace = '', name }: Target): string {
  return `${groupKind(resource)}/${namespace}/${name ?? ''}`;
}

/** The part of a result that says which object it is about. */
export function identityOf(
  target: ObjectTarget,
): Pick<ObjectResult, 'apiVersion' | 'kind' | 'name' | 'namespace'> {
  const { resource, name, namespace } = target;
  return { apiVersion: resource.apiVersion, kind: resource.kind, name, namespace };
}

export const crdKind = 'CustomResourceDefinition.apiextensions.k8s.io';

/** The name of the CRD that defines a kind, if one does. */
export function crdName({ apiVersion, plural }: Resource): string {
  return `${plural}.${splitApiVersion(apiVersion).group}`;
}

const rbac = 'rbac.authorization.k8s.io';
const admission = 'admissionregistration.k8s.io';

/** Sets are applied in this order, and deleted in the reverse. */
const stages: readonly (readonly string[])[] = [
  [crdKind, 'Namespace'],
  // The server looks these up when it admits objects of the next stage, such as a binding's role.
  [
    'ServiceAccount',
    'ResourceQuota',
    'LimitRange',
    `Role.${rbac}`,
    `ClusterRole.${rbac}`,
    'StorageClass.storage.k8s.io',
    'PriorityClass.scheduling.k8s.io',
    'RuntimeClass.node.k8s.io',
    'IngressClass.networking.k8s.io',
  ],
  [
    'ConfigMap',
    'Secret',
    'Service',
    'PersistentVolume',
    'PersistentVolumeClaim',
    `RoleBinding.${rbac}`,
    `ClusterRoleBinding.${rbac}`,
    'NetworkPolicy.networking.k8s.io',
  ],
  ['other built-in kinds'],
  ['custom kinds'],
  // These send requests to workloads of the set, and could refuse the rest while those start.
  [
    'APIService.apiregistration.k8s.io',
    `MutatingWebhookConfiguration.${admission}`,
    `ValidatingWebhookConfiguration.${admission}`,
    `MutatingAdmissionPolicy.${admission}`,
    `MutatingAdmissionPolicyBinding.${admission}`,
    `ValidatingAdmissionPolicy.${admission}`,
    `ValidatingAdmissionPolicyBinding.${admission}`,
  ],
];

const stageByKind = new Map(stages.flatMap((kinds, stage) => kinds.map((kind) => [kind, stage])));

function stageOf(resource: Resource): number | undefined {
  // A kind from discovery does not say whether it is custom, but its group mostly does.
  const { group } = splitApiVersion(resource.apiVersion);
  const isCustom = resource.custom || (group.includes('.') && !group.endsWith('.k8s.io'));
  return (
    stageByKind.get(groupKind(resource)) ??
    stageByKind.get(isCustom ? 'custom kinds' : 'other built-in kinds')
  );
}

/** Items by a key, each group in the order given. */
export function groupBy<Item, Key>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Objects by the stage in which they are applied. */
export function inStages<Item extends { readonly target: Target }>(
  items: readonly Item[],
): Item[][] {
  const groups = groupBy(items, ({ target }) => stageOf(target.resource));
  return stages.map((_, stage) => groups.get(stage)).filter((group) => group !== undefined);
}

/** Objects that one list or watch can serve: those of one kind, version and namespace. */
export function byCollection<Item extends { readonly target: Target }>(
  items: readonly Item[],
): [Item, ...Item[]][] {
  const keyOf = ({ target: { resource, namespace = '' } }: Item): string =>
    `${resource.apiVersion}/${resource.kind}/${namespace}`;
  return [...groupBy(items, keyOf).values()];
}

/** Works on items, a bounded number at once. After a failure it starts no more, and rejects once the others end. */
export async function inParallel<Item>(
  items: readonly Item[],
  { concurrency = 32, signal }: BatchOptions,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const queue = items.values();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    try {
      for (const item of queue) {
        signal?.throwIfAborted();
        await work(item);
        if (failures.length > 0) return;
      }
    } catch (error) {
      failures.push(error);
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  if (failures.length > 0) throw failures[0];
}
