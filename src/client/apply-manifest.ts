import { issueAt } from '../fieldpath/path.js';
import { formatIssue, ValidationError } from '../internal/errors.js';
import { equalJson, isObject, type JsonObject } from '../internal/json.js';
import { checkOptions } from '../internal/options.js';
import { listItems } from '../manifest/list-items.js';
import type { KubeObject } from '../schema/resource.js';
import { type ApiResponse, describeTarget } from '../transport/request.js';
import { toIssue } from '../validate/find-issues.js';
import { bodyOf, type PreparedApply, refuse } from './apply-body.js';
import { type ManifestOptions, manifestRules, type Send } from './apply-request.js';
import { type Applied, applyPrepared, sendConfiguration } from './apply.js';
import { ignoredSpec } from './fixed-spec.js';
import { manifestIssues, withoutLeftovers } from './manifest-body.js';
import type { LiveObject } from './read.js';
import type { Session } from './session.js';

function typeOf(manifest: unknown): Pick<KubeObject, 'apiVersion' | 'kind'> {
  if (!isObject(manifest)) {
    throw new ValidationError('manifest', [issueAt([], 'expected one parsed object')]);
  }
  const issues = ['apiVersion', 'kind']
    .filter((name) => typeof manifest[name] !== 'string' || manifest[name] === '')
    .map((name) => issueAt([name], 'is required, as a string'));
  if (issues.length > 0) throw new ValidationError('manifest', issues);
  return manifest as Pick<KubeObject, 'apiVersion' | 'kind'>;
}

/** Finds a manifest's kind and validates it, without writing anything. */
export async function checkManifest(
  session: Session,
  manifest: unknown,
  { signal, namespace: fallback, validate: schema }: ManifestOptions = {},
): Promise<PreparedApply> {
  const { apiVersion, kind } = typeOf(manifest);
  const resolver = session.kinds;
  let resource = await resolver.byKind(apiVersion, kind, { signal, schema });
  if (manifestIssues(resource, manifest).length > 0) {
    // The definition may have changed since its schema was read.
    resource = await resolver.byKind(apiVersion, kind, { signal, schema, refresh: true });
    refuse(resource, manifest, manifestIssues(resource, manifest));
  }
  const body = bodyOf(resource, withoutLeftovers(resource, manifest) as JsonObject);
  const { name, namespace = resource.scope === 'Cluster' ? undefined : fallback } =
    body.metadata as JsonObject;
  return { target: session.target(resource, 'patch', { name, namespace }), body };
}

/**
 * kubectl accepts a status and a spec that the server ignores, so here they only get a warning.
 *
 * @param around Runs unless the apply is skipped, and may add preconditions to the body.
 */
export async function applyCheckedManifest(
  session: Session,
  manifest: unknown,
  prepared: PreparedApply,
  options: ManifestOptions,
  around = (send: Send): Promise<ApiResponse> => send(prepared),
): Promise<Applied> {
  const warn = (text: string): void => session.warn(`${describeTarget(prepared.target)}: ${text}`);
  const status = (manifest as JsonObject).status ?? {};
  if (prepared.body.status === undefined && !equalJson(status, {})) {
    warn('status is left out; an apply cannot set it');
  }
  const applied = await applyPrepared(session, prepared, options, () =>
    around((guarded) => sendConfiguration(session, guarded, manifest, options)),
  );
  for (const issue of ignoredSpec(prepared, applied.object)) warn(formatIssue(toIssue(issue)));
  return applied;
}

/** `client.applyManifest`. */
export async function applyManifest(
  session: Session,
  manifest: unknown,
  options: ManifestOptions,
): Promise<LiveObject> {
  checkOptions(options, manifestRules);
  const items = listItems(manifest);
  if (!items) {
    const prepared = await checkManifest(session, manifest, options);
    return (await applyCheckedManifest(session, manifest, prepared, options)).object;
  }
  if (options.current) {
    throw new ValidationError('options', [issueAt(['current'], 'is for one object, not a List')]);
  }
  // What follows a definition may be of a kind that it defines, and cannot be checked before it.
  for (const item of items) {
    if (!listItems(item)) await checkManifest(session, item, options);
    if (typeOf(item).kind === 'CustomResourceDefinition') break;
  }
  const applied: LiveObject[] = [];
  for (const item of items) applied.push(await applyManifest(session, item, options));
  return { apiVersion: 'v1', kind: 'List', metadata: {}, items: applied };
}
