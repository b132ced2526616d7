import { cloneJson, equalJson, isObject, type JsonObject } from '../internal/json.js';
import { writtenPaths } from '../patch/check-patch.js';
import { diffObjects } from '../patch/diff-merge.js';
import { checkObjectOf, refusalOf } from '../patch/input.js';
import { identityMetadata, whyIgnored } from '../schema/server-rules.js';
import { describeTarget, type Target } from '../transport/request.js';
import { assertValid } from '../validate/validate.js';
import { writeQuery } from './options.js';
import { type LiveObject, readThenWrite } from './read.js';
import type { Session, WriteOptions } from './session.js';

/** What `change` returned, checked, and tied to the version that was read. */
function nextObject(target: Target, live: LiveObject, returned: unknown): JsonObject {
  const { resource, subresource } = target;
  const refuse = refusalOf(`update of ${describeTarget(target)}`);
  if (!isObject(returned)) return refuse([], 'the function must return the changed object');
  checkObjectOf(resource, returned);
  const next = cloneJson(returned);
  const metadata = isObject(next.metadata) ? next.metadata : refuse(['metadata'], 'is required');
  for (const name of identityMetadata) {
    const value = (live.metadata as JsonObject)[name];
    if (value === undefined || (metadata[name] ??= value) === value) continue;
    refuse(['metadata', name], 'differs from that of the object that the function was given');
  }
  // Most built-in kinds store the metadata sent to `/status`, and would lose what is left out.
  if (subresource === 'status') next.metadata = { ...live.metadata, ...metadata };
  const part = subresource === 'status' ? 'status' : 'main';
  assertValid(resource, next, { as: 'full', part, previous: live });

  // To leave out what the endpoint ignores is harmless; to change it is a mistake.
  const changes = diffObjects(resource.schema, live, next, { form: 'merge', custom: false });
  const given = withoutNulls({ ...changes, metadata: withoutNulls(changes.metadata ?? {}) });
  for (const path of writtenPaths(given)) {
    const reason = whyIgnored(resource, subresource, path);
    if (reason) refuse(path, reason);
  }
  return next;
}

function withoutNulls(changes: unknown): JsonObject {
  const entries = Object.entries(changes as JsonObject);
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}

/** Reads, changes and writes an object, starting again whenever someone else wrote in between. */
export function updateTarget(
  session: Session,
  target: Target,
  change: (current: LiveObject) => unknown,
  options: UpdateOptions<unknown>,
): Promise<unknown> {
  const { signal } = options;
  const query = writeQuery(session, options);
  const prepare = async (live: LiveObject): Promise<() => unknown> => {
    const body = nextObject(target, live, await change(cloneJson(live)));
    if (equalJson(body, live)) return () => live;
    return async () => (await session.request({ method: 'PUT', target, query, body, signal })).body;
  };
  return readThenWrite(session, target, prepare, options);
}

/** Options of `client.update`. */
export interface UpdateOptions<Subresource = undefined> extends WriteOptions {
  /** Writes the object's status instead of the rest of it. */
  readonly subresource?: Subresource;
  /** How often to read, change and write before giving up on a 409. 10 by default. */
  readonly attempts?: number;
}
