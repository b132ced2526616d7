import { issueAt, type Path } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import { cloneJson, isObject, type JsonObject, setEntry } from '../internal/json.js';
import { isSecret } from '../internal/secrets.js';
import { type Configuration, describeObject, type Resource } from '../schema/resource.js';
import { controllerField, serverMetadata, whyIgnored } from '../schema/server-rules.js';
import type { Target } from '../transport/request.js';
import { type PathIssue, toIssue } from '../validate/find-issues.js';
import { findObjectIssues } from '../validate/validate.js';
import type { Session } from './session.js';

/** A validated body, and where it goes. */
export interface PreparedApply {
  readonly target: Target;
  readonly body: JsonObject;
}

function ignoredByStatus(path: Path): PathIssue {
  return { path, message: 'the server ignores this in a status apply; use apply' };
}

/** The parts of a configuration that the server would pass over without a word. */
function ignoredParts(resource: Resource, config: JsonObject, subresource?: string): PathIssue[] {
  const metadata = isObject(config.metadata) ? config.metadata : {};
  const issues: PathIssue[] = serverMetadata
    .filter((name) => metadata[name] !== undefined)
    .map((name) => ({
      path: ['metadata', name],
      message: 'only the server sets this; leave it out',
    }));
  if (subresource) {
    for (const name of Object.keys(config)) {
      if (
        name !== 'metadata' &&
        config[name] !== undefined &&
        whyIgnored(resource, subresource, [name])
      )
        issues.push(ignoredByStatus([name]));
    }
  } else if (config.status !== undefined && resource.subresources.includes('status')) {
    const message = 'the server ignores this in an apply of the main resource; use applyStatus';
    issues.push({ path: ['status'], message });
  }
  return issues;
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
  // Go programs print an aggregated ClusterRole with empty rules, which would wipe its controller's.
  const filled = controllerField(resource, body);
  if (filled && Object.keys(body[filled] ?? {}).length === 0) delete body[filled];
  return body;
}

/** Throws a `ValidationError` if a configuration has any fault. */
export function refuse(resource: Resource, config: unknown, issues: readonly PathIssue[]): void {
  if (issues.length === 0) return;
  throw new ValidationError(describeObject(resource, config), issues.map(toIssue));
}

/** The server makes up a name only in a create, and an apply would make another object each time. */
export function explainGenerateName(config: unknown, issues: readonly PathIssue[]): PathIssue[] {
  const { name, generateName } =
    isObject(config) && isObject(config.metadata) ? config.metadata : {};
  if (name || !generateName) return [...issues];
  const message = 'an apply cannot generate a name; give metadata.name, or create the object';
  const others = issues.filter(({ path }) => path[0] !== 'metadata' || path[1] !== 'name');
  return [{ path: ['metadata', 'generateName'], message }, ...others];
}

/** The two forms of a call: a builder, or a kind and a literal. */
export type ApplyArguments<CallOptions> =
  | [config: Configuration, options?: CallOptions]
  | [resource: Resource, config: unknown, options?: CallOptions];

/** Reads either form. */
export function readArguments<CallOptions>([first, second, third]: ApplyArguments<CallOptions>): {
  resource: Resource;
  config: unknown;
  /** The builder or the literal itself. */
  given: unknown;
  options: Partial<CallOptions>;
} {
  const given: unknown = first;
  if (isObject(given) && typeof given.toJSON === 'function' && given.resource) {
    const builder = first as Configuration;
    return { resource: builder.resource, config: builder.toJSON(), given, options: second ?? {} };
  }
  if (isObject(given) && given.plural && given.verbs) {
    return { resource: first as Resource, config: second, given: second, options: third ?? {} };
  }
  const hint = 'for an object of any kind, use applyManifest';
  const message = `expected the builder of a kind, or a kind and a literal; ${hint}`;
  throw new ValidationError('configuration', [issueAt([], message)]);
}

/** Refuses the metadata that a kind's `/status` does not store, and a status that was forgotten. */
function checkStatusBody(resource: Resource, body: JsonObject): void {
  const metadata = body.metadata as JsonObject;
  const paths = Object.keys(metadata).map((name) => ['metadata', name]);
  const ignored = paths.filter((path) => whyIgnored(resource, 'status', path));
  refuse(resource, body, ignored.map(ignoredByStatus));
  // An extraction has the uid, and rightly no status if the manager owns none.
  if (body.status !== undefined || metadata.uid) return;
  const message =
    'is missing, which would delete all the status that the manager has applied; ' +
    'if that is meant, give metadata.uid';
  refuse(resource, body, [{ path: ['status'], message }]);
}

/** Validates a configuration and addresses it, without writing anything. */
export function prepareApply(
  session: Session,
  resource: Resource,
  config: unknown,
  subresource?: string,
): PreparedApply {
  const ignored = isObject(config) ? ignoredParts(resource, config, subresource) : [];
  const issues = [...findObjectIssues(resource, config), ...ignored];
  refuse(resource, config, explainGenerateName(config, issues));
  const body = bodyOf(resource, config as JsonObject);
  const target = session.target(resource, 'patch', body.metadata as JsonObject, subresource);
  if (subresource) checkStatusBody(resource, body);
  return { target, body };
}
