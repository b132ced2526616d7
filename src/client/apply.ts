import { originOf } from '../builder/origin.js';
import { lazy } from '../internal/lazy.js';
import { checkOptions } from '../internal/options.js';
import { otherEntries, OwnershipError } from '../ownership/applier.js';
import { controllerOf, type KubeObject, splitApiVersion } from '../schema/resource.js';
import { hasFixedSpec } from '../schema/server-rules.js';
import { ApiError } from '../transport/errors.js';
import { type ApiResponse, describeTarget } from '../transport/request.js';
import {
  type ApplyArguments,
  prepareApply,
  type PreparedApply,
  readArguments,
} from './apply-body.js';
import { type ApplyOptions, applyRules, type Send, sendApply } from './apply-request.js';
import type { LiveObject } from './read.js';
import type { Session } from './session.js';
import { skipOrSend } from './skip.js';

/** What came of an apply. */
export interface Applied {
  readonly object: LiveObject;
  readonly created: boolean;
  /** Nothing was sent, and `object` is the `current` that was given. */
  readonly skipped: boolean;
}

/** Two owners that share a field manager would take the object from each other with no conflict. */
function checkController({ target, body }: PreparedApply, current: KubeObject): void {
  const [held, wanted] = [controllerOf(current), controllerOf(body as LiveObject)];
  if (!held || !wanted) return;
  // Not by uid: an owner of the same name has replaced the one before it, and has no rival.
  const [holder, claimant] = [held, wanted].map(
    ({ apiVersion, kind, name }) => `${splitApiVersion(apiVersion).group} ${kind} ${name}`,
  );
  const isSameObject =
    current.metadata.name === target.name && current.metadata.namespace === target.namespace;
  if (holder === claimant || !isSameObject) return;
  throw new OwnershipError(
    `${describeTarget(target)} is controlled by ${held.kind} ${held.name}, ` +
      `so ${wanted.kind} ${wanted.name} cannot become its controller.`,
  );
}

/** Whether any of the managers to take over still owns fields. */
function hasPredecessor(session: Session, object: KubeObject, options: ApplyOptions): boolean {
  const { takeOver, fieldManager: manager = session.fieldManager } = options;
  if (!takeOver) return false;
  return otherEntries(object, { manager }).some(
    (entry) => !entry.subresource && takeOver.includes(entry.manager ?? ''),
  );
}

/** Sends an apply, and where `managedFields` stand in its way, mends them and sends it again. */
export async function sendAndRepair(
  session: Session,
  prepared: PreparedApply,
  options: ApplyOptions,
): Promise<ApiResponse> {
  let first: ApiResponse | ApiError;
  try {
    first = await sendApply(session, prepared, options);
    if (!hasPredecessor(session, first.body as KubeObject, options)) return first;
  } catch (error) {
    if (!(error instanceof ApiError && [409, 422, 500].includes(error.code))) throw error;
    first = error;
  }
  const { repairAndResend } = await import('./apply-repair.js');
  return repairAndResend(session, prepared, options, first);
}

// Kept, because each `import()` resolves the module's path anew.
const loadGuard = /* @__PURE__ */ lazy(() => import('./apply-extraction.js'));

/** Sends the body of a builder, a literal or a manifest, with the care that an extraction needs. */
export async function sendConfiguration(
  session: Session,
  prepared: PreparedApply,
  given: unknown,
  options: ApplyOptions,
): Promise<ApiResponse> {
  const send: Send = (guarded) => sendAndRepair(session, guarded, options);
  if (!originOf(given)) return send(prepared);
  return (await loadGuard()).sendExtraction(session, prepared, given as object, options, send);
}

/** Applies a validated body, unless `current` shows that it would change nothing. */
export async function applyPrepared(
  session: Session,
  prepared: PreparedApply,
  options: ApplyOptions,
  send: () => Promise<ApiResponse>,
): Promise<Applied> {
  const { current } = options;
  const { target } = prepared;
  if (current) checkController(prepared, current);
  const skipping =
    current && hasPredecessor(session, current, options)
      ? { ...options, current: undefined }
      : options;
  let status: number | undefined;
  const object = await skipOrSend(session, prepared, skipping, async () => {
    const response = await send();
    ({ status } = response);
    return response.body as KubeObject;
  });
  if (object.metadata.deletionTimestamp && !target.subresource) {
    session.warn(`${describeTarget(target)} is being deleted`);
  }
  return { object: object as LiveObject, created: status === 201, skipped: status === undefined };
}

/** `client.apply` and `client.applyStatus`. */
export async function apply(
  session: Session,
  args: ApplyArguments<ApplyOptions>,
  subresource?: string,
): Promise<KubeObject> {
  const { resource, config, given, options } = readArguments(args);
  checkOptions(options, applyRules);
  const prepared = prepareApply(session, resource, config, subresource);
  const { object } = await applyPrepared(session, prepared, options, async () => {
    if (prepared.body.spec && hasFixedSpec(resource)) {
      await (await import('./fixed-spec.js')).checkFixedSpec(session, prepared, options);
    }
    return sendConfiguration(session, prepared, given, options);
  });
  return object;
}
