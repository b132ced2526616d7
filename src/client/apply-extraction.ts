import { stateOf } from '../builder/builder-state.js';
import { originOf, setOrigin } from '../builder/origin.js';
import { FieldSet, readFieldsV1 } from '../fieldpath/field-set.js';
import { sleep } from '../internal/abort.js';
import { backoffDelay } from '../internal/backoff.js';
import { cloneJson, equalJson, type JsonObject } from '../internal/json.js';
import { compareValues } from '../merge/compare.js';
import { type Applier, entryOf, otherEntries } from '../ownership/applier.js';
import { ownedConfiguration } from '../ownership/extract.js';
import { formatOwnedPath } from '../ownership/owners.js';
import type { KubeObject } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { ApiError } from '../transport/errors.js';
import { type ApiResponse, describeTarget } from '../transport/request.js';
import type { PreparedApply } from './apply-body.js';
import type { Send } from './apply-request.js';
import { findObject, isStaleVersion } from './read.js';
import type { Session, WriteOptions } from './session.js';

// An extraction restates all that its manager owned, so a stale one would undo what the manager has
// applied since. It is sent with the resourceVersion that it came from. When that is stale, the
// object shows whether the manager itself has moved on, or only others have.

/** Only an object that changes within every round trip uses these up. */
const maxAttempts = 100;

/** By the literal itself, since its copies share the origin that its `metadata` has. */
const appliedLiterals = new WeakMap<object, KubeObject>();

/** The paths at which two values differ, without the containers that come or go with them. */
function differingLeaves(schema: Schema, left: unknown, right: unknown): FieldSet {
  const { added, modified, removed } = compareValues(schema, left, right);
  const leaves = (set: FieldSet): FieldSet =>
    set.children.size === 0 ? set : set.mapChildren(false, leaves);
  return leaves(FieldSet.unionOf([added, modified, removed]));
}

/** An entry's time has whole seconds, so it rules out an apply only once that second has passed. */
function hasNotAppliedSince(origin: KubeObject, live: KubeObject, applier: Applier): boolean {
  const time = entryOf(origin, applier)?.time;
  if (!time || time !== entryOf(live, applier)?.time) return false;
  return otherEntries(origin, applier).some((entry) => (entry.time ?? '') > time);
}

/** What a body would undo of the manager's applies since `origin`; `undefined` if nothing. */
function undoneBy(
  { target: { resource }, body }: PreparedApply,
  applier: Applier,
  origin: KubeObject,
  live: KubeObject,
): string | undefined {
  const { schema } = resource;
  const [before, now] = [origin, live].map((object) =>
    ownedConfiguration(resource, object, applier),
  );
  if (equalJson(before, now) || hasNotAppliedSince(origin, live, applier)) return undefined;
  const changed = differingLeaves(schema, before, now);
  if (changed.isEmpty) {
    return equalJson({ ...body, metadata: 0 }, { ...now, metadata: 0 })
      ? undefined
      : 'the order of a list';
  }
  // Another manager took these by changing them, which is for the server's conflict check to judge.
  const takenByOthers = FieldSet.unionOf(
    otherEntries(live, applier).map(({ fieldsV1 }) => readFieldsV1(fieldsV1)),
  ).intersection(compareValues(schema, origin, live).modified);
  const [path] = changed
    .intersection(differingLeaves(schema, now, body))
    .outside(takenByOthers)
    .paths();
  return path && formatOwnedPath(schema, path);
}

/** Sends an apply that was made from an extraction, unless that would undo a later apply. */
export async function sendExtraction(
  session: Session,
  prepared: PreparedApply,
  config: object,
  options: WriteOptions,
  send: Send,
): Promise<ApiResponse> {
  const { target, body } = prepared;
  const metadata = body.metadata as JsonObject;
  const origin = appliedLiterals.get(config) ?? originOf(config);
  // Without its uid, an extraction is a template for some other object.
  if (!origin || metadata.uid !== origin.metadata.uid || metadata.resourceVersion)
    return send(prepared);
  const applier = {
    manager: options.fieldManager ?? session.fieldManager,
    subresource: target.subresource,
  };

  let { resourceVersion } = origin.metadata;
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await send({
        target,
        body: { ...body, metadata: { ...metadata, resourceVersion } },
      });
      if (options.dryRun) return response;
      // What is built from this configuration from now on knows of this apply.
      const applied = cloneJson(response.body as KubeObject);
      if (stateOf(config)) setOrigin(config, applied);
      else appliedLiterals.set(config, applied);
      return response;
    } catch (error) {
      if (!isStaleVersion(error) || attempt === maxAttempts) throw error;
      if (attempt > 1) {
        await sleep(
          backoffDelay(attempt - 2, { initialMs: 10, maxMs: 100 }),
          options.signal,
          session.closed,
        );
      }
      const live = await findObject(session, { ...target, subresource: undefined }, options);
      if (!live || live.metadata.uid !== origin.metadata.uid) throw error;
      if (live.metadata.resourceVersion === resourceVersion) throw error;
      const undone = undoneBy(prepared, applier, origin, live);
      if (undone) {
        const message =
          `What "${applier.manager}" owns in ${describeTarget(target)} has changed since it was extracted, ` +
          `and this apply would undo that (${undone}). Read the object and extract again.`;
        throw new ApiError({ code: 409, reason: 'Conflict', message });
      }
      ({ resourceVersion } = live.metadata);
    }
  }
}
