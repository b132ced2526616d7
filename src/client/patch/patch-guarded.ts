import { formatIssue, ValidationError } from '../../internal/errors.js';
import { isObject } from '../../internal/json.js';
import { type CheckedPatch, endpointSchema } from '../../patch/check-patch.js';
import { diffJson } from '../../patch/diff-json.js';
import { diffObjects } from '../../patch/diff-merge.js';
import { applySteps } from '../../patch/json-apply.js';
import { maxOperations } from '../../patch/json-operation.js';
import { refusalOf } from '../../patch/refusal.js';
import { mergeStrategic } from '../../patch/strategic-merge.js';
import { ApiError } from '../api-error.js';
import { getObject, type LiveObject } from '../objects/get-object.js';
import { isStaleVersion, readThenWrite } from '../objects/read-then-write.js';
import type { Session, Target } from '../session/session.js';
import { describeRequest } from '../session/target.js';
import { isFailedOperation, type SendPatch, withExistenceCheck } from './patch-request.js';

// Patches whose effect on the server depends on what the object holds. Each is worked out here on
// the object as it was read, and sent with a guard that fails if that no longer holds.

type StrategicPatch = Extract<CheckedPatch, { body: object }>;
type JsonPatch = Extract<CheckedPatch, { steps: object }>;

/** Sends what a strategic patch comes to, in a spelling that the server gets right. */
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
    const body = diffObjects(schema, live, merged, { form: 'strategic', custom: false });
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
