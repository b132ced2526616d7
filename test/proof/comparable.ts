import { FieldSet } from '../../src/fieldpath/field-set.js';
import { formatPath } from '../../src/fieldpath/path.js';
import { compareValues } from '../../src/merge/compare.js';
import { type Manager, readManagers } from '../../src/merge/managers.js';
import type { Resource } from '../../src/schema/resource.js';
import type { Json, Reply } from './twins.js';

/** An object without what each server makes up for itself. */
export function comparable({ metadata, ...object }: Json) {
  const { uid, resourceVersion, creationTimestamp, ...rest } = metadata;
  return { ...object, metadata: rest };
}

/** What two servers must agree on in their answers. Conflicts come in no fixed order. */
export function outcomeOf({ status, json }: Reply) {
  if (status < 300) return { status, object: comparable(json) };
  const causes = status === 409 ? (json.details?.causes ?? []) : [];
  return {
    status,
    conflicts: causes
      .map(({ reason, message, field }: Json) => `${reason}: ${message}: ${field}`)
      .sort(),
  };
}

/** An object without its owners. */
export function contentOf(object: Json) {
  const { managedFields, ...metadata } = comparable(object).metadata;
  return { ...object, metadata };
}

function linesOf({ manager, operation, subresource }: Manager, fields: FieldSet): string[] {
  return fields
    .paths()
    .map((path) => `${manager} ${operation} ${subresource}: ${formatPath(path)}`);
}

/** A line for each owned path. */
export function ownershipOf({ metadata }: Json): string[] {
  return readManagers(metadata.managedFields).flatMap((owner) => linesOf(owner, owner.fields));
}

/** Applying an empty keyed list owns nothing, so it is no value to read either. */
function withoutEmptyLists(object: Json): Json {
  return JSON.parse(JSON.stringify(object), (_, value) =>
    Array.isArray(value) && value.length === 0 ? undefined : value,
  );
}

/**
 * Whether a Widget's body holds a value that the server writes but does not read back. Applying it
 * counts a new generation every time, though nothing else changes.
 */
export function alwaysCountsGeneration({ spec }: Json): boolean {
  const metadata = spec?.embedded?.metadata;
  const isDropped = (value: Json) => value === null || JSON.stringify(value) === '{}';
  return (
    spec?.anything === null || metadata === null || Object.values(metadata ?? {}).some(isDropped)
  );
}

/**
 * The lines of the owned paths that the object has no value for, such as a Secret's `stringData`,
 * and of the metadata that a custom resource's `/status` owns without ever having stored it.
 */
export function unreadable({ schema, custom }: Resource, object: Json): string[] {
  const present = compareValues(schema, undefined, withoutEmptyLists(object)).added;
  const presentInStatus = custom ? present.outside(FieldSet.of(['metadata'])) : present;
  return readManagers(object.metadata.managedFields).flatMap((owner) =>
    linesOf(
      owner,
      owner.fields.difference(owner.subresource === 'status' ? presentInStatus : present),
    ),
  );
}

/**
 * Whether a body has a null or an empty value in its metadata. A custom resource stores that but does
 * not read it back. Repeating such an apply nearly always moves the resource version, and now and
 * then does not, presumably when the server compares with etcd because its cache lags.
 */
export function hasUnreadMetadata({ metadata = {} }: Json): boolean {
  return Object.values(metadata).some((value) => /null|\{\}|\[\]/.test(JSON.stringify(value)));
}
