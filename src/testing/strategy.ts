import { randomUUID } from 'node:crypto';
import type { FieldSet } from '../fieldpath/field-set.js';
import { equalJson, isObject, type JsonObject } from '../internal/json.js';
import { ignoredFields, statusStoresMetadata } from '../merge/untracked.js';
import type { Resource } from '../schema/resource.js';
import { withStructs } from './decode.js';
import { type AnyObject, withMetadata } from './store.js';

/** The built-in kinds that have a `metadata.generation`. Every custom resource has one. */
const kindsWithGeneration = new Set([
  'CronJob',
  'CustomResourceDefinition',
  'DaemonSet',
  'Deployment',
  'DeviceClass',
  'EndpointSlice',
  'FlowSchema',
  'Ingress',
  'IngressClass',
  'Job',
  'MutatingWebhookConfiguration',
  'NetworkPolicy',
  'Pod',
  'PodDisruptionBudget',
  'PodTemplate',
  'PriorityClass',
  'PriorityLevelConfiguration',
  'ReplicaSet',
  'ReplicationController',
  'ResourceSlice',
  'StatefulSet',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionPolicyBinding',
  'ValidatingWebhookConfiguration',
]);

/** The first generation of an object, if its kind counts them. */
export function firstGeneration({ custom, kind }: Resource): number | undefined {
  return custom || kindsWithGeneration.has(kind) ? 1 : undefined;
}

/** What a create is compared with to find the fields that it sets. */
export function blankObject({ apiVersion, kind, custom, schema }: Resource): AnyObject {
  const blank = { apiVersion, kind, metadata: {} };
  return custom ? blank : (withStructs(schema, blank) as AnyObject);
}

/** An object with the given fields as they are in another. */
function restore(next: unknown, previous: unknown, fields: FieldSet): unknown {
  if (fields.member) return previous;
  const restored: JsonObject = isObject(next) ? { ...next } : {};
  for (const [element, below] of fields.children) {
    const name = element.slice(2);
    const value = restore(restored[name], isObject(previous) ? previous[name] : undefined, below);
    if (value === undefined) delete restored[name];
    else restored[name] = value;
  }
  return restored;
}

/** A new object with the metadata that the server sets, and no status if that is a subresource. */
export function prepareCreate(resource: Resource, object: AnyObject, now: string): AnyObject {
  // A kubelet registers its Node together with the status.
  const keepsStatus = !resource.custom && resource.kind === 'Node';
  const prepared = keepsStatus
    ? object
    : (restore(object, blankObject(resource), ignoredFields(resource)) as AnyObject);
  return withMetadata(prepared, {
    uid: randomUUID(),
    resourceVersion: undefined,
    generation: firstGeneration(resource),
    creationTimestamp: now,
    deletionTimestamp: undefined,
    deletionGracePeriodSeconds: undefined,
  });
}

function desiredState(resource: Resource, { metadata, ...content }: AnyObject): unknown {
  if (resource.custom) return content;
  // A Deployment's annotations are copied to its ReplicaSets, so they count too.
  return [content, resource.kind === 'Deployment' && metadata.annotations];
}

/** The next version of an object, without the changes that this endpoint does not take. */
export function prepareUpdate(
  resource: Resource,
  subresource: string | undefined,
  live: AnyObject,
  next: AnyObject,
): AnyObject {
  const isStatus = subresource === 'status';
  const prepared =
    isStatus && !statusStoresMetadata(resource)
      ? (restore(live, next, ignoredFields(resource)) as AnyObject)
      : (restore(next, live, ignoredFields(resource, subresource)) as AnyObject);
  const { uid, resourceVersion, generation, creationTimestamp, deletionTimestamp } = live.metadata;
  const isNewGeneration =
    !isStatus && !equalJson(desiredState(resource, live), desiredState(resource, prepared));
  return withMetadata(prepared, {
    uid: prepared.metadata.uid || uid,
    resourceVersion,
    generation: generation && isNewGeneration ? generation + 1 : generation,
    creationTimestamp,
    ...(deletionTimestamp && { deletionTimestamp, deletionGracePeriodSeconds: 0 }),
    managedFields: next.metadata.managedFields,
  });
}
