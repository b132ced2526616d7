import { issueAt } from '../../fieldpath/path.js';
import { ValidationError } from '../../internal/errors.js';
import type { KubeObject, Resource } from '../../schema/resource.js';
import { ApiError } from '../api-error.js';
import { isCurrent } from '../apply/write-log.js';
import type { LiveObject } from '../objects/get-object.js';
import { readThenWrite } from '../objects/read-then-write.js';
import type { CallOptions, Session, Target } from '../session/session.js';
import { describeTarget } from '../session/target.js';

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
  if (!mustRead && isCurrent(session, target, known)) {
    try {
      return await write(known);
    } catch (error) {
      // A uid that does not match is sometimes called invalid rather than a conflict.
      // A conflict over fields was found in the copy, which may be stale too.
      if (!(error instanceof ApiError && [409, 422].includes(error.code))) throw error;
    }
  }
  const prepare = (live: LiveObject): (() => unknown) => {
    if (live.metadata.uid !== known.metadata.uid) throw replacedError(target);
    return () => write(live);
  };
  const main = { ...target, subresource: undefined };
  return (await readThenWrite(session, main, prepare, { signal })) as KubeObject;
}
