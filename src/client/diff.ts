import type { JsonObject } from '../internal/json.js';
import { compareResult, type Diff, formatDiff } from '../ownership/diff.js';
import type { KubeObject } from '../schema/resource.js';
import { ApiError, type Conflict, ConflictError } from '../transport/errors.js';
import { describeTarget } from '../transport/request.js';
import { applyBody } from './apply-body.js';
import { checkManifest } from './apply-manifest.js';
import type { ManifestOptions } from './apply-methods.js';
import { type PreparedApply, sendApply } from './apply-request.js';
import { type ApplyArguments, checkStatusBody, readArguments } from './apply.js';
import { checkCallOptions } from './options.js';
import type { DiffOptions } from './ownership-methods.js';
import { findObject } from './read.js';
import type { Session } from './session.js';

interface Trial {
  readonly conflicts: readonly Conflict[];
  readonly result?: KubeObject;
  readonly refusal?: string;
}

/** A dry run, and after a conflict a forced one. */
async function tryApply(
  session: Session,
  { target, body }: PreparedApply,
  options: DiffOptions,
): Promise<Trial> {
  const run = async (force: boolean): Promise<KubeObject> =>
    (await sendApply(session, target, body, { ...options, dryRun: true, force }))
      .body as KubeObject;
  let conflicts: readonly Conflict[] = [];
  try {
    return { conflicts, result: await run(false) };
  } catch (error) {
    if (!(error instanceof ConflictError)) throw error;
    ({ conflicts } = error);
  }
  try {
    return { conflicts, result: await run(true) };
  } catch (error) {
    if (!(error instanceof ApiError) || error.code !== 422) throw error;
    return { conflicts, refusal: error.status.message };
  }
}

/** A busy object may change between the read and the dry run. After this many, the last pair stands. */
const maxAttempts = 5;

async function diffPrepared(
  session: Session,
  prepared: PreparedApply,
  options: DiffOptions,
): Promise<Diff> {
  const { resource, subresource } = prepared.target;
  const applier = { manager: options.fieldManager ?? session.fieldManager, subresource };
  for (let attempt = 1; ; attempt++) {
    const live = await findObject(session, prepared.target, options);
    const { result, ...obstacles } = await tryApply(session, prepared, options);
    const isSameBase =
      !result || live?.metadata.resourceVersion === result.metadata.resourceVersion;
    if (!isSameBase && attempt < maxAttempts) continue;
    const effect = result
      ? compareResult(resource, applier, live, result)
      : { changes: [], claimed: [], released: [] };
    const diff = { exists: live !== undefined, ...effect, ...obstacles };
    return { ...diff, text: formatDiff(describeTarget(prepared.target), diff) };
  }
}

/** `client.diff`. */
export async function diff(session: Session, args: ApplyArguments<DiffOptions>): Promise<Diff> {
  const { resource, config, options } = readArguments(args);
  checkCallOptions('diff', options);
  const { subresource } = options;
  const body = applyBody(resource, config, subresource);
  const target = session.target(resource, 'patch', body.metadata as JsonObject, subresource);
  if (subresource) await checkStatusBody(resource, body);
  return diffPrepared(session, { target, body }, options);
}

/** The diff of one manifest of any kind. */
export async function diffManifest(
  session: Session,
  manifest: unknown,
  options: ManifestOptions = {},
): Promise<Diff> {
  return diffPrepared(session, await checkManifest(session, manifest, options), options);
}
