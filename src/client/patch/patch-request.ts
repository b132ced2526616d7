import type { Path } from '../../fieldpath/path.js';
import { checkPatch } from '../../patch/check-patch.js';
import {
  formatPointer,
  type JsonPatchOperation,
  maxOperations,
  type Step,
} from '../../patch/json-operation.js';
import { patchContentTypes } from '../../patch/patch-form.js';
import { ApiError } from '../api-error.js';
import type { PatchOptions } from './patch-methods.js';
import type { Session, Target } from '../session/session.js';
import { describeTarget } from '../session/target.js';
import { writeQuery } from '../session/write-query.js';

/** Sends the body of a patch, and resolves to the patched object. */
export type SendPatch = (body: unknown) => Promise<unknown>;

/** The server gives this one answer, without details, whichever operation does not apply. */
export function isFailedOperation(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 422 && !error.status.details?.causes;
}

function plainOperation({ op, path, from, value }: Step): JsonPatchOperation {
  const pointer = (names: Path): string => formatPointer(names as string[]);
  return { op, path: pointer(path), from: from && pointer(from), value } as JsonPatchOperation;
}

/**
 * Against RFC 6902, the server replaces a field that is missing, copies it as null, and finds it
 * equal to null. Moving a field onto itself changes nothing, but does fail if it is missing.
 */
export function withExistenceCheck(operation: JsonPatchOperation): JsonPatchOperation[] {
  const { op, path } = operation;
  const mustExist = op === 'replace' || (op === 'test' && operation.value === null);
  const field = operation.op === 'copy' ? operation.from : mustExist ? path : '';
  return field === '' ? [operation] : [{ op: 'move', from: field, path: field }, operation];
}

/** Checks a patch and sends it, reading the object first where the server could get it wrong. */
export async function patchTarget(
  session: Session,
  target: Target,
  given: unknown,
  options: PatchOptions<unknown>,
): Promise<unknown> {
  const patch = checkPatch(target.resource, given, {
    subject: `patch for ${describeTarget(target)}`,
    mergeKeys: options.mergeKeys,
    unknownFields: 'none',
    endpoint: { subresource: target.subresource },
  });
  const { signal } = options;
  const query = writeQuery(session, options);
  const contentType = patchContentTypes[patch.form];
  const send: SendPatch = async (body) =>
    (await session.request({ method: 'PATCH', target, query, contentType, body, signal })).body;

  if (patch.form !== 'json' && !patch.needsObject) return send(patch.body);
  let failure: ApiError | undefined;
  if (patch.form === 'json' && !patch.needsObject) {
    const operations = patch.steps.map(plainOperation).flatMap(withExistenceCheck);
    try {
      if (operations.length <= maxOperations) return await send(operations);
    } catch (error) {
      if (!isFailedOperation(error)) throw error;
      failure = error;
    }
  }
  const guarded = await import('./patch-guarded.js');
  if (patch.form !== 'json') return guarded.sendStrategic(session, target, patch, send, signal);
  if (failure) throw await guarded.explainFailure(session, target, patch, failure, signal);
  return guarded.sendOperations(session, target, patch, send, signal);
}
