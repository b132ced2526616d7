import { cloneJson, getEntry, isObject, type JsonObject } from '../internal/json.js';
import { checkOptions } from '../internal/options.js';
import {
  type ApplyOf,
  describeObject,
  type FullOf,
  isCrd,
  type Resource,
} from '../schema/resource.js';
import { diffObjects } from './diff-merge.js';
import { checkObjectOf } from './input.js';
import { diffJson } from './json/diff.js';
import type { JsonPatchOperation } from './json/operation.js';
import { checkMergeKeysUse, formNames, type PatchForm } from './patch-form.js';
import type { MergeKeys, MergePatch, StrategicPatch } from './patch-types.js';
import { refusalOf } from './refusal.js';
import { withMergeKeys } from './strategic/merge-keys.js';

/** What `createPatch` returns for each form. */
export interface CreatedPatch<R extends Resource> {
  merge: { merge: MergePatch<ApplyOf<R>> };
  strategic: { strategic: StrategicPatch<ApplyOf<R>> };
  json: { json: JsonPatchOperation[] };
}

/** A strategic patch has to say that it means to replace a CRD's versions. */
function markVersionsReplaced({ spec }: JsonObject): void {
  const versions = isObject(spec) ? getEntry(spec, 'versions') : undefined;
  if (Array.isArray(versions)) versions.push({ $patch: 'replace' });
}

/**
 * The patch that turns one object into another, ready for `patchObject` or `client.patch`. Throws a
 * `ValidationError` if the form cannot express a difference.
 *
 * @example
 * createPatch(Deployment, before, after, 'merge'); // { merge: { spec: { replicas: 3 } } }
 */
export function createPatch<R extends Resource, Form extends PatchForm>(
  resource: R,
  before: NoInfer<FullOf<R> | ApplyOf<R>>,
  after: NoInfer<FullOf<R> | ApplyOf<R>>,
  form: Form,
  options: { readonly mergeKeys?: MergeKeys | undefined } = {},
): CreatedPatch<R>[Form] {
  checkOptions(options, ['mergeKeys', 'allowUnknownFields']);
  const { mergeKeys } = options;
  checkObjectOf(resource, before);
  checkObjectOf(resource, after);
  const refuse = refusalOf(`patch for ${describeObject(resource, before)}`);
  if (!Object.hasOwn(formNames, form)) refuse([], 'the form must be merge, strategic or json');
  checkMergeKeysUse(form, mergeKeys, refuse);
  if (form === 'json') return { json: cloneJson(diffJson(before, after)) } as CreatedPatch<R>[Form];

  const schema = withMergeKeys(resource.schema, mergeKeys);
  const context = {
    form: form === 'merge' ? 'merge' : 'strategic',
    custom: resource.custom,
    refuse,
  } as const;
  const body = cloneJson(diffObjects(schema, before, after, context));
  if (form === 'strategic' && isCrd(resource) && !mergeKeys?.['spec.versions']) {
    markVersionsReplaced(body);
  }
  return { [form]: body } as CreatedPatch<R>[Form];
}
