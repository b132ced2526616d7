import { lazy } from '../internal/lazy.js';
import { objectMetaSchema } from '../schema/openapi/object-meta.js';
import type { Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';

const anyObjectSchema: Schema = {
  type: 'object',
  open: true,
  fields: lazy(() => new Map([['metadata', objectMetaSchema]])),
};

function schemalessKind(apiVersion: string, kind: string, plural: string): Resource {
  return {
    apiVersion,
    kind,
    plural,
    scope: 'Namespaced',
    verbs: ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'],
    subresources: [],
    custom: false,
    schema: anyObjectSchema,
  };
}

/** The given kinds, and those that leader election and `recordEvent` write. */
export function withStandardKinds(given: readonly Resource[]): Resource[] {
  const missing = [
    schemalessKind('coordination.k8s.io/v1', 'Lease', 'leases'),
    schemalessKind('v1', 'Event', 'events'),
    schemalessKind('events.k8s.io/v1', 'Event', 'events'),
  ].filter((one) => !given.some((r) => r.apiVersion === one.apiVersion && r.kind === one.kind));
  return [...given, ...missing];
}
