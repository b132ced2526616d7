import { isObject, isPlainObject, type JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { ignoresFirstStatus, serverMetadata } from '../schema/server-rules.js';
import type { PathIssue } from '../validate/find-issues.js';
import { findObjectIssues } from '../validate/validate.js';
import { explainGenerateName } from './apply-body.js';

/**
 * A manifest without the parts that exporting and templating leave in it and the server ignores.
 * `uid` and `resourceVersion` stay, since they are preconditions.
 */
export function withoutLeftovers(resource: Resource, manifest: unknown): unknown {
  if (!isPlainObject(manifest) || !isObject(manifest.metadata)) return manifest;
  const isLeftover = ([name, value]: [string, unknown]): boolean =>
    serverMetadata.includes(name) ||
    (name === 'namespace' && (resource.scope === 'Cluster' || value === '' || value === null));
  const metadata = Object.entries(manifest.metadata).filter((entry) => !isLeftover(entry));
  const kept: JsonObject = { ...manifest, metadata: Object.fromEntries(metadata) };
  if (ignoresFirstStatus(resource)) delete kept.status;
  return kept;
}

/** Every reason to refuse a manifest of a known kind. The paths are those of the manifest as given. */
export function manifestIssues(resource: Resource, manifest: unknown): PathIssue[] {
  const issues = findObjectIssues(resource, withoutLeftovers(resource, manifest), { part: 'main' });
  return explainGenerateName(manifest, issues);
}
