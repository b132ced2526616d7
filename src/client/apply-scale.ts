import { checkOptions } from '../internal/options.js';
import { patchContentTypes } from '../patch/patch-form.js';
import { replicasSchema, type Scale } from '../patch/scale.js';
import type { Resource } from '../schema/resource.js';
import { ApiError, ConflictError } from '../transport/errors.js';
import type { Target } from '../transport/request.js';
import { findIssues } from '../validate/find-issues.js';
import { refuse } from './apply-body.js';
import { type ForceOptions, sendApply } from './apply-request.js';
import { sharedRules, writeQuery } from './options.js';
import { type LiveObject, readThenWrite } from './read.js';
import type { Session } from './session.js';

function checkReplicas(resource: Resource, metadata: object, replicas: unknown): void {
  const path = ['spec', 'replicas'];
  // The server would take a missing number for zero.
  const faults =
    replicas === undefined || replicas === null
      ? [{ path, message: 'is required' }]
      : findIssues(replicasSchema, replicas, { path });
  refuse(resource, { metadata }, faults);
}

function isServerFault(error: unknown, words: string): boolean {
  return error instanceof ApiError && error.code === 500 && error.message.includes(words);
}

/**
 * Whether the server refused although no other manager stands in the way. It gives a count without
 * an owner to `before-first-apply`, takes the manager's own earlier patch for a rival, and fails on
 * any custom resource once the check for conflicts has passed.
 */
function isUncontested(error: unknown, resource: Resource, manager: string): boolean {
  if (!(error instanceof ConflictError))
    return resource.custom && isServerFault(error, 'to proper version');
  const causes = error.status.details?.causes ?? [];
  return error.conflicts.every(
    (conflict, index) =>
      conflict.manager === 'before-first-apply' ||
      (conflict.manager === manager && causes[index]?.message?.includes('subresource "scale"')),
  );
}

/** `client.applyScale`. */
export async function applyScale(
  session: Session,
  resource: Resource,
  ref: { readonly name: string; readonly namespace?: string | undefined },
  replicas: unknown,
  options: ForceOptions = {},
): Promise<Scale> {
  checkOptions(options, sharedRules);
  const target = session.target(resource, 'patch', ref, 'scale');
  checkReplicas(resource, target, replicas);
  const query = writeQuery(session, options);
  const scaleAt = (resourceVersion?: string): LiveObject => ({
    apiVersion: 'autoscaling/v1',
    kind: 'Scale',
    metadata: { name: target.name, ...(resourceVersion && { resourceVersion }) },
    spec: { replicas },
  });
  const unlessContested = (error: unknown): undefined => {
    if (!isUncontested(error, resource, query.fieldManager)) throw error;
  };

  const response = await sendApply(session, { target, body: scaleAt() }, options).catch(
    unlessContested,
  );
  if (response) return response.body as Scale;

  // The version makes sure that nobody has claimed the count since the dry run.
  const prepare = (live: LiveObject) => async (): Promise<unknown> => {
    const body = scaleAt(live.metadata.resourceVersion);
    await sendApply(session, { target, body }, { ...options, dryRun: true }).catch(unlessContested);
    const contentType = patchContentTypes.merge;
    const written = resource.custom
      ? session.request({
          method: 'PATCH',
          target,
          query,
          body,
          contentType,
          signal: options.signal,
        })
      : sendApply(session, { target, body }, { ...options, force: true });
    return (await written).body;
  };
  const writeAfterReading = (source: Target): Promise<Scale> =>
    readThenWrite(session, source, prepare, options) as Promise<Scale>;
  return writeAfterReading(target).catch((error: unknown) => {
    // A custom resource has no Scale to read until it has a count.
    if (!isServerFault(error, 'does not exist')) throw error;
    return writeAfterReading({ ...target, subresource: undefined });
  });
}
