import { isList, isObject } from '../internal/json.js';
import { parseValues } from '../manifest/parse-documents.js';
import { readText, sourceName } from '../manifest/read-documents.js';
import { apparentForm, type PatchForm } from '../patch/patch-form.js';
import type { MergeKeys } from '../patch/patch-types.js';
import type { DynamicResource } from '../schema/resource.js';
import type { ClusterFlags, DryRunFlag } from './cluster-flags.js';
import { UsageError } from './output.js';
import type { SchemaFlags } from './schema-flags.js';

export interface PatchFlags extends ClusterFlags, DryRunFlag, SchemaFlags {
  readonly patch?: string;
  readonly patchFile?: string;
  readonly type?: PatchForm;
  readonly mergeKey?: MergeKeys;
  readonly filename?: string;
  readonly local?: boolean;
  readonly allowUnknownFields?: boolean;
  readonly subresource?: string;
  readonly output?: 'yaml' | 'json';
}

/** `KIND/NAME`, taken apart. */
export interface ObjectName {
  readonly kind: string;
  readonly name: string;
}

/** The body that `-p` or `--patch-file` gives. */
export async function readPatchBody({ patch, patchFile = '-' }: PatchFlags): Promise<unknown> {
  const source = patch === undefined ? sourceName(patchFile) : '--patch';
  const documents = parseValues(patch ?? (await readText(patchFile)), source);
  if (documents.length === 1) return documents[0]?.value;
  throw new Error(`${source}: expected one patch, found ${documents.length} documents`);
}

function holdsList(value: unknown): boolean {
  return isList(value) || (isObject(value) && Object.values(value).some(holdsList));
}

/**
 * The form of a patch without `--type`: JSON Patch for a list, and otherwise strategic. A server
 * has no strategic merge for custom resources, so they get a merge patch where that means the same.
 */
export function formOf(body: unknown, resource: DynamicResource, flags: PatchFlags): PatchForm {
  if (flags.type) return flags.type;
  if (isList(body)) return 'json';
  if (flags.local || !resource.custom || flags.mergeKey) return 'strategic';
  if (apparentForm(body) === 'strategic') return 'strategic';
  if (!holdsList(body)) return 'merge';
  throw new UsageError(
    `${resource.kind} is a custom resource, which takes no strategic merge patch; ` +
      'give --type merge to replace each list in the patch whole, or --type json, ' +
      'or use kube-apply apply to merge lists by their keys',
  );
}
