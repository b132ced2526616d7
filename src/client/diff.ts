import { checkOptions, oneOf } from '../internal/options.js';
import { compareResult, type Diff, formatDiff } from '../ownership/diff.js';
import type { KubeObject, Resource, StatusOf } from '../schema/resource.js';
import { ApiError, type Conflict, ConflictError } from '../transport/errors.js';
import { describeTarget } from '../transport/request.js';
import {
  type ApplyArguments,
  prepareApply,
  type PreparedApply,
  readArguments,
} from './apply-body.js';
import { checkManifest } from './apply-manifest.js';
import {
  type ApplyOptions,
  applyRules,
  type ManifestOptions,
  manifestRules,
} from './apply-request.js';
import { sendAndRepair } from './apply.js';
import { findObject } from './read.js';
import type { Session } from './session.js';

/** Options of `diff`. */
export interface DiffOptions<R extends Resource = Resource> extends Pick<
  ApplyOptions,
  'signal' | 'fieldManager' | 'takeOver'
> {
  /** Previews `applyStatus` rather than `apply`. */
  readonly subresource?: StatusOf<R>;
}

/** Options of `diffManifest`. */
export type ManifestDiffOptions = Omit<ManifestOptions, 'current' | 'force' | 'dryRun'>;

interface Trial {
  readonly conflicts: readonly Conflict[];
  readonly result?: KubeObject;
  readonly refusal?: string;
}

/** A dry run, and after a conflict a forced one. */
async function tryApply(
  session: Session,
  prepared: PreparedApply,
  options: DiffOptions,
): Promise<Trial> {
  const run = async (force: boolean): Promise<KubeObject> =>
    (await sendAndRepair(session, prepared, { ...options, dryRun: true, force }))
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

/** What applying a validated body would do. */
export async function diffPrepared(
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
  checkOptions(options, { subresource: oneOf('status'), ...applyRules });
  const prepared = prepareApply(session, resource, config, options.subresource);
  return diffPrepared(session, prepared, options);
}

/** `client.diffManifest`. */
export async function diffManifest(
  session: Session,
  manifest: unknown,
  options: ManifestDiffOptions = {},
): Promise<Diff> {
  checkOptions(options, manifestRules);
  return diffPrepared(session, await checkManifest(session, manifest, options), options);
}
