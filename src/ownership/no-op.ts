import { type FieldSet, readFieldsV1 } from '../fieldpath/field-set.js';
import type { JsonObject } from '../internal/json.js';
import { fieldSetOf } from '../merge/field-set-of.js';
import { neverOwned } from '../merge/write.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { type Applier, entryOf, otherEntries } from './applier.js';
import { type Difference, differences } from './differences.js';
import { rewriteDigest } from './rewrites.js';
import { type Explanation, isStoredForm } from './stored-form.js';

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

/** What may be assumed of the server, beyond its schema. */
export interface Assumptions {
  /** The digest of the way in which it will rewrite this applier's body. */
  readonly rewrite: string | undefined;
  /** Whether the defaults in a CRD's schema still hold. It is asked only where that matters. */
  readonly crdDefaults: () => boolean;
}

/** Whether applying a body will change neither an object nor its ownership. */
export function changesNothing(
  resource: Resource,
  body: JsonObject,
  current: KubeObject,
  applier: Applier,
  assumed: Assumptions,
): boolean {
  const entry = entryOf(current, applier);
  if (entry && entry.apiVersion !== resource.apiVersion) return false;
  // The body's identity and preconditions are compared here too, like any other field.
  const found = differences(resource.schema, body, current);
  const isExplainedBy = (explanation: Explanation): boolean =>
    current.metadata.managedFields !== undefined &&
    found.every((one) => isStoredForm(resource, one, explanation));
  const isExplained =
    isExplainedBy('schema') ||
    (assumed.rewrite === undefined
      ? isExplainedBy('crd-defaults') && assumed.crdDefaults()
      : assumed.rewrite === rewriteDigest(found, current));
  if (!isExplained) return false;
  const applied = fieldSetOf(resource.schema, body).difference(neverOwned);
  if (found.length > 0 && hasNullKey(applied)) return false;
  return applied.equals(readFieldsV1(entry?.fieldsV1)) && !touchesOthers(current, applier, found);
}
