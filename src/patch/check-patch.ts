import type { Path } from '../fieldpath/path.js';
import { formatIssue, type Issue, ValidationError } from '../internal/errors.js';
import { isList, isObject, type JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { isPatchable, whyIgnored } from '../schema/server-rules.js';
import { maxIssues, toIssue } from '../validate/find-issues.js';
import { checkMergeBody } from './check-merge.js';
import type { CheckContext, UnknownFields } from './check-value.js';
import { refusalOf } from './input.js';
import { checkOperations } from './json/check.js';
import type { Step } from './json/operation.js';
import { checkMergeKeysUse, readForm } from './patch-form.js';
import type { MergeKeys } from './patch-types.js';
import { scaleSchema } from './scale.js';
import { fieldOf } from './strategic/lists.js';
import { withMergeKeys } from './strategic/merge-keys.js';

/** No rule looks deeper than this. */
const ruleDepth = 3;

/** The paths that a merge or strategic patch writes to, as deep as `whyIgnored` looks. */
export function writtenPaths(patch: unknown, path: readonly string[] = []): (readonly string[])[] {
  if (path.length === ruleDepth) return [path];
  if (isList(patch)) return [path, ...patch.flatMap((item) => writtenPaths(item, path))];
  if (!isObject(patch)) return [path];
  return Object.entries(patch).flatMap(([name, value]) => {
    // Manifests written by Go programs carry this, and it asks for nothing.
    if (value === undefined || (name === 'creationTimestamp' && value === null)) return [];
    if (name === '$patch' || name === '$retainKeys') return [path];
    return writtenPaths(value, [...path, fieldOf(name)]);
  });
}

export interface CheckOptions {
  /** What errors call the patch. */
  readonly subject: string;
  readonly mergeKeys: MergeKeys | undefined;
  readonly unknownFields: UnknownFields;
  /** Where the patch goes, if it goes to a server. */
  readonly endpoint?: { readonly subresource: string | undefined };
}

type PatchBody =
  | { readonly form: 'merge' | 'strategic'; readonly body: JsonObject }
  | { readonly form: 'json'; readonly steps: readonly Step[] };

/** A patch in which nothing is wrong that shows without the object. */
export type CheckedPatch = PatchBody & {
  readonly subject: string;
  /** The schema of what is patched, with the caller's merge keys. */
  readonly schema: Schema;
  /** A server has to be asked for the object before the patch can be sent. */
  readonly needsObject: boolean;
};

/** The schema of what an endpoint serves. */
export function endpointSchema(resource: Resource, subresource: string | undefined): Schema {
  return subresource === 'scale' ? scaleSchema() : resource.schema;
}

function pathsWrittenBy(patch: PatchBody): readonly Path[] {
  if (patch.form !== 'json') return writtenPaths(patch.body);
  return patch.steps.flatMap(({ op, path, from = [] }) => {
    if (op === 'test') return [];
    return op === 'move' ? [from, path] : [path];
  });
}

/** Reads a patch from `snapshotOf`. Throws a `ValidationError` with every issue. */
export function checkPatch(
  resource: Resource,
  patch: unknown,
  options: CheckOptions,
): CheckedPatch {
  const { subject, mergeKeys, unknownFields, endpoint } = options;
  const refuse = refusalOf(subject);
  const subresource = endpoint?.subresource;
  if (subresource !== undefined && !isPatchable(subresource)) {
    refuse([], `the ${subresource} subresource takes no patches`);
  }
  const plainSchema = endpointSchema(resource, subresource);
  const { form, body } = readForm(plainSchema, patch, refuse);
  if (form === 'strategic' && endpoint && resource.custom) {
    refuse(
      [],
      'a custom resource takes no strategic merge patch; use a merge patch, which replaces ' +
        'lists whole, a JSON Patch, or apply, which merges lists by their keys',
    );
  }
  checkMergeKeysUse(form, mergeKeys, refuse);
  const schema = withMergeKeys(plainSchema, mergeKeys);

  const issues = new Map<string, Issue>();
  let needsObject = false;
  const context: CheckContext = {
    resource,
    form,
    unknownFields,
    report(path, message) {
      const issue = toIssue({ path, message });
      issues.set(formatIssue(issue), issue);
      if (issues.size < maxIssues) return;
      const cut = { path: '', message: `the check stopped at ${maxIssues} faults` };
      throw new ValidationError(subject, [...issues.values(), cut]);
    },
    dependsOnObject() {
      needsObject = true;
    },
  };
  const read: PatchBody =
    form === 'json'
      ? { form, steps: checkOperations(schema, body, context) }
      : { form, body: body as JsonObject };
  if (read.form !== 'json') checkMergeBody(schema, read.body, context);
  for (const path of endpoint ? pathsWrittenBy(read) : []) {
    const reason = whyIgnored(resource, subresource, path);
    if (reason) context.report(path, reason);
  }
  if (issues.size > 0) throw new ValidationError(subject, [...issues.values()]);
  return { ...read, subject, schema, needsObject };
}
