import { isObject } from '../internal/json.js';
import {
  aBoolean,
  anyValue,
  aString,
  expecting,
  listOf,
  type OptionRules,
} from '../internal/options.js';
import type { FullOf, Resource } from '../schema/resource.js';
import { ApiError, type Conflict, ConflictError } from '../transport/errors.js';
import { type ApiResponse, describeTarget, type Target } from '../transport/request.js';
import { type PreparedApply, refuse } from './apply-body.js';
import { sharedRules, writeQuery } from './options.js';
import type { Session, WriteOptions } from './session.js';

/** What `kubectl apply` without `--server-side` calls itself. */
export const clientSideManager = 'kubectl-client-side-apply';

/** Options that every apply takes. */
export interface ForceOptions extends WriteOptions {
  /** Takes fields from the managers that own them, instead of failing with a `ConflictError`. */
  readonly force?: boolean;
}

/** Options of `apply` and `applyStatus`. */
export interface ApplyOptions<R extends Resource = Resource> extends ForceOptions {
  /**
   * The object as you last read it. If the apply would change neither it nor its ownership, nothing
   * is sent and the call resolves to this very object.
   */
  readonly current?: FullOf<R> | undefined;
  /**
   * Managers that this one replaces, such as `kubectl-client-side-apply`. All their fields become
   * its own, so those that the apply leaves out are removed.
   */
  readonly takeOver?: readonly string[] | undefined;
}

/** Options of `applyManifest`. */
export interface ManifestOptions extends ApplyOptions {
  /** The namespace of objects that name none, in place of the client's. */
  readonly namespace?: string | undefined;
  /** With `false`, the cluster's schema is not read, and the server alone checks the fields. */
  readonly validate?: boolean | undefined;
}

export const applyRules: OptionRules = {
  current: expecting(
    'an object that the server returned; is an await missing?',
    (current) => current === null || (isObject(current) && isObject(current.metadata)),
  ),
  takeOver: listOf(aString),
  ...sharedRules,
};

export const manifestRules: OptionRules = {
  namespace: anyValue,
  validate: aBoolean,
  ...applyRules,
};

/** A way to send a body. */
export type Send = (prepared: PreparedApply) => Promise<ApiResponse>;

/** Forcing would leave kubectl with the other fields, which no apply could then remove. */
function takeOverHint(conflicts: readonly Conflict[], { takeOver }: ApplyOptions): string {
  const managers = ['kubectl', clientSideManager].filter(
    (name) => !takeOver?.includes(name) && conflicts.some(({ manager }) => manager === name),
  );
  if (managers.length === 0) return '';
  return `\nTo replace kubectl as the manager of this object, give takeOver: ['${managers.join("', '")}'].`;
}

/** The server's refusal, reworded to name the given conflicts. */
export async function conflictError(
  target: Target,
  { status }: ConflictError,
  conflicts: readonly Conflict[],
  options: ApplyOptions,
): Promise<ConflictError> {
  const { describeConflicts } = await import('../ownership/conflicts.js');
  const hint = target.subresource ? '' : takeOverHint(conflicts, options);
  return new ConflictError(
    status,
    conflicts,
    describeConflicts(describeTarget(target), conflicts) + hint,
  );
}

/** Sends a body that is ready. */
export async function sendApply(
  session: Session,
  { target, body }: PreparedApply,
  options: ApplyOptions,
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
    const { resolveConflicts } = await import('../ownership/conflicts.js');
    const conflicts = resolveConflicts(target.resource, error.conflicts, body);
    throw await conflictError(target, error, conflicts, options);
  }
}
