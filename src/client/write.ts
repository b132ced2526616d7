import { type Issue, ValidationError } from '../internal/errors.js';
import { equalJson, isList, isObject, type JsonObject } from '../internal/json.js';
import { aBoolean, anObject, aWholeNumber, checkOptions, oneOf } from '../internal/options.js';
import { isPartial } from '../internal/partial-objects.js';
import type { KubeMetadata, Resource, Stored } from '../schema/resource.js';
import { hasFixedSpec, ignoresFirstStatus } from '../schema/server-rules.js';
import { isMissingObject } from '../transport/errors.js';
import {
  type ApiRequest,
  type CallOptions,
  collectionTarget,
  describeTarget,
  type Target,
} from '../transport/request.js';
import { assertValid } from '../validate/validate.js';
import { selectionRules, sharedRules, writeQuery } from './options.js';
import { getObject, type LiveObject } from './read.js';
import { type SelectorOptions, selectorQuery } from './selectors.js';
import type { Session, WriteOptions } from './session.js';

type WholeObject = JsonObject & { metadata?: KubeMetadata | null };

/** Adds the kind's identity where it is left out, and validates. */
function checkedObject(resource: Resource, given: unknown): WholeObject {
  if (isObject(given) && isPartial(given)) {
    const message =
      'is from a metadata-only or transformed cache, and writing it would erase the rest';
    throw new ValidationError(resource.kind, [{ path: '', message }]);
  }
  let object = given;
  if (isObject(given)) {
    const { apiVersion = resource.apiVersion, kind = resource.kind } = given;
    object = { ...given, apiVersion, kind };
  }
  // Only a server sets these, and it may know fields that the types do not. It refuses the rest.
  const metadata = (object as WholeObject | null | undefined)?.metadata;
  const allowUnknown = Boolean(metadata?.uid ?? metadata?.creationTimestamp);
  assertValid(resource, object, { as: 'full', allowUnknown });
  return object as WholeObject;
}

/** Manifests that Go programs print hold a status of zero values, which says nothing. */
function isNonZero(value: unknown): boolean {
  return isObject(value) || isList(value) ? Object.values(value).some(isNonZero) : Boolean(value);
}

type Part = 'spec' | 'status';

function refuseIgnored(target: Target, path: Part): never {
  const advice =
    path === 'status' ? 'leave it out, and write it with applyStatus' : 'it is fixed at creation';
  const message = `the server ignores this here; ${advice}`;
  throw new ValidationError(describeTarget(target), [{ path, message }]);
}

/** The parts that a replacement carries along, although the server keeps its own. */
function fixedParts(resource: Resource, body: WholeObject): Part[] {
  const hasStatus =
    resource.subresources.includes('status') && Object.keys(body.status ?? {}).length > 0;
  const parts: Part[] = hasStatus ? ['status'] : [];
  return hasFixedSpec(resource) && body.spec ? ['spec', ...parts] : parts;
}

/** Only the stored object shows whether such a part was changed. A stale one is left to the server. */
function refuseChanges(target: Target, parts: Part[], body: WholeObject, live: LiveObject): void {
  const version = body.metadata?.resourceVersion;
  if (version && version !== live.metadata.resourceVersion) return;
  for (const part of parts) {
    const isMeant = Boolean(version) || isNonZero(body[part]);
    if (isMeant && !equalJson(body[part], live[part])) refuseIgnored(target, part);
  }
}

export async function createObject<R extends Resource>(
  session: Session,
  resource: R,
  object: unknown,
  options: WriteOptions = {},
): Promise<Stored<R>> {
  checkOptions(options, sharedRules);
  const body = checkedObject(resource, object);
  const where = { namespace: body.metadata?.namespace };
  const target = collectionTarget(resource, 'create', where, session.namespace);
  if (ignoresFirstStatus(resource) && isNonZero(body.status)) refuseIgnored(target, 'status');
  const query = writeQuery(session, options);
  const { signal } = options;
  return (await session.request({ method: 'POST', target, query, body, signal })).body as Stored<R>;
}

export async function replaceObject<R extends Resource>(
  session: Session,
  resource: R,
  object: unknown,
  options: WriteOptions = {},
): Promise<Stored<R>> {
  checkOptions(options, sharedRules);
  const body = checkedObject(resource, object);
  const target = session.target(resource, 'update', body.metadata ?? {});
  const query = writeQuery(session, options);
  const { signal } = options;
  const parts = fixedParts(resource, body);
  if (parts.length > 0)
    refuseChanges(target, parts, body, await getObject(session, target, options));
  return (await session.request({ method: 'PUT', target, query, body, signal })).body as Stored<R>;
}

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

const deletionRules = {
  propagationPolicy: oneOf('Background', 'Foreground', 'Orphan'),
  gracePeriodSeconds: aWholeNumber(0),
  ...sharedRules,
};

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
  checkOptions(options, { ...deletionRules, preconditions: anObject, ignoreNotFound: aBoolean });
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
  checkOptions(options, { ...selectionRules, all: aBoolean, ...deletionRules });
  const target = collectionTarget(resource, 'deletecollection', options, session.namespace);
  const query = selectorQuery(options);
  const issues = selectionIssues(options, query);
  if (issues.length > 0) throw new ValidationError(`deletion of ${describeTarget(target)}`, issues);
  await session.request({ ...deleteRequest(options), target, query });
}
