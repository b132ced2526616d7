import type { Path } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import { cloneJson, isObject, type JsonObject, setEntry } from '../internal/json.js';
import { describeObject, type Resource } from '../schema/resource.js';
import { serverMetadata } from '../schema/server-rules.js';
import { type PathIssue, toIssue } from '../validate/find-issues.js';
import { isSecret } from '../validate/secrets.js';
import { findObjectIssues } from '../validate/validate.js';

const statusParts = ['apiVersion', 'kind', 'metadata', 'status'];

export function ignoredByStatus(path: Path): PathIssue {
  return { path, message: 'the server ignores this in a status apply; use apply' };
}

/** The parts of a configuration that the server would pass over without a word. */
function ignoredParts(resource: Resource, config: JsonObject, subresource?: string): PathIssue[] {
  const metadata = isObject(config.metadata) ? config.metadata : {};
  const faults: PathIssue[] = serverMetadata
    .filter((name) => metadata[name] !== undefined)
    .map((name) => ({
      path: ['metadata', name],
      message: 'only the server sets this; leave it out',
    }));
  if (subresource) {
    for (const name of Object.keys(config)) {
      if (!statusParts.includes(name) && config[name] !== undefined)
        faults.push(ignoredByStatus([name]));
    }
  } else if (config.status !== undefined && resource.subresources.includes('status')) {
    const message = 'the server ignores this in an apply of the main resource; use applyStatus';
    faults.push({ path: ['status'], message });
  }
  return faults;
}

/**
 * The server tracks `stringData` as a field of its own that it never returns, so keys set through it
 * are never pruned and overwrite other managers' keys without a conflict.
 */
function moveStringData(body: JsonObject): void {
  const { stringData } = body;
  delete body.stringData;
  if (!isObject(stringData)) return;
  const data = isObject(body.data) ? body.data : {};
  for (const [name, text] of Object.entries(stringData)) {
    setEntry(data, name, typeof text === 'string' ? Buffer.from(text).toString('base64') : text);
    body.data = data;
  }
}

/** The body for a valid configuration: a copy, which the caller's later changes cannot reach. */
export function bodyOf(resource: Resource, config: JsonObject): JsonObject {
  const type = { apiVersion: resource.apiVersion, kind: resource.kind };
  const body: JsonObject = { ...type, ...cloneJson(config), ...type };
  if (isSecret(resource)) moveStringData(body);
  return body;
}

/** Throws a `ValidationError` if a configuration has any fault. */
export function refuse(resource: Resource, config: unknown, faults: readonly PathIssue[]): void {
  if (faults.length === 0) return;
  throw new ValidationError(describeObject(resource, config), faults.map(toIssue));
}

/** Validates a configuration, and gives its body. */
export function applyBody(resource: Resource, config: unknown, subresource?: string): JsonObject {
  const ignored = isObject(config) ? ignoredParts(resource, config, subresource) : [];
  refuse(resource, config, [...findObjectIssues(resource, config), ...ignored]);
  return bodyOf(resource, config as JsonObject);
}
