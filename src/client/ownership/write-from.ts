import type { KubeObject, Resource } from '../../schema/resource.js';
import { issueAt, ValidationError } from '../../validate/validation-error.js';
import { ApiError, ConflictError, isMissingObject } from '../api-error.js';
import { writeLogOf } from '../apply/write-log.js';
import {
  isConflict,
  type LiveObject,
  readTarget,
  readThenWrite,
} from '../objects/read-then-write.js';
import type { CallOptions, Session, Target } from '../session/session.js';
import { describeTarget } from '../session/target.js';

export async function readIfExists(
  session: Session,
  target: Target,
  signal: AbortSignal | undefined,
): Promise<LiveObject | undefined> {
  try {
    return await readTarget(session, target, signal);
  } catch (error) {
    if (isMissingObject(error)) return undefined;
    throw error;
  }
}

/** Addresses an object that came from the server. */
export function targetOf(
  session: Session,
  resource: Resource,
  object: KubeObject,
  subresource?: string,
): Target {
  if (!(object as Partial<KubeObject> | undefined)?.metadata?.uid) {
    const message = 'is required; pass the object as the server returned it';
    throw new ValidationError(resource.kind, [issueAt(['metadata', 'uid'], message)]);
  }
  return session.target(resource, 'patch', object.metadata, subresource);
}

/** A conflict over fields is no sign of staleness, and would only recur. */
export const isStale = (error: unknown): boolean =>
  isConflict(error) && !(error instanceof ConflictError);

/** An object of the same name with another uid is another object. */
function replacedError(target: Target): ApiError {
  const message = `${describeTarget(target)} was deleted, and another object now has its name`;
  return new ApiError({
    code: 404,
    reason: 'NotFound',
    message,
    details: { name: target.name ?? '' },
  });
}

/**
 * Makes a write that is worked out from an object and guarded by its resourceVersion. The caller's
 * copy is tried first, unless it is known to be stale; after that the object is read anew.
 */
export async function writeFrom(
  session: Session,
  target: Target,
  known: KubeObject,
  write: (live: KubeObject) => KubeObject | Promise<KubeObject>,
  options: CallOptions & { readonly mustRead?: boolean },
): Promise<KubeObject> {
  const { signal, mustRead } = options;
  signal?.throwIfAborted();
  if (!mustRead && writeLogOf(session)?.isUpToDate(target, known.metadata.resourceVersion)) {
    try {
      return await write(known);
    } catch (error) {
      // A uid that does not match is sometimes called invalid rather than a conflict.
      if (!isStale(error) && !(error instanceof ApiError && error.code === 422)) throw error;
    }
  }
  const prepare = (live: LiveObject): (() => unknown) => {
    if (live.metadata.uid !== known.metadata.uid) throw replacedError(target);
    return () => write(live);
  };
  const main = { ...target, subresource: undefined };
  return (await readThenWrite(session, main, prepare, isStale, { signal })) as KubeObject;
}
