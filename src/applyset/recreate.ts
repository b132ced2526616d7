import { writeQuery } from '../client/options.js';
import { findObject } from '../client/read.js';
import type { Session } from '../client/session.js';
import { sleep } from '../internal/abort.js';
import { backoffDelay } from '../internal/backoff.js';
import { ApiError } from '../transport/errors.js';
import { describeTarget } from '../transport/request.js';
import type { Member } from './plan.js';
import { deleteMember, type PruneOptions, refusalToDelete } from './prune.js';
import { readiness } from './readiness.js';
import { DeletionRefusedError } from './types.js';

/** The server has no code for this. Each kind's validation words it in its own way. */
const immutableWording =
  /immutable|may not (?:be )?change|cannot (?:be )?change|updates to .{1,200} are forbidden/i;

/** Whether the server refused an apply because a field cannot change once it is set. */
export function isImmutableRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.code === 422 && immutableWording.test(error.message);
}

/** The server validates and admits a new object before it finds that the name is taken. */
async function checkCreation(
  session: Session,
  { target, body }: Member,
  { signal }: PruneOptions,
): Promise<void> {
  const collection = { resource: target.resource, namespace: target.namespace };
  const query = writeQuery(session, { dryRun: true });
  try {
    await session.request({ method: 'POST', target: collection, query, body, signal });
  } catch (error) {
    if (!(error instanceof ApiError && error.reason === 'AlreadyExists')) throw error;
  }
}

/** How long finalizers and a Pod's grace period may hold the old object. */
const goneWithinMs = 120_000;

/** Deletes an object so that it can be applied anew, if it is ours and the new one would be accepted. */
export async function deleteForRecreation(
  session: Session,
  member: Member,
  options: PruneOptions,
): Promise<void> {
  const { target, body } = member;
  const { signal } = options;
  const refuse = (reason: string): never => {
    throw new DeletionRefusedError(`${describeTarget(target)} is not recreated: ${reason}`);
  };
  const refusal = await refusalToDelete(session, target, options);
  if (refusal) throw refusal;
  if (body.metadata.uid ?? body.metadata.resourceVersion) {
    refuse('its uid or resourceVersion in the input ties it to the present object');
  }
  const object = await findObject(session, target, { signal });
  if (!object) return;
  await checkCreation(session, member, options);
  if (!(await deleteMember(session, { target, object }, options))) {
    refuse(
      'an immutable field differs, but the present object was applied by someone else, or outside the set',
    );
  }
  const deadline = Date.now() + goneWithinMs;
  for (let attempt = 0; !options.dryRun; attempt++) {
    const left = await findObject(session, target, { signal });
    if (!left || left.metadata.uid !== object.metadata.uid) return;
    if (Date.now() > deadline) refuse(`${readiness(left).reason}; apply again once it is gone`);
    await sleep(backoffDelay(attempt, { initialMs: 50, maxMs: 2000 }), signal, session.closed);
  }
}
