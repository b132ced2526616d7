import {
  cloneJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { checkOptions } from '../internal/options.js';
import { type ApplyOf, describeObject, type FullOf, type Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { type CheckedPatch, checkPatch } from './check-patch.js';
import { checkObjectOf, patchRules, refusalOf, snapshotOf } from './input.js';
import { applySteps } from './json/apply.js';
import { readOperation } from './json/operation.js';
import type { PatchForm } from './patch-form.js';
import type { MergeKeys, OfflinePatch } from './patch-types.js';
import { mergeStrategic } from './strategic/merge.js';

/** Applies an RFC 7386 merge patch. The result shares parts with both inputs and changes neither. */
export function mergePlain(live: unknown, patch: JsonObject): JsonObject {
  const merged = isObject(live) ? { ...live } : {};
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete merged[name];
    else
      setEntry(merged, name, isObject(value) ? mergePlain(getEntry(merged, name), value) : value);
  }
  return merged;
}

/**
 * Applies the body of a PATCH request to a document, without the checks that `patchObject` and the
 * client make first. It returns a copy, or throws a `ValidationError` if the body does not apply.
 */
export function applyPatchBody(
  schema: Schema,
  document: unknown,
  form: PatchForm,
  body: unknown,
): unknown {
  const refuse = refusalOf('patch');
  if (form === 'json') {
    if (!isList(body)) return refuse([], 'expected a list of operations');
    const steps = body.map(readOperation).map((step) => {
      return typeof step === 'string' ? refuse([], step) : step;
    });
    return applySteps(schema, document, steps, refuse).document;
  }
  if (!isObject(body)) return refuse([], 'expected an object');
  if (form === 'merge') return cloneJson(mergePlain(document, body));
  return cloneJson(mergeStrategic(schema, document, body, { custom: false }));
}

/** Options of `patchObject`. */
export interface PatchObjectOptions {
  /** Lists that a strategic patch merges by a key of your choice: `{ 'spec.versions': 'name' }`. */
  readonly mergeKeys?: MergeKeys | undefined;
  /**
   * Lets the patch hold any field that the schema does not know. Otherwise only those that start
   * with `x-` pass. The object's own unknown fields survive either way.
   */
  readonly allowUnknownFields?: boolean | undefined;
}

function applyChecked(resource: Resource, object: JsonObject, patch: CheckedPatch): unknown {
  const refuse = refusalOf(patch.subject);
  if (patch.form === 'json') return applySteps(patch.schema, object, patch.steps, refuse).document;
  return cloneJson(
    patch.form === 'merge'
      ? mergePlain(object, patch.body)
      : mergeStrategic(patch.schema, object, patch.body, { custom: resource.custom, refuse }),
  );
}

/**
 * Applies a merge, strategic or JSON patch to an object in memory, and returns a copy. A strategic
 * patch of a custom resource follows the CRD's list keys. Throws a `ValidationError` if the patch
 * is wrong or does not fit the object.
 *
 * @example
 * const patch = { spec: { versions: [{ name: 'v1', deprecated: true }] } };
 * patchObject(CustomResourceDefinition, crd, { strategic: patch }, {
 *   mergeKeys: { 'spec.versions': 'name' },
 * }); // the other versions, and the rest of v1, are as they were
 */
export function patchObject<R extends Resource, Given extends FullOf<R> | ApplyOf<R>>(
  resource: R,
  object: Given,
  patch: NoInfer<OfflinePatch<R>>,
  options: PatchObjectOptions = {},
): Given extends FullOf<R> ? FullOf<R> : ApplyOf<R> {
  checkOptions(options, patchRules);
  checkObjectOf(resource, object);
  const subject = `patch for ${describeObject(resource, object)}`;
  const checked = checkPatch(resource, snapshotOf(patch, subject), {
    subject,
    mergeKeys: options.mergeKeys,
    unknownFields: options.allowUnknownFields ? 'all' : 'extensions',
  });
  const result = applyChecked(resource, object as JsonObject, checked);
  if (!isObject(result)) refusalOf(subject)([], 'the patch leaves no object');
  return result as Given extends FullOf<R> ? FullOf<R> : ApplyOf<R>;
}
