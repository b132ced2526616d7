import type { JsonObject } from '../internal/json.js';
import { ApiError, ConflictError } from '../transport/errors.js';
import { type ApiResponse, describeTarget, type Target } from '../transport/request.js';
import { refuse } from './apply-body.js';
import { writeQuery } from './options.js';
import type { Session, WriteOptions } from './session.js';

/** Options that every apply takes. */
export interface ForceOptions extends WriteOptions {
  /** Takes fields from the managers that own them, instead of failing with a `ConflictError`. */
  readonly force?: boolean;
}

/** A validated body, and where it goes. */
export interface PreparedApply {
  readonly target: Target;
  readonly body: JsonObject;
}

/** Sends a body that is ready. */
export async function sendApply(
  session: Session,
  target: Target,
  body: JsonObject,
  options: ForceOptions,
): Promise<ApiResponse> {
  try {
    return await session.request({
      method: 'PATCH',
      target,
      query: { ...writeQuery(session, options), force: options.force ? 'true' : undefined },
      body,
      contentType: 'application/apply-patch+yaml',
      idempotent: true,
      signal: options.signal,
    });
  } catch (error) {
    if (error instanceof ApiError && error.code === 400) {
      const { findLongKeys } = await import('../ownership/conflicts.js');
      refuse(target.resource, body, findLongKeys(body));
    }
    if (!(error instanceof ConflictError)) throw error;
    const { describeConflicts, resolveConflicts } = await import('../ownership/conflicts.js');
    const conflicts = resolveConflicts(target.resource, error.conflicts, body);
    throw new ConflictError(
      error.status,
      conflicts,
      describeConflicts(describeTarget(target), conflicts),
    );
  }
}
