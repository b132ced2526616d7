import { FieldSet } from '../fieldpath/field-set.js';
import type { Path } from '../fieldpath/path.js';
import { isList, isObject } from '../internal/json.js';
import { ignoredFields, statusStoresMetadata } from '../merge/untracked.js';
import type { Resource } from '../schema/resource.js';
import { hasFixedSpec, serverMetadata } from '../schema/server-rules.js';
import { fieldOf } from './strategic/lists.js';

// The server answers 200 to a write of fields that the addressed endpoint does not store.

/** Fields as dotted paths that pass through lists. */
type Fields = readonly string[];

const identity: Fields = ['apiVersion', 'kind'].concat(
  ['name', 'namespace', 'uid', 'resourceVersion', 'managedFields'].map(
    (name) => `metadata.${name}`,
  ),
);

/** What each subresource stores. For most built-in kinds, `status` stores some metadata too. */
const stored = new Map<string, Fields>([
  ['status', ['status']],
  ['approval', ['status.conditions']],
  ['scale', ['spec.replicas']],
  ['ephemeralcontainers', ['spec.ephemeralContainers']],
  [
    'resize',
    ['containers', 'initContainers']
      .flatMap((list) =>
        ['name', 'resources', 'resizePolicy'].map((name) => `spec.${list}.${name}`),
      )
      .concat('spec.resources'),
  ],
]);

/** No rule looks deeper than this. */
const ruleDepth = 3;

function isWithin(field: string, outer: string): boolean {
  return field === outer || field.startsWith(`${outer}.`);
}

function isMetadataOfStatus(resource: Resource, [first, name]: Path): boolean {
  if (first !== 'metadata' || name === undefined || !statusStoresMetadata(resource)) return false;
  return !FieldSet.of([first, name]).outside(ignoredFields(resource, 'status')).isEmpty;
}

/** Whether patches of a subresource are understood. */
export function isPatchable(subresource: string): boolean {
  return stored.has(subresource);
}

/** Why the server would drop a write to a path, if it would. */
export function whyIgnored(
  resource: Resource,
  subresource: string | undefined,
  path: Path,
): string | undefined {
  const field = path
    .filter((name) => typeof name === 'string')
    .filter((name) => !/^(-|\d+)$/.test(name))
    .join('.');
  if (path[0] === 'metadata' && serverMetadata.some((name) => name === path[1])) {
    return 'the server sets this, and ignores changes';
  }
  if (subresource === 'status' && isMetadataOfStatus(resource, path)) return undefined;
  if (subresource !== undefined) {
    const fields = stored.get(subresource) ?? [];
    const isStored = [...fields, ...identity].some((outer) => isWithin(field, outer));
    if (isStored || fields.some((inner) => isWithin(inner, field))) return undefined;
    return `the ${subresource} subresource is for ${fields.join(', ')} alone`;
  }
  if (path[0] === 'status' && resource.subresources.includes('status')) {
    return 'the server ignores status here; write it to the subresource "status"';
  }
  if (path[0] === 'spec' && hasFixedSpec(resource)) {
    return `the server ignores changes to the spec of a ${resource.kind}`;
  }
  return undefined;
}

/** The paths that a merge or strategic patch writes to, as deep as `whyIgnored` looks. */
export function writtenPaths(patch: unknown, path: readonly string[] = []): (readonly string[])[] {
  if (path.length === ruleDepth) return [path];
  if (isList(patch)) return [path, ...patch.flatMap((item) => writtenPaths(item, path))];
  if (!isObject(patch)) return [path];
  return Object.entries(patch).flatMap(([name, value]) => {
    // Manifests written by Go programs carry this, and it asks for nothing.
    if (value === undefined || (name === 'creationTimestamp' && value === null)) return [];
    if (name === '$patch' || name === '$retainKeys') return [path];
    return writtenPaths(value, [...path, fieldOf(name)]);
  });
}
