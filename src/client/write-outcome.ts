import { isList, isObject } from '../internal/json.js';
import type { WorkScope } from '../internal/work-scope.js';
import type { KubeMetadata, KubeObject } from '../schema/resource.js';
import { ApiError, ConnectionError } from '../transport/errors.js';
import type { ApiRequest, ApiResponse, Target } from '../transport/request.js';

/** A request that may change stored objects. */
export interface Write {
  readonly request: ApiRequest;
  readonly target: Target;
  /** The scope of the code that made it. */
  readonly scope: WorkScope | undefined;
}

/** What a write is known to have done. */
export type WriteOutcome =
  /** The response is the object as it is stored now, or a part of it such as its Scale. */
  | { readonly type: 'stored'; readonly object: KubeObject; readonly created: boolean }
  /** The object with this uid is gone. */
  | { readonly type: 'deleted'; readonly uid: string }
  /** It succeeded, but only a read can tell with what result. A deleted collection has `items`. */
  | { readonly type: 'opaque'; readonly items: readonly KubeObject[] | undefined }
  /** It failed and changed nothing. `missing` says that there is no such object. */
  | { readonly type: 'refused'; readonly missing: boolean }
  /** It failed, but may have happened. */
  | { readonly type: 'unknown' };

/** `namespace/name`, or the name alone. Neither part can hold a slash. */
export function objectKey(ref: {
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
}): string {
  // Concatenation would keep a rope of three strings for every key.
  return ref.namespace ? [ref.namespace, ref.name].join('/') : (ref.name ?? '');
}

/**
 * Orders two resourceVersions of one resource, as a sort does. They are integers, except on some
 * aggregated APIs, where unequal ones give `NaN`. The empty version is before every other.
 */
export function compareVersions(left: string, right: string): number {
  if (left === right) return 0;
  if (!/^\d*$/.test(left + right)) return NaN;
  return left.length - right.length || (left < right ? -1 : 1);
}

/** The metadata of a request's or a response's body, as far as it has any. */
export function metadataOf(body: unknown): KubeMetadata | undefined {
  return isObject(body) && isObject(body.metadata) ? body.metadata : undefined;
}

/** A deletion that has a body takes its `dryRun` from there, and ignores the query's. */
export function isDryRun({ method, query, body }: ApiRequest): boolean {
  if (method !== 'DELETE' || !isObject(body)) return Boolean(query?.dryRun);
  return isList(body.dryRun) && body.dryRun.length > 0;
}

/** Whether an object is marked for deletion, and a finalizer or a grace period keeps it there. */
export function isTerminating(object: KubeObject & { spec?: unknown }): boolean {
  const metadata: KubeMetadata & { deletionGracePeriodSeconds?: number } = object.metadata;
  if (!metadata.deletionTimestamp) return false;
  const { finalizers } = object.kind === 'Namespace' && isObject(object.spec) ? object.spec : {};
  const isHeld = [metadata.finalizers, finalizers].some((list) => isList(list) && list.length > 0);
  return isHeld || Boolean(metadata.deletionGracePeriodSeconds);
}

/** The server answers with the object even when the write was what removed it. */
function isRemoved({ method }: ApiRequest, object: KubeObject): boolean {
  return object.metadata.deletionTimestamp ? !isTerminating(object) : method === 'DELETE';
}

export function outcomeOf({ request, target }: Write, { status, body }: ApiResponse): WriteOutcome {
  const { kind, details, items } = isObject(body) ? body : {};
  const { name, uid, resourceVersion } = metadataOf(body) ?? {};
  if (name && resourceVersion) {
    const object = body as KubeObject;
    if (uid && isRemoved(request, object)) return { type: 'deleted', uid };
    return { type: 'stored', object, created: status === 201 };
  }
  const isDeletion = request.method === 'DELETE' && target.name !== undefined && kind === 'Status';
  if (isDeletion && isObject(details) && typeof details.uid === 'string') {
    return { type: 'deleted', uid: details.uid };
  }
  const listed = isList(items) ? (items.filter(metadataOf) as KubeObject[]) : undefined;
  return { type: 'opaque', items: listed };
}

export function outcomeOfFailure({ request, target }: Write, error: unknown): WriteOutcome {
  if (error instanceof ConnectionError && !error.sent) return { type: 'refused', missing: false };
  const mayBePartDone = request.method === 'DELETE' && target.name === undefined;
  return error instanceof ApiError && error.code < 500 && error.code !== 408 && !mayBePartDone
    ? { type: 'refused', missing: error.code === 404 }
    : { type: 'unknown' };
}
