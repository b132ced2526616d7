import type { Path } from '../fieldpath/path.js';
import { isList, isObject } from '../schema/json.js';
import type { Resource } from '../schema/resource.js';
import { fieldOf } from './directives.js';

// The server answers 200 to a write of fields that the addressed endpoint does not store.

/** Fields as dotted paths that pass through lists. */
type Fields = readonly string[];

const identity: Fields = ['apiVersion', 'kind'].concat(
  ['name', 'namespace', 'uid', 'resourceVersion', 'managedFields'].map(
    (name) => `metadata.${name}`,
  ),
);

/** What each subresource stores. Some kinds also store some metadata, which is not relied on. */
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

const setByServer: Fields = ['creationTimestamp', 'generation', 'selfLink'].map(
  (name) => `metadata.${name}`,
);

/** The built-in kinds whose `spec` an update leaves as it was. */
const fixedSpec = new Set(['Namespace', 'CertificateSigningRequest']);

/** No rule looks deeper than this. */
const ruleDepth = 3;

function isWithin(field: string, outer: string): boolean {
  return field === outer || field.startsWith(`${outer}.`);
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
  if (subresource !== undefined) {
    const fields = stored.get(subresource) ?? [];
    const isStored = [...fields, ...identity].some((outer) => isWithin(field, outer));
    if (isStored || fields.some((inner) => isWithin(inner, field))) return undefined;
    return `the ${subresource} subresource is for ${fields.join(', ')} alone`;
  }
  if (path[0] === 'status' && resource.subresources.includes('status')) {
    return 'the server ignores status here; write it to the subresource "status"';
  }
  if (path[0] === 'spec' && !resource.custom && fixedSpec.has(resource.kind)) {
    return `the server ignores changes to the spec of a ${resource.kind}`;
  }
  return setByServer.includes(field) ? 'the server sets this, and ignores changes' : undefined;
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
