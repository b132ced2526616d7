import { metadataOf, type Write } from '../client/write-outcome.js';
import { type FieldSet, readFieldsV1 } from '../fieldpath/field-set.js';
import { equalJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { isSecret } from '../internal/secrets.js';
import { compareValues } from '../merge/compare.js';
import type { KubeObject, ManagedFieldsEntry, Resource } from '../schema/resource.js';

// A write that changes nothing is answered with the version of whoever wrote last. So an event at
// the version of a response is that write's only if the change itself points to the write.

export function isApply({ request }: Write): boolean {
  return request.contentType?.includes('apply-patch') === true;
}

/** Picks the entry of `managedFields` under which the server records a write. */
function isEntryFor(write: Write, entry: ManagedFieldsEntry): boolean {
  const { request, target } = write;
  return (
    entry.manager === request.query?.fieldManager &&
    (entry.operation === 'Apply') === isApply(write) &&
    (entry.subresource ?? '') === (target.subresource ?? '') &&
    (isApply(write) || entry.apiVersion === target.resource.apiVersion)
  );
}

function splitEntries(
  write: Write,
  { metadata: { managedFields = [] } }: KubeObject,
): { own: ManagedFieldsEntry | undefined; others: ManagedFieldsEntry[] } {
  const own = managedFields.find((entry) => isEntryFor(write, entry));
  return { own, others: managedFields.filter((entry) => entry !== own) };
}

/** Whether two values differ at a place that a merge patch sets. */
function differWithin(patch: unknown, before: unknown, after: unknown): boolean {
  if (!isObject(patch) || !isObject(before) || !isObject(after)) return !equalJson(before, after);
  return Object.keys(patch).some((name) =>
    differWithin(patch[name], getEntry(before, name), getEntry(after, name)),
  );
}

/** The server moves a Secret's `stringData` into its `data`. */
function changesWhatItNames(patch: JsonObject, before: KubeObject, after: KubeObject): boolean {
  return (
    differWithin(patch, before, after) ||
    (isSecret(after) &&
      isObject(patch.stringData) &&
      differWithin({ data: patch.stringData }, before, after))
  );
}

/** Whether two values differ only in lacking what a merge patch sets to `null`. */
function differOnlyByRemovals(patch: unknown, before: unknown, after: unknown): boolean {
  if (patch === null) return after === undefined;
  // The server drops a map that has become empty.
  const rest = after ?? {};
  if (!isObject(patch) || !isObject(before) || !isObject(rest)) return equalJson(before, after);
  return Object.keys({ ...before, ...rest }).every((name) =>
    differOnlyByRemovals(getEntry(patch, name), getEntry(before, name), getEntry(rest, name)),
  );
}

/** Without the metadata that the server changes along with any write. */
function contentOf(object: KubeObject): object {
  const blank = { resourceVersion: 0, generation: 0, managedFields: 0 };
  return { ...object, metadata: { ...object.metadata, ...blank } };
}

/** A JSON patch fails if what it removes is missing, so one that only removes has changed something. */
function isJsonRemoval(patch: unknown): boolean {
  const steps = isList(patch) ? patch.map((step) => isObject(step) && step.op) : [];
  return steps.includes('remove') && steps.every((op) => op === 'remove' || op === 'test');
}

/** A webhook may annotate an object on every request, and what it sets has no manager. */
function isWebhookStamp(changed: FieldSet, others: readonly ManagedFieldsEntry[]): boolean {
  return (
    changed.paths().some((path) => path.includes('annotations')) &&
    others.every(({ fieldsV1 }) => changed.intersection(readFieldsV1(fieldsV1)).isEmpty)
  );
}

/** Whether `managedFields` show that a change came from another writer than that of a write. */
export function showsOtherWriter(write: Write, before: KubeObject, after: KubeObject): boolean {
  return !equalJson(splitEntries(write, before).others, splitEntries(write, after).others);
}

/** Whether a write could have created an object, to judge by who owns its fields. */
export function mayHaveCreated(write: Write, object: KubeObject): boolean {
  const { own, others } = splitEntries(write, object);
  return own !== undefined || others.length === 0 || !write.request.query?.fieldManager;
}

/** Whether the step from one version of an object to the very next points to a write. */
export function mayHaveCaused(
  resource: Resource,
  write: Write,
  before: KubeObject,
  after: KubeObject,
): boolean {
  const { request, target } = write;
  const guard = metadataOf(request.body)?.resourceVersion;
  const [from, to] = [before.metadata.resourceVersion, after.metadata.resourceVersion];
  // The event for leaving a selection gives the earlier state the later version.
  if (guard) return from === to ? guard !== to : guard === from;
  if (isJsonRemoval(request.body)) return true;
  const isComparable =
    target.subresource !== 'scale' && target.resource.apiVersion === resource.apiVersion;
  if (isComparable && request.method === 'PATCH' && !isApply(write) && isObject(request.body)) {
    // Another process may have the same manager's name, so a patch must be about what changed.
    if (!changesWhatItNames(request.body, before, after)) return false;
    // A removal leaves no trace of its writer in `managedFields`.
    if (differOnlyByRemovals(request.body, contentOf(before), contentOf(after))) return true;
  }
  const [was, is] = [splitEntries(write, before), splitEntries(write, after)];
  if (!is.own) return false;
  if (is.own.time !== was.own?.time) return true;

  // Times are in seconds. Within one, a value that changed belongs to whoever changed it.
  const { added, modified } = compareValues(resource.schema, before, after);
  const changed = added.union(modified);
  if (!changed.intersection(readFieldsV1(is.own.fieldsV1)).isEmpty) return true;
  if (!isApply(write) || showsOtherWriter(write, before, after)) return false;
  // An apply may also only drop or claim fields, or only set off a webhook.
  return !equalJson(was.own, is.own) || isWebhookStamp(changed, is.others);
}
