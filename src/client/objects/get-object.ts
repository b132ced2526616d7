import type { Resource, Stored } from '../../schema/resource.js';
import { isMissingObject } from '../api-error.js';
import type { CallOptions, Session } from '../session/session.js';

type AnyRef = Parameters<Session['target']>[2];

export async function getObject<R extends Resource>(
  session: Session,
  resource: R,
  ref: AnyRef,
  { signal }: CallOptions = {},
): Promise<Stored<R>> {
  const target = session.target(resource, 'get', ref);
  return (await session.request({ method: 'GET', target, signal })).body as Stored<R>;
}

/** Gives `undefined` for a missing object, but rejects for a kind that the server does not have. */
export async function findObject<R extends Resource>(
  session: Session,
  resource: R,
  ref: AnyRef,
  options?: CallOptions,
): Promise<Stored<R> | undefined> {
  try {
    return await getObject(session, resource, ref, options);
  } catch (error) {
    if (isMissingObject(error)) return undefined;
    throw error;
  }
}
