import { equalJson, isList, isObject, type JsonObject } from '../../schema/json.js';
import type { KubeMetadata, KubeObject, Resource, Stored } from '../../schema/resource.js';
import { assertValid } from '../../validate/validate.js';
import { ValidationError } from '../../validate/validation-error.js';
import { getObject } from './get-object.js';
import type { Session, Target, WriteOptions } from '../session/session.js';
import { collectionTarget, describeTarget } from '../session/target.js';
import { writeQuery } from '../session/write-query.js';

type WholeObject = JsonObject & { metadata?: KubeMetadata | null };

/** Adds the kind's identity where it is left out, and validates. */
function checkedObject(resource: Resource, given: unknown): WholeObject {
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
function saysSomething(value: unknown): boolean {
  return isObject(value) || isList(value)
    ? Object.values(value).some(saysSomething)
    : Boolean(value);
}

function refuseStatus(target: Target): never {
  const message = 'the server ignores this here; leave it out, and write it with applyStatus';
  throw new ValidationError(describeTarget(target), [{ path: 'status', message }]);
}

export async function createObject<R extends Resource>(
  session: Session,
  resource: R,
  object: unknown,
  options: WriteOptions = {},
): Promise<Stored<R>> {
  const body = checkedObject(resource, object);
  const where = { namespace: body.metadata?.namespace };
  const target = collectionTarget(resource, 'create', where, session.namespace);
  // A kubelet registers its Node together with the status, so that one kind keeps it.
  const isNode = resource.apiVersion === 'v1' && resource.kind === 'Node';
  if (resource.subresources.includes('status') && !isNode && saysSomething(body.status))
    refuseStatus(target);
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
  const body = checkedObject(resource, object);
  const target = session.target(resource, 'update', body.metadata ?? {});
  const query = writeQuery(session, options);
  const { signal } = options;
  if (resource.subresources.includes('status') && Object.keys(body.status ?? {}).length > 0) {
    // A fetched object carries its status along. Only the stored one shows whether it was changed.
    const live: KubeObject & { status?: unknown } = await getObject(
      session,
      resource,
      target,
      options,
    );
    const version = body.metadata?.resourceVersion;
    const isStale = Boolean(version) && version !== live.metadata.resourceVersion;
    const isMeant = Boolean(version) || saysSomething(body.status);
    if (!isStale && isMeant && !equalJson(body.status, live.status)) refuseStatus(target);
  }
  return (await session.request({ method: 'PUT', target, query, body, signal })).body as Stored<R>;
}
