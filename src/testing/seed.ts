import { randomUUID } from 'node:crypto';
import { issueAt } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import { isObject } from '../internal/json.js';
import { type Manager, readManagers } from '../merge/managers.js';
import { trackUpdate } from '../merge/write.js';
import type { Resource } from '../schema/resource.js';
import { assertValid } from '../validate/validate.js';
import { type ClusterState, readObject } from './cluster-state.js';
import { blankObject, decode } from './decode.js';
import { hasDefaults } from './defaults.js';
import { checkDefinition } from './kinds.js';
import { type AnyObject, withMetadata } from './store.js';
import { firstGeneration } from './strategy.js';
import { withManagers } from './write.js';

function resourceOf(resources: readonly Resource[], object: unknown): Resource {
  const { apiVersion, kind, metadata } = isObject(object) ? object : ({} as AnyObject);
  const resource = resources.find((one) => one.apiVersion === apiVersion && one.kind === kind);
  if (!resource) {
    const message = `fakeCluster was not given the kind ${String(kind)} in ${String(apiVersion)}`;
    throw new ValidationError('seed', [issueAt(['kind'], message)]);
  }
  if (!isObject(metadata) || !metadata.name) {
    throw new ValidationError('seed', [issueAt(['metadata', 'name'], 'is required')]);
  }
  return resource;
}

/** The owners of an object that names none: an updater, with an entry of its own for the status. */
function seedManagers(resource: Resource, object: AnyObject, time: string): Manager[] {
  const write = { resource, manager: 'seed', time };
  const blank = blankObject(resource);
  let managers = trackUpdate({ object: blank, managers: [] }, object, write);
  if (resource.subresources.includes('status')) {
    const before = { object: { ...object, status: blank.status }, managers };
    managers = trackUpdate(before, object, { ...write, subresource: 'status' });
  }
  if (managers.length > 0 || !blank.spec || !hasDefaults(resource)) return managers;
  // With no entry at all, the first apply would give the defaults to `before-first-apply`.
  return trackUpdate({ object: {}, managers }, { spec: {} }, write);
}

/** Stores an object as it is given, with its status and any metadata that a server would set. */
export function seedObject(state: ClusterState, seed: object): void {
  const given = ('toJSON' in seed ? (seed as { toJSON(): unknown }).toJSON() : seed) as AnyObject;
  const resource = resourceOf(state.kinds.all, given);
  const collection = state.store.collection(resource);
  // As with writes, only a custom resource has to be complete.
  assertValid(resource, given, { as: resource.custom ? 'full' : 'partial' });

  const decoded = readObject(state, resource, given);
  checkDefinition(resource, decoded);
  const { metadata } = decoded;
  const namespace = resource.scope === 'Cluster' ? undefined : (metadata.namespace ?? 'default');
  const previous = collection.get({ name: metadata.name, namespace })?.metadata;
  const identified = withMetadata(decoded, {
    namespace,
    uid: metadata.uid ?? previous?.uid ?? randomUUID(),
    generation: metadata.generation ?? firstGeneration(resource),
    creationTimestamp: metadata.creationTimestamp ?? previous?.creationTimestamp ?? state.now(),
  });
  // Nobody owns the defaults, so that the code under test can set those fields without a conflict.
  const managers = given.metadata.managedFields
    ? readManagers(metadata.managedFields)
    : seedManagers(resource, decode(resource, given), state.now());
  const object = withManagers(identified, managers);
  collection.put(object, object);
}
