import { itemSegment } from '../fieldpath/element.js';
import type { Path } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import { cloneJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { checkOptions } from '../internal/options.js';
import {
  type ApplyOf,
  describeObject,
  type FullOf,
  isCrd,
  type Resource,
} from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { findIssues, type PathIssue, toIssue } from '../validate/find-issues.js';
import { isData } from '../validate/wording.js';
import { diffObjects } from './diff-merge.js';
import { checkObjectOf, isJsonScalar, patchRules, refusalOf } from './input.js';
import { diffJson } from './json/diff.js';
import type { JsonPatchOperation } from './json/operation.js';
import { checkMergeKeysUse, formNames, type PatchForm } from './patch-form.js';
import type { MergeKeys, MergePatch, StrategicPatch } from './patch-types.js';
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
 * What is not JSON in a value, such as a Date or a Map, which no comparison can see into. A Date
 * that the other object has too passes, since client-node's objects hold some.
 */
function notJson(schema: Schema, value: unknown, other: unknown, path: Path = []): PathIssue[] {
  if (isJsonScalar(value)) return [];
  if (isList(value)) {
    return Array.from(value).flatMap((item, index) =>
      notJson(itemSchema(schema), item, isList(other) && other[index], [
        ...path,
        itemSegment(schema, item, index),
      ]),
    );
  }
  if (isData(value)) {
    return Object.entries(value).flatMap(([name, entry]) => {
      if (entry === undefined) return [];
      const below = entrySchema(schema, name) ?? anySchema;
      return notJson(below, entry, isObject(other) && getEntry(other, name), [...path, name]);
    });
  }
  if (value instanceof Date && other instanceof Date && +value === +other) return [];
  return findIssues(schema, value, { path });
}

/**
 * The patch that turns one object into another, ready for `patchObject` or `client.patch`. Throws a
 * `ValidationError` if the form cannot express a difference, or for what is not JSON, such as a Date.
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
  checkOptions(options, patchRules);
  const { mergeKeys } = options;
  const isBeforeJson = checkObjectOf(resource, before);
  const isAfterJson = checkObjectOf(resource, after);
  const subject = `patch for ${describeObject(resource, before)}`;
  const refuse = refusalOf(subject);
  if (!Object.hasOwn(formNames, form)) refuse([], 'the form must be merge, strategic or json');
  checkMergeKeysUse(form, mergeKeys, refuse);
  const issues = [
    ...(isAfterJson ? [] : notJson(resource.schema, after, before)),
    ...(isBeforeJson ? [] : notJson(resource.schema, before, after)),
  ];
  if (issues.length > 0) {
    const byPath = new Map(issues.map(toIssue).map((issue) => [issue.path, issue]));
    throw new ValidationError(subject, [...byPath.values()].slice(0, 100));
  }
  if (form === 'json') return { json: cloneJson(diffJson(before, after)) } as CreatedPatch<R>[Form];

  const schema = withMergeKeys(resource.schema, mergeKeys);
  const context = {
    form: form === 'merge' ? 'merge' : 'strategic',
    custom: resource.custom,
    refuse,
  } as const;
  const body = cloneJson(diffObjects(schema, before, after as JsonObject, context));
  if (form === 'strategic' && isCrd(resource) && !mergeKeys?.['spec.versions']) {
    markVersionsReplaced(body);
  }
  return { [form]: body } as CreatedPatch<R>[Form];
}
