import { sleep } from '../internal/abort.js';
import { backoffDelay } from '../internal/backoff.js';
import { ValidationError } from '../internal/errors.js';
import type { JsonObject } from '../internal/json.js';
import type { CollectionScope, KubeObject, Resource, Stored } from '../schema/resource.js';
import { ApiError, ConflictError, isMissingObject } from '../transport/errors.js';
import {
  type ApiRequest,
  type CallOptions,
  collectionTarget,
  type Target,
} from '../transport/request.js';
import { type SelectorOptions, selectorQuery } from './selectors.js';
import type { Session } from './session.js';

/** An object as the server returned it. */
export type LiveObject = KubeObject & JsonObject;

export async function getObject(
  session: Session,
  target: Target,
  { signal }: CallOptions = {},
): Promise<LiveObject> {
  return (await session.request({ method: 'GET', target, signal })).body as LiveObject;
}

/** Gives `undefined` for a missing object, but rejects for a kind that the server does not have. */
export async function findObject(
  session: Session,
  target: Target,
  options?: CallOptions,
): Promise<LiveObject | undefined> {
  try {
    return await getObject(session, target, options);
  } catch (error) {
    if (isMissingObject(error)) return undefined;
    throw error;
  }
}

interface Paging extends SelectorOptions, CallOptions {
  /** The most objects to fetch in one request. 500 by default. */
  readonly pageSize?: number | undefined;
}

/** What to list. */
export type ListOptions<R extends Resource = Resource> = CollectionScope<R> & Paging;

/** The same, before a kind narrows it, and with what a caller that has its own loop needs. */
export interface PageOptions
  extends Paging, Pick<ApiRequest, 'timeoutMs' | 'maxRetries' | 'parse' | 'accept'> {
  readonly namespace?: string | undefined;
  readonly allNamespaces?: boolean | undefined;
}

/** Objects of one kind, as they were at one moment. */
export interface ObjectList<Item> {
  readonly items: Item[];
  /** That moment. A watch from here misses nothing. */
  readonly resourceVersion: string;
}

interface ListBody {
  readonly items?: JsonObject[] | null;
  readonly metadata?: { readonly resourceVersion?: string; readonly continue?: string };
}

/** The pages of a list. A slow reader gets a 410 `ApiError` once the server drops the snapshot. */
export async function* listPages<R extends Resource>(
  session: Session,
  resource: R,
  options: PageOptions = {},
): AsyncIterable<ObjectList<Stored<R>>> {
  const { signal, timeoutMs, maxRetries, parse, accept, pageSize = 500 } = options;
  if (!(pageSize === Infinity || (Number.isInteger(pageSize) && pageSize > 0))) {
    throw new ValidationError('options', [
      { path: 'pageSize', message: 'must be a whole number above 0' },
    ]);
  }
  const { apiVersion, kind } = resource;
  const target = collectionTarget(resource, 'list', options, session.namespace);
  const limit = pageSize === Infinity ? undefined : String(pageSize);
  const selectors = selectorQuery(options);
  let token: string | undefined;
  do {
    const query = { ...selectors, limit, continue: token };
    const { body } = await session.request({
      method: 'GET',
      target,
      query,
      signal,
      timeoutMs,
      maxRetries,
      parse,
      accept,
    });
    const { items, metadata } = body as ListBody;
    token = metadata?.continue;
    // The items of built-in kinds come without these two.
    const whole = (items ?? []).map((item) => (item.kind ? item : { apiVersion, kind, ...item }));
    yield {
      items: whole as unknown as Stored<R>[],
      resourceVersion: metadata?.resourceVersion ?? '',
    };
  } while (token);
}

/** Every page of a list, from one snapshot. */
export async function listAll<R extends Resource>(
  session: Session,
  resource: R,
  options: PageOptions = {},
): Promise<ObjectList<Stored<R>>> {
  const pages: ObjectList<Stored<R>>[] = [];
  try {
    for await (const page of listPages(session, resource, options)) pages.push(page);
  } catch (error) {
    if (!(error instanceof ApiError && error.code === 410 && pages.length > 0)) throw error;
    // Going on from the token in the error would mix two moments. One big page cannot expire.
    return listAll(session, resource, { ...options, pageSize: Infinity });
  }
  return {
    items: pages.flatMap((page) => page.items),
    resourceVersion: pages[0]?.resourceVersion ?? '',
  };
}

interface RetryOptions extends CallOptions {
  readonly attempts?: number;
  /** Says whether an error of the write means that the object has changed since it was read. */
  readonly isStale?: (error: unknown) => boolean;
}

/** A conflict over fields is no sign of staleness, and would only recur. */
export function isStaleVersion(error: unknown): boolean {
  return (
    error instanceof ApiError && error.reason === 'Conflict' && !(error instanceof ConflictError)
  );
}

/**
 * Reads an object, prepares a write from it, and makes the write. While that finds the object
 * changed, it starts again after a short wait. An error of `prepare` is never retried.
 */
export async function readThenWrite(
  session: Session,
  target: Target,
  prepare: (live: LiveObject) => (() => unknown) | Promise<() => unknown>,
  { signal, attempts = 10, isStale = isStaleVersion }: RetryOptions = {},
): Promise<unknown> {
  let failed: { readonly version: unknown; readonly error: unknown } | undefined;
  for (let attempt = 1; ; attempt++) {
    const live = await getObject(session, target, { signal });
    const version = live.metadata.resourceVersion;
    // The object has not changed after all, so the same write would fail again.
    if (failed && failed.version === version) throw failed.error;
    const write = await prepare(live);
    try {
      return await write();
    } catch (error) {
      if (attempt >= attempts || !isStale(error)) throw error;
      failed = { version, error };
    }
    await sleep(backoffDelay(attempt - 1, { initialMs: 20, maxMs: 1000 }), signal, session.closed);
  }
}
