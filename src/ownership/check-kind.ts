import type { KubeObject, Resource } from '../schema/resource.js';
import { OwnershipError } from './ownership-error.js';

/** Throws unless an object is of the kind and version that its schema describes. */
export function checkKind(resource: Resource, live: KubeObject): void {
  if (live.apiVersion === resource.apiVersion && live.kind === resource.kind) return;
  const expected = `${resource.apiVersion} ${resource.kind}`;
  throw new OwnershipError(`Expected a ${expected}, got a ${live.apiVersion} ${live.kind}.`);
}
