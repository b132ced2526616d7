import { cloneJson, isList, isObject } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import { applySteps } from './json/apply.js';
import { readOperation } from './json/operation.js';
import { mergePlain } from './merge-patch.js';
import type { PatchForm } from './patch-form.js';
import { refusalOf } from './refusal.js';
import { mergeStrategic } from './strategic/merge.js';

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
