import { type Issue, ValidationError } from '../internal/errors.js';
import { isList, isObject } from '../internal/json.js';
import { apiRoot, describeObject, type Resource, type Verb } from '../schema/resource.js';
import type { TransportRequest } from './transport.js';

/** Options that every call takes. */
export interface CallOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

/** The object, or without a name the collection, that a request addresses. */
export interface Target {
  readonly resource: Resource;
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
  readonly subresource?: string | undefined;
}

/** One call to the API. */
export interface ApiRequest extends CallOptions {
  readonly method: TransportRequest['method'];
  /** An object or a collection, or a raw path such as `/openapi/v3`. */
  readonly target: Target | string;
  /** The path to send, where the caller gave one and `target` was read from it. */
  readonly path?: string;
  /** Entries that are `undefined` are left out. */
  readonly query?: Readonly<Record<string, string | undefined>>;
  /** JSON data. Bigints are written exactly, and the text is safe for apply's YAML parser. */
  readonly body?: unknown;
  /** The body as it is to be sent, where it is not JSON. */
  readonly text?: string | undefined;
  /** The response may stay open for minutes, as a watch or a followed log does. */
  readonly longRunning?: boolean | undefined;
  /** The body's type, if it is not plain JSON. */
  readonly contentType?: string;
  /** The `Accept` header, if it is not plain JSON. */
  readonly accept?: string | undefined;
  /** The write may be sent again when it is not known whether it happened. A dry run always may. */
  readonly idempotent?: boolean;
  /** Reads the body of a 2xx answer, in place of `parseJson`. */
  readonly parse?: ((text: string) => unknown) | undefined;
  /** Picks out failures that would be retried, but that the caller should hear of at once. */
  readonly isFinal?: (error: unknown) => boolean;
  /** Replaces the session's timeout. */
  readonly timeoutMs?: number | undefined;
  /** Replaces the session's bound on retries; 0 for a caller that has a loop of its own. */
  readonly maxRetries?: number | undefined;
}

/** A successful answer. */
export interface ApiResponse {
  readonly status: number;
  readonly body: unknown;
}

/** Why a value cannot be one segment of a path. Each of these would address something else. */
export function segmentFault(value: unknown): string | undefined {
  if (value === undefined) return 'is required';
  if (typeof value !== 'string')
    return `expected a string, got ${value === null ? 'null' : typeof value}`;
  if (value === '') return 'must not be empty';
  if (value === '.' || value === '..') return `must not be "${value}"`;
  if (/[/%]/.test(value)) return `must not contain "/" or "%", got ${JSON.stringify(value)}`;
  return /\p{Surrogate}/u.test(value) ? 'is not valid Unicode' : undefined;
}

function findIssues(
  resource: Resource,
  verb: Verb,
  namespace: unknown,
  subresource?: string,
): Issue[] {
  if (!isList((resource as Partial<Resource> | undefined)?.verbs)) {
    const message = 'expected a kind such as ConfigMap, not its builder, its name or an object';
    throw new ValidationError('kind', [{ path: '', message }]);
  }
  const issues: Issue[] = [];
  if (subresource === undefined) {
    if (!resource.verbs.includes(verb)) {
      const message = `this kind does not support ${verb}, only ${resource.verbs.join(', ')}`;
      issues.push({ path: '', message });
    }
  } else if (!resource.subresources.includes(subresource)) {
    issues.push({ path: '', message: `this kind has no ${subresource} subresource` });
  }
  if (namespace !== undefined) {
    const message =
      resource.scope === 'Cluster'
        ? 'this kind is cluster-scoped and takes no namespace'
        : segmentFault(namespace);
    if (message) issues.push({ path: 'metadata.namespace', message });
  }
  return issues;
}

function namespaceOf(resource: Resource, given: unknown, fallback: string): string | undefined {
  return resource.scope === 'Cluster' ? undefined : ((given as string | undefined) ?? fallback);
}

/** Addresses one object; see `Session.target`. */
export function objectTarget(
  resource: Resource,
  verb: Verb,
  ref: { readonly name?: unknown; readonly namespace?: unknown } | undefined,
  defaultNamespace: string,
  subresource?: string,
): Target & { readonly name: string } {
  const issues = findIssues(resource, verb, ref?.namespace, subresource);
  const message = segmentFault(ref?.name);
  const hint = isObject(ref) && 'metadata' in ref ? '; for an object, pass object.metadata' : '';
  if (message) issues.push({ path: 'metadata.name', message: message + hint });
  if (issues.length > 0) throw new ValidationError(resource.kind, issues);
  const namespace = namespaceOf(resource, ref?.namespace, defaultNamespace);
  return { resource, name: ref?.name as string, namespace, subresource };
}

/** Addresses the objects of a kind in the given namespace, the default one, or all of them. */
export function collectionTarget(
  resource: Resource,
  verb: Verb,
  where: { readonly namespace?: unknown; readonly allNamespaces?: boolean | undefined },
  defaultNamespace: string,
): Target {
  const issues = findIssues(resource, verb, where.namespace);
  if (where.allNamespaces && where.namespace !== undefined) {
    issues.push({ path: 'allNamespaces', message: 'cannot be combined with a namespace' });
  }
  if (issues.length > 0) throw new ValidationError(resource.kind, issues);
  if (where.allNamespaces) return { resource };
  return { resource, namespace: namespaceOf(resource, where.namespace, defaultNamespace) };
}

/** The escaped path of a target, from the server's root. */
export function targetPath({ resource, name, namespace, subresource }: Target): string {
  let path = `/${apiRoot(resource.apiVersion)}`;
  if (namespace !== undefined) path += `/namespaces/${encodeURIComponent(namespace)}`;
  path += `/${resource.plural}`;
  if (name !== undefined) path += `/${encodeURIComponent(name)}`;
  return subresource === undefined ? path : `${path}/${subresource}`;
}

/** The escaped path and query of a request. */
export function requestPath({ target, query = {}, path: given }: ApiRequest): string {
  let path = given ?? (typeof target === 'string' ? target : targetPath(target));
  let separator = path.includes('?') ? '&' : '?';
  for (const name in query) {
    const value = query[name];
    if (value === undefined) continue;
    path += `${separator}${encodeURIComponent(name)}=${encodeURIComponent(value)}`;
    separator = '&';
  }
  return path;
}

/** A target as messages name it: `StatefulSet prod/db`. */
export function describeTarget({ resource, name, namespace }: Target): string {
  return describeObject(resource, { metadata: { name, namespace } });
}

/** A request as messages name it: `PATCH StatefulSet prod/db`. */
export function describeRequest({ method, target }: ApiRequest): string {
  return `${method} ${typeof target === 'string' ? target : describeTarget(target)}`;
}

/** What reads from the API, for code that needs no more of a session. */
export interface Requester {
  request(request: ApiRequest): Promise<ApiResponse>;
  warn(message: string): void;
  /** Aborted when the client closes. */
  readonly closed: AbortSignal;
}
