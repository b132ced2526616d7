import { ValidationError } from '../../internal/errors.js';
import type { JsonObject } from '../../internal/json.js';
import type { Resource, Stored } from '../../schema/resource.js';
import { ApiError } from '../api-error.js';
import type { ApiRequest, CallOptions, Session } from '../session/session.js';
import { collectionTarget } from '../session/target.js';
import { type CollectionScope, type SelectorOptions, selectorQuery } from './selectors.js';

interface Paging extends SelectorOptions, CallOptions {
  /** The most objects to fetch in one request. 500 by default. */
  readonly pageSize?: number | undefined;
}

/** What to list. */
export type ListOptions<R extends Resource = Resource> = CollectionScope<R> & Paging;

/** The same, before a kind narrows it, and with what a caller that has its own loop needs. */
export interface PageOptions
  extends Paging, Pick<ApiRequest, 'timeoutMs' | 'maxRetries' | 'parse'> {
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
  const { signal, timeoutMs, maxRetries, parse, pageSize = 500 } = options;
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
