import type { FieldSet } from '../fieldpath/field-set.js';
import { readFieldsV1 } from '../fieldpath/fields-v1.js';
import type { JsonObject } from '../internal/json.js';
import { fieldSetOf } from '../merge/field-set-of.js';
import { neverOwned } from '../merge/untracked.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { type Applier, entryOf, otherEntries } from './applier.js';
import { type Difference, differences } from './differences.js';
import { type Receipt, receiptDigest } from './receipt.js';
import { isStoredForm } from './stored-form.js';

/** A value that is spelled anew counts as changed, so its other owners conflict or are displaced. */
function touchesOthers(current: KubeObject, applier: Applier, found: Difference[]): boolean {
  if (found.length === 0) return false;
  return otherEntries(current, applier).some((entry) => {
    const fields = readFieldsV1(entry.fieldsV1);
    return found.some(({ path }) => !fields.at(path).isEmpty);
  });
}

/** A key sent as null is stored with its default, so the next apply adds the item a second time. */
function hasNullKey({ children }: FieldSet): boolean {
  return [...children].some(
    ([element, below]) => /^k:.*":null[,}]/.test(element) || hasNullKey(below),
  );
}

/**
 * Whether applying a body is certain to change neither an object nor its ownership. The receipt is
 * that of the applier's last apply to the object, if there is one.
 */
export function changesNothing(
  resource: Resource,
  body: JsonObject,
  current: KubeObject,
  applier: Applier,
  receipt: Receipt | undefined,
): boolean {
  const entry = entryOf(current, applier);
  if (entry && entry.apiVersion !== resource.apiVersion) return false;
  // The body's identity and preconditions are compared here too, like any other field.
  const found = differences(resource.schema, body, current);
  const isExplained =
    (current.metadata.managedFields && found.every((one) => isStoredForm(resource, one))) ||
    (receipt?.settled && receipt.digest === receiptDigest(found, current));
  if (!isExplained) return false;
  const applied = fieldSetOf(resource.schema, body).difference(neverOwned);
  if (found.length > 0 && hasNullKey(applied)) return false;
  return applied.equals(readFieldsV1(entry?.fieldsV1)) && !touchesOthers(current, applier, found);
}
