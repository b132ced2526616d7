import { ValidationError } from '../../internal/errors.js';
import { equalJson, isList, isObject, type JsonObject } from '../../internal/json.js';
import type { KubeMetadata, Resource, Stored } from '../../schema/resource.js';
import { hasFixedSpec, ignoresFirstStatus } from '../../schema/server-rules.js';
import { assertValid } from '../../validate/validate.js';
import { checkCallOptions } from '../session/call-options.js';
import type { Session, Target, WriteOptions } from '../session/session.js';
import { collectionTarget, describeTarget } from '../session/target.js';
import { writeQuery } from '../session/write-query.js';
import { getObject, type LiveObject } from './get-object.js';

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
    const isMeant = Boolean(version) || saysSomething(body[part]);
    if (isMeant && !equalJson(body[part], live[part])) refuseIgnored(target, part);
  }
}

export async function createObject<R extends Resource>(
  session: Session,
  resource: R,
  object: unknown,
  options: WriteOptions = {},
): Promise<Stored<R>> {
  checkCallOptions('write', options);
  const body = checkedObject(resource, object);
  const where = { namespace: body.metadata?.namespace };
  const target = collectionTarget(resource, 'create', where, session.namespace);
  if (ignoresFirstStatus(resource) && saysSomething(body.status)) refuseIgnored(target, 'status');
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
  checkCallOptions('write', options);
  const body = checkedObject(resource, object);
  const target = session.target(resource, 'update', body.metadata ?? {});
  const query = writeQuery(session, options);
  const { signal } = options;
  const parts = fixedParts(resource, body);
  if (parts.length > 0)
    refuseChanges(target, parts, body, await getObject(session, target, options));
  return (await session.request({ method: 'PUT', target, query, body, signal })).body as Stored<R>;
}
