import { isList, isObject } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import type { ThrowIssue } from './input.js';
import { looksLikeOperation } from './json/operation.js';
import { isDirective } from './strategic/lists.js';

/** The three forms of a patch: RFC 7386, Kubernetes' strategic merge, and RFC 6902. */
export type PatchForm = 'merge' | 'strategic' | 'json';

export const patchContentTypes: Readonly<Record<PatchForm, string>> = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
};

export const formNames: Readonly<Record<PatchForm, string>> = {
  merge: 'merge patch',
  strategic: 'strategic merge patch',
  json: 'JSON Patch',
};

function holdsDirective(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object' || value === null || depth > 20) return false;
  return Object.entries(value).some(
    ([name, entry]) => isDirective(name) || holdsDirective(entry, depth + 1),
  );
}

/** The form that a body has the shape of, if any. */
export function apparentForm(body: unknown): PatchForm | undefined {
  if (isList(body) || typeof body === 'function' || looksLikeOperation(body)) return 'json';
  if (!isObject(body)) return undefined;
  return holdsDirective(body) ? 'strategic' : 'merge';
}

function resemblance(body: unknown): string {
  const form = apparentForm(body);
  if (!form) return typeof body === 'string' ? 'this is text, so parse it first' : 'this is none';
  return looksLikeOperation(body)
    ? 'this looks like one JSON Patch operation, so put it in a list and give it the type "json"'
    : `this looks like a ${formNames[form]}, so give it the type "${form}"`;
}

/** Takes `{ merge }`, `{ strategic }` or `{ json }` apart, refusing a body of another form. */
export function readForm(
  schema: Schema,
  patch: unknown,
  refuse: ThrowIssue,
): { form: PatchForm; body: unknown } {
  const entries = isObject(patch) ? Object.entries(patch) : [];
  const [first, ...others] = entries.filter(([, body]) => body !== undefined);
  if (!first || others.length > 0 || !Object.hasOwn(formNames, first[0])) {
    const isWrapped = !first || entries.some(([name]) => Object.hasOwn(formNames, name));
    const hint = isWrapped && isObject(patch) ? '' : `; ${resemblance(patch)}`;
    return refuse([], `expected exactly one of { merge }, { strategic } and { json }${hint}`);
  }
  const [form, body] = first as [PatchForm, unknown];
  const fits =
    form === 'json'
      ? isList(body)
      : isObject(body) && (!looksLikeOperation(body) || schema.fields?.().has('op'));
  if (!fits) {
    const expected = form === 'json' ? 'a list of operations' : 'an object with the fields to set';
    refuse([], `a ${formNames[form]} is ${expected}; ${resemblance(body)}`);
  }
  return { form, body };
}

/** Refuses merge keys that the form would ignore. */
export function checkMergeKeysUse(
  form: PatchForm,
  mergeKeys: object | undefined,
  refuse: ThrowIssue,
): void {
  if (form !== 'strategic' && Object.keys(mergeKeys ?? {}).length > 0) {
    refuse([], `merge keys are for strategic patches, and a ${formNames[form]} would ignore them`);
  }
}
