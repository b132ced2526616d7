import type { JsonObject } from '../../internal/json.js';
import type { KubeObject } from '../../schema/resource.js';
import { isMissingObject } from '../api-error.js';
import type { CallOptions, Session, Target } from '../session/session.js';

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
