import { metadataOf, type Write } from '../client/write-outcome.js';
import { readFieldsV1 } from '../fieldpath/fields-v1.js';
import { equalJson, getEntry, isObject } from '../internal/json.js';
import { compareValues } from '../merge/compare.js';
import type { KubeObject, ManagedFieldsEntry, Resource } from '../schema/resource.js';

// A write that changes nothing is answered with the version of whoever wrote last. So an event at
// the version of a response is that write's only if the change bears the write's marks.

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

/** Whether a write could have created an object, to judge by who owns its fields. */
export function mayHaveCreated(write: Write, object: KubeObject): boolean {
  const { own, others } = splitEntries(write, object);
  return own !== undefined || others.length === 0 || !write.request.query?.fieldManager;
}

/** Whether the step from one version of an object to the very next bears the marks of a write. */
export function bearsMarksOf(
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
  const [was, is] = [splitEntries(write, before), splitEntries(write, after)];
  if (!is.own) return false;
  // Another process may have the same manager's name, so a patch must also be about what changed.
  const isComparable =
    target.subresource !== 'scale' && target.resource.apiVersion === resource.apiVersion;
  const isMerge = request.method === 'PATCH' && !isApply(write) && isObject(request.body);
  if (isMerge && isComparable && !differWithin(request.body, before, after)) return false;
  if (is.own.time !== was.own?.time) return true;

  // Times are in seconds. Within one, a value that changed belongs to whoever changed it.
  const { added, modified } = compareValues(resource.schema, before, after);
  if (!added.union(modified).intersection(readFieldsV1(is.own.fieldsV1)).isEmpty) return true;
  // An apply may also only drop fields, or only claim them.
  return isApply(write) && !equalJson(was.own, is.own) && equalJson(was.others, is.others);
}
