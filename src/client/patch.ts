import type { Path } from '../fieldpath/path.js';
import { formatIssue, ValidationError } from '../internal/errors.js';
import { isObject } from '../internal/json.js';
import { type CheckedPatch, checkPatch, endpointSchema } from '../patch/check-patch.js';
import { diffObjects } from '../patch/diff-merge.js';
import { refusalOf } from '../patch/input.js';
import { applySteps } from '../patch/json/apply.js';
import { diffJson } from '../patch/json/diff.js';
import {
  formatPointer,
  type JsonPatchOperation,
  maxOperations,
  type Step,
} from '../patch/json/operation.js';
import { patchContentTypes } from '../patch/patch-form.js';
import type { MergeKeys } from '../patch/patch-types.js';
import { mergeStrategic } from '../patch/strategic/merge.js';
import { ApiError } from '../transport/errors.js';
import { describeRequest, describeTarget, type Target } from '../transport/request.js';
import { writeQuery } from './options.js';
import { getObject, isStaleVersion, type LiveObject, readThenWrite } from './read.js';
import type { Session, WriteOptions } from './session.js';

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
  const isResolved = patch.form === 'strategic' && patch.needsObject;
  const contentType = patchContentTypes[isResolved ? 'merge' : patch.form];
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
  if (patch.form !== 'json') return sendStrategic(session, target, patch, send, signal);
  if (failure) throw await explainFailure(session, target, patch, failure, signal);
  return sendOperations(session, target, patch, send, signal);
}

// Patches whose effect on the server depends on what the object holds. Each is worked out here on
// the object as it was read, and sent with a guard that fails if that no longer holds.

type StrategicPatch = Extract<CheckedPatch, { body: object }>;
type JsonPatch = Extract<CheckedPatch, { steps: object }>;

/**
 * Sends what a strategic patch comes to, as a merge patch. In any strategic spelling, the server
 * would draw the repeated keys of a list together.
 */
export function sendStrategic(
  session: Session,
  target: Target,
  patch: StrategicPatch,
  send: SendPatch,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  const given = isObject(patch.body.metadata) ? patch.body.metadata.resourceVersion : undefined;
  const prepare = (live: LiveObject): (() => unknown) => {
    const refuse = refusalOf(patch.subject);
    const merged = mergeStrategic(patch.schema, live, patch.body, { custom: false, refuse });
    const schema = endpointSchema(target.resource, target.subresource);
    const body = diffObjects(schema, live, merged, { form: 'merge', custom: false });
    const resourceVersion = given ?? live.metadata.resourceVersion;
    return () => send({ ...body, metadata: { ...(body.metadata as object), resourceVersion } });
  };
  const isStale = (error: unknown): boolean => !given && isStaleVersion(error);
  return readThenWrite(session, target, prepare, { signal, isStale });
}

/** The error for an operation that does not apply: the server's 422, but saying which and why. */
function operationFailure(target: Target, { issues }: ValidationError): ApiError {
  const message = issues.map(formatIssue).join('; ');
  const causes = issues.map(({ path, message }) => ({ field: path, message }));
  return new ApiError(
    { code: 422, reason: 'Invalid', message, details: { causes } },
    `${describeRequest({ method: 'PATCH', target })}: 422 Invalid: ${message}`,
  );
}

function replay(target: Target, patch: JsonPatch, live: LiveObject): ReturnType<typeof applySteps> {
  try {
    return applySteps(patch.schema, live, patch.steps, refusalOf(patch.subject));
  } catch (error) {
    throw error instanceof ValidationError ? operationFailure(target, error) : error;
  }
}

/** Sends a JSON Patch with each key turned into an index and a `test` that the item is there. */
export function sendOperations(
  session: Session,
  target: Target,
  patch: JsonPatch,
  send: SendPatch,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  const prepare = (live: LiveObject): (() => unknown) => {
    const { document, operations, isGuarded } = replay(target, patch, live);
    const checked = operations.flatMap(withExistenceCheck);
    if (isGuarded && checked.length <= maxOperations) return () => send(checked);
    const value = live.metadata.resourceVersion;
    const guard = { op: 'test', path: '/metadata/resourceVersion', value };
    return () => send([guard, ...diffJson(live, document)]);
  };
  return readThenWrite(session, target, prepare, { signal, isStale: isFailedOperation });
}

/** Finds the operation behind the server's bare 422. If that cannot be done, the 422 stands. */
export async function explainFailure(
  session: Session,
  target: Target,
  patch: JsonPatch,
  failure: ApiError,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  const live = await getObject(session, target, { signal }).catch(() => signal?.throwIfAborted());
  try {
    if (live) replay(target, patch, live);
    return failure;
  } catch (error) {
    return error;
  }
}

/** Options of `client.patch`. */
export interface PatchOptions<Subresource = undefined> extends WriteOptions {
  /** Patches a subresource, such as `status` or `scale`, instead of the object itself. */
  readonly subresource?: Subresource;
  /** Lists that a strategic patch merges by a key of your choice: `{ 'spec.versions': 'name' }`. */
  readonly mergeKeys?: MergeKeys | undefined;
}
