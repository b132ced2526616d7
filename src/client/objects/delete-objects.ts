import { type Issue, ValidationError } from '../../internal/errors.js';
import type { Resource } from '../../schema/resource.js';
import { isMissingObject } from '../api-error.js';
import { checkCallOptions } from '../session/call-options.js';
import type { ApiRequest, CallOptions, Session } from '../session/session.js';
import { collectionTarget, describeTarget } from '../session/target.js';
import { type SelectorOptions, selectorQuery } from './selectors.js';

interface Deletion extends CallOptions {
  /** Runs the whole request on the server, but deletes nothing. */
  readonly dryRun?: boolean;
  /** Whether dependents go after the object, go before it, or stay. The kind has a default. */
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  /** How long a Pod gets to stop. */
  readonly gracePeriodSeconds?: number;
}

/** Options of `delete`. */
export interface DeleteOptions extends Deletion {
  /** Fails with a 409 unless the object still has this identity, or this version. */
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
  /** Takes a missing object for success. */
  readonly ignoreNotFound?: boolean;
}

/** Options of `deleteCollection`, besides the namespace. */
export interface DeleteCollectionOptions extends Deletion, SelectorOptions {
  /** Says that every object is meant. Without it, a selector is required. */
  readonly all?: boolean;
}

/** The server ignores a `dryRun` in the query once there is a body, and deletes for real. */
function deleteRequest(options: DeleteOptions): Omit<ApiRequest, 'target'> {
  const { propagationPolicy, gracePeriodSeconds, preconditions, signal } = options;
  const dryRun = options.dryRun ? ['All'] : undefined;
  const body = {
    apiVersion: 'v1',
    kind: 'DeleteOptions',
    dryRun,
    propagationPolicy,
    gracePeriodSeconds,
    preconditions,
  };
  return { method: 'DELETE', body, signal, idempotent: dryRun !== undefined };
}

export async function deleteObject(
  session: Session,
  resource: Resource,
  ref: { readonly name: string },
  options: DeleteOptions = {},
): Promise<void> {
  checkCallOptions('delete', options);
  const target = session.target(resource, 'delete', ref);
  // JSON would drop such a precondition, and the object would go whatever its identity.
  const issues = Object.entries<unknown>(options.preconditions ?? {})
    .filter(([name, value]) => !value || (name !== 'uid' && name !== 'resourceVersion'))
    .map(([name]) => ({
      path: `preconditions.${name}`,
      message: 'expected a uid or a resourceVersion',
    }));
  if (issues.length > 0) throw new ValidationError(`deletion of ${describeTarget(target)}`, issues);
  try {
    await session.request({ ...deleteRequest(options), target });
  } catch (error) {
    if (!(options.ignoreNotFound && isMissingObject(error))) throw error;
  }
}

function selectionIssues(options: DeleteCollectionOptions, query: SelectorOptions): Issue[] {
  const given = (['labelSelector', 'fieldSelector'] as const).filter((name) => name in options);
  if (given.length === 0 && options.all !== true) {
    return [{ path: '', message: 'give a selector, or all: true to delete every object' }];
  }
  return given
    .filter((name) => query[name] === undefined)
    .map((path) => ({ path, message: 'is empty, so it would select every object' }));
}

export async function deleteCollection(
  session: Session,
  resource: Resource,
  options: DeleteCollectionOptions & { readonly namespace?: string | undefined } = {},
): Promise<void> {
  checkCallOptions('deleteCollection', options);
  const target = collectionTarget(resource, 'deletecollection', options, session.namespace);
  const query = selectorQuery(options);
  const issues = selectionIssues(options, query);
  if (issues.length > 0) throw new ValidationError(`deletion of ${describeTarget(target)}`, issues);
  await session.request({ ...deleteRequest(options), target, query });
}
