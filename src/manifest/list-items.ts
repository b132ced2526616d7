import { isList, isObject } from '../internal/json.js';

/** The objects of a `List`, or `undefined` for any other manifest. */
export function listItems(manifest: unknown): unknown[] | undefined {
  if (!isObject(manifest)) return undefined;
  const { apiVersion, kind, metadata, items } = manifest;
  if (typeof kind !== 'string' || !kind.endsWith('List')) return undefined;
  if (!isList(items) && items !== null) return undefined;
  if (kind === 'List') return items ?? [];
  // A custom resource such as an `AllowList` may have items too, but it also has a name.
  if (isObject(metadata) && metadata.name) return undefined;
  // The server leaves the kind off the items of a PodList and the like.
  const type = { apiVersion, kind: kind.slice(0, -'List'.length) };
  return (items ?? []).map((item) => (isObject(item) ? { ...type, ...item } : item));
}

/** Why a document is no Kubernetes object, if it is not. */
export function typeIssues(value: unknown): { path: string[]; message: string }[] {
  if (!isObject(value)) {
    const given = isList(value) ? 'a list' : value === null ? 'null' : 'a single value';
    return [{ path: [], message: `expected a Kubernetes object, got ${given}` }];
  }
  return ['apiVersion', 'kind']
    .filter((name) => typeof value[name] !== 'string' || value[name] === '')
    .map((name) => ({
      path: [name],
      message: value[name] ? 'expected a string' : 'required field is missing',
    }));
}
