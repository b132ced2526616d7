// The controllers of the two kinds that hold other objects: Namespace and CustomResourceDefinition.

import { equalJson, isList } from '../internal/json.js';
import { isCrd, type Resource } from '../schema/resource.js';
import { atVersion, type ClusterState, findObject } from './cluster-state.js';
import { crdFinalizer, deleteStored } from './delete.js';
import { crdType, groupResource, isNamespace, namespaceType, type TypeMeta } from './kinds.js';
import { objectsIn, partOf } from './object-parts.js';
import type { AnyObject, Change } from './store.js';
import { removeFinalizer, writeAsController } from './write.js';

function startsDeletion(before: AnyObject | undefined, after: AnyObject | undefined): boolean {
  return !!before && !before.metadata.deletionTimestamp && !!after?.metadata.deletionTimestamp;
}

function deleteAll(state: ClusterState, resource: Resource, namespace?: string): void {
  for (const object of state.store.collection(resource).list({ namespace })) {
    if (object.metadata.deletionTimestamp) continue;
    deleteStored(state, resource, atVersion(resource, object), { propagationPolicy: 'Background' });
  }
}

/** An object of a cluster-scoped kind, if that kind is served and the object is being deleted. */
function findTerminating(
  state: ClusterState,
  type: TypeMeta,
  name: string | undefined,
): { resource: Resource; object: AnyObject } | undefined {
  const resource = state.kinds.find(type);
  const object = resource && name ? findObject(state, { resource, name }) : undefined;
  return resource && object?.metadata.deletionTimestamp ? { resource, object } : undefined;
}

function finishNamespace(state: ClusterState, name: string | undefined): void {
  const found = findTerminating(state, namespaceType, name);
  if (!found || state.kinds.all.some((kind) => state.store.collection(kind).hasAny(name))) return;
  const { resource, object } = found;
  const { finalizers } = partOf(object, 'spec');
  const others = isList(finalizers) ? finalizers.filter((one) => one !== 'kubernetes') : [];
  const spec = others.length > 0 ? { finalizers: others } : {};
  writeAsController(state, resource, object, { ...object, spec }, 'finalize');
}

/** Empties a namespace that is deleted, and lets it go once its last object has. */
export function handleNamespaces(state: ClusterState, { before, after }: Change): void {
  if (!after) finishNamespace(state, before?.metadata.namespace);
  if (!after || !isNamespace(after) || !startsDeletion(before, after)) return;
  const { name } = after.metadata;
  for (const resource of state.kinds.all) deleteAll(state, resource, name);
  finishNamespace(state, name);
}

function finishCrd(state: ClusterState, name: string | undefined): void {
  const found = findTerminating(state, crdType, name);
  const holds = (kind: Resource): boolean =>
    groupResource(kind) === name && state.store.collection(kind).hasAny();
  if (!found || state.kinds.all.some(holds)) return;
  removeFinalizer(state, found.resource, found.object, crdFinalizer);
}

const establishedConditions = [
  { type: 'NamesAccepted', reason: 'NoConflicts', message: 'no conflicts found' },
  {
    type: 'Established',
    reason: 'InitialNamesAccepted',
    message: 'the initial names have been accepted',
  },
];

function establish(state: ClusterState, name: string | undefined): void {
  const resource = state.kinds.find(crdType);
  const crd = resource && findObject(state, { resource, name });
  if (!resource || !crd) return;
  const known = objectsIn(partOf(crd, 'status').conditions);
  const added = establishedConditions
    .filter(({ type }) => known.every((condition) => condition.type !== type))
    .map((condition) => ({ ...condition, status: 'True', lastTransitionTime: state.now() }));
  const status = {
    ...partOf(crd, 'status'),
    acceptedNames: partOf(crd, 'spec').names,
    conditions: [...known, ...added],
  };
  writeAsController(state, resource, crd, { ...crd, status }, 'status', 'kube-apiserver');
}

/** Serves the kind of a CRD for as long as that exists, and deletes its objects before it goes. */
export function handleDefinitions(state: ClusterState, { before, after }: Change): void {
  const object = (after ?? before) as AnyObject;
  if (!isCrd(object)) {
    const resource = after ? undefined : state.kinds.find(object);
    if (resource?.custom) finishCrd(state, groupResource(resource));
    return;
  }
  const { name = '' } = object.metadata;
  if (!equalJson(before?.spec, after?.spec)) {
    state.kinds.define(name, after);
    establish(state, name);
  }
  if (!startsDeletion(before, after)) return;
  const resource = state.kinds.all.find((kind) => groupResource(kind) === name);
  if (resource) deleteAll(state, resource);
  finishCrd(state, name);
}
