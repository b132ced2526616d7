import { ValidationError } from '../internal/errors.js';
import type { OwnerReference, Scope } from '../schema/resource.js';
import type { Owner } from './builder-types.js';

/**
 * The reference that makes `owner` the controller of an object in the given namespace. It refuses
 * what the server would store and the garbage collector would then get wrong: it deletes an object
 * whose owner is in another namespace, and never collects a cluster-scoped one whose owner has one.
 */
export function controllerReference(
  owner: Owner,
  namespace: unknown,
  scope: Scope | undefined,
): OwnerReference {
  const { apiVersion, kind, metadata } = owner;
  const refuse = (path: string, message: string): never => {
    throw new ValidationError(`owner ${kind} ${metadata.name ?? ''}`, [{ path, message }]);
  };
  const missing = 'it is missing; pass the owner as the server returned it';
  if (metadata.namespace && scope === 'Cluster') {
    refuse('metadata.namespace', 'the owner of a cluster-scoped object must be cluster-scoped too');
  }
  if (metadata.namespace && typeof namespace === 'string' && metadata.namespace !== namespace) {
    refuse('metadata.namespace', `an owner must be in its object's namespace, "${namespace}"`);
  }
  return {
    apiVersion,
    kind,
    name: metadata.name ?? refuse('metadata.name', missing),
    uid: metadata.uid ?? refuse('metadata.uid', missing),
    controller: true,
    blockOwnerDeletion: true,
  };
}
