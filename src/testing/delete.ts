import { isObject } from '../internal/json.js';
import { isCrd, type Resource } from '../schema/resource.js';
import { type Answer, type ClusterState, requireObject } from './cluster-state.js';
import { isImmortal, isNamespace } from './kinds.js';
import { partOf } from './object-parts.js';
import { listAnswer, selectObjects } from './read.js';
import type { Route } from './route.js';
import { detailsOf, forbidden, preconditionFailed, successBody } from './status.js';
import { type AnyObject, withMetadata } from './store.js';

export interface DeleteOptions {
  readonly dryRun?: readonly string[] | undefined;
  readonly propagationPolicy?: string | undefined;
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
}

/** The finalizer by which the garbage collector learns of each propagation policy. */
export const policyFinalizers = { Foreground: 'foregroundDeletion', Orphan: 'orphan' } as const;

/** Holds a CRD until its objects are gone. */
export const crdFinalizer = 'customresourcecleanup.apiextensions.k8s.io';

/** As on the server, a body silences the query, `dryRun` included. */
function optionsOf({ body, query: { dryRun, propagationPolicy } }: Route): DeleteOptions {
  return isObject(body) ? body : { dryRun: dryRun ? [dryRun] : [], propagationPolicy };
}

/** The finalizers that an object has once its deletion is asked for. */
function finalizersAfter(
  { collectsGarbage }: ClusterState,
  object: AnyObject,
  policy: string | undefined,
): string[] {
  const finalizers = new Set(object.metadata.finalizers);
  if (isCrd(object) && !object.metadata.deletionTimestamp) finalizers.add(crdFinalizer);
  if (!collectsGarbage) return [...finalizers];
  for (const [name, finalizer] of Object.entries(policyFinalizers)) {
    if (policy === name) finalizers.add(finalizer);
    else if (policy) finalizers.delete(finalizer);
  }
  const type = `${object.apiVersion} ${object.kind}`;
  const orphansByDefault = type === 'batch/v1 Job' || type === 'v1 ReplicationController';
  if (!policy && orphansByDefault && !finalizers.has(policyFinalizers.Foreground)) {
    finalizers.add(policyFinalizers.Orphan);
  }
  return [...finalizers];
}

function terminating(namespace: AnyObject): AnyObject {
  return {
    ...namespace,
    // A seeded namespace may lack the finalizer that holds it until it is empty.
    spec: { finalizers: partOf(namespace, 'spec').finalizers ?? ['kubernetes'] },
    status: { ...partOf(namespace, 'status'), phase: 'Terminating' },
  };
}

/** Deletes an object, or marks it and returns it if something holds it. */
export function deleteStored(
  state: ClusterState,
  resource: Resource,
  object: AnyObject,
  { dryRun, preconditions, propagationPolicy }: DeleteOptions,
): AnyObject | undefined {
  const { metadata } = object;
  const subject = { resource, name: metadata.name ?? '' };
  if (isImmortal(object)) {
    throw forbidden(subject, 'this namespace may not be deleted');
  }
  for (const field of ['uid', 'resourceVersion'] as const) {
    const wanted = preconditions?.[field];
    if (wanted === undefined || wanted === metadata[field]) continue;
    const why = `the ${field} in the precondition (${wanted}) is not the object's`;
    throw preconditionFailed(subject, why);
  }
  const collection = state.store.collection(resource);
  const finalizers = finalizersAfter(state, object, propagationPolicy);
  if (finalizers.length === 0 && !isNamespace(resource)) {
    if (!dryRun?.length) collection.remove(metadata);
    return undefined;
  }
  let marked = withMetadata(object, { finalizers: finalizers.length > 0 ? finalizers : undefined });
  if (!metadata.deletionTimestamp) {
    marked = withMetadata(marked, { deletionTimestamp: state.now() });
    marked = isNamespace(resource)
      ? terminating(marked)
      : withMetadata(marked, {
          deletionGracePeriodSeconds: 0,
          generation: metadata.generation && metadata.generation + 1,
        });
  }
  return dryRun?.length ? marked : collection.put(marked, marked);
}

export function deleteObject(state: ClusterState, route: Route): Answer {
  const { resource, name = '' } = route;
  const object = requireObject(state, route);
  const details = { ...detailsOf({ resource, name }), uid: object.metadata.uid };
  const held = deleteStored(state, resource, object, optionsOf(route));
  return { status: 200, body: held ?? { ...successBody, details } };
}

export function deleteCollection(state: ClusterState, route: Route): Answer {
  const resourceVersion = String(state.store.revision);
  const objects = selectObjects(state, route);
  for (const object of objects) deleteStored(state, route.resource, object, optionsOf(route));
  return listAnswer(route, objects, { resourceVersion });
}
