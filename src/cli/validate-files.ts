import type { Client } from '../index.js';
import { typeIssues } from '../manifest/list-items.js';
import { ManifestError } from '../manifest/manifest-error.js';
import type { ManifestDocument } from '../manifest/parse-documents.js';
import { expandInput, readDocuments } from '../manifest/read-documents.js';
import { repeatedKeyWarnings } from '../manifest/read-manifests.js';
import { readCrd } from '../schema/openapi/read-crd.js';
import { type DynamicResource, isCrd } from '../schema/resource.js';
import { UnknownKindError } from '../transport/errors.js';
import { type CelEvaluator, judge } from '../validate/verdict.js';
import { shorten } from '../validate/wording.js';
import { type ClusterFlags, withClient } from './cluster-flags.js';
import { identityOf, type KindLookup, kindLookup } from './kind-lookup.js';
import { printWarning } from './output.js';
import type { SchemaFlags } from './schema-flags.js';
import {
  type FileIssue,
  locateIssues,
  printReport,
  type Report,
  type ReportFlags,
} from './validate-report.js';

export interface ValidateFlags extends ClusterFlags, SchemaFlags, ReportFlags {
  readonly as: 'full' | 'apply';
  readonly cluster?: boolean;
  readonly filename?: readonly string[];
}

/** Reads every file that can be read, so that one broken file hides no issue in another. */
async function readAll(inputs: readonly string[]): Promise<(ManifestDocument | FileIssue)[]> {
  const results: (ManifestDocument | FileIssue)[][] = [];
  const record = (error: unknown): [] => {
    if (!(error instanceof ManifestError)) throw error;
    const { source: file, position, reason: message } = error;
    results.push([{ type: 'unreadable', file, ...position, path: '', message }]);
    return [];
  };
  for (const input of new Set(inputs)) {
    for (const file of await expandInput(input).catch(record)) {
      results.push(await readDocuments([file]).catch(record));
    }
  }
  return results.flat();
}

function kindsDefinedBy({ value }: ManifestDocument): DynamicResource[] {
  try {
    return isCrd(value) ? readCrd(value) : [];
  } catch {
    // A broken CRD defines nothing. Its own check reports it, and its objects have no schema.
    return [];
  }
}

/** Loaded with the first custom resource. */
let cel: CelEvaluator | undefined;

async function checkDocument(
  document: ManifestDocument,
  lookup: KindLookup,
  { as, kubernetesVersion }: ValidateFlags,
): Promise<FileIssue[]> {
  const { value } = document;
  const { apiVersion, kind } = identityOf(value);
  if (!apiVersion || !kind) return locateIssues(document, 'invalid', typeIssues(value));
  let resource: DynamicResource;
  try {
    resource = await lookup(apiVersion, kind);
  } catch (error) {
    if (!(error instanceof UnknownKindError)) throw error;
    return locateIssues(document, 'no-schema', [
      { path: ['kind'], message: shorten(error.message, 1000) },
    ]);
  }
  if (resource.custom) cel ??= (await import('../validate/cel/index.js')).cel;
  // This is `validate`, with the paths still in steps, by which lines are found.
  const { issues, unevaluated } = judge(resource, value, { as, cel, kubernetesVersion });
  return [
    ...locateIssues(document, 'invalid', issues),
    ...locateIssues(document, 'unevaluated', unevaluated),
  ];
}

async function check(
  inputs: readonly string[],
  flags: ValidateFlags,
  client?: Client,
): Promise<Report> {
  const read = await readAll(inputs);
  // A renderer that failed leaves an empty pipe, which must not pass.
  if (read.length === 0) throw new Error('the input holds no objects');
  const documents = read.filter((entry) => 'value' in entry);
  for (const warning of repeatedKeyWarnings(documents)) printWarning(warning);
  const lookup = await kindLookup(flags, client, documents.flatMap(kindsDefinedBy));
  const issues: FileIssue[] = [];
  for (const entry of read) {
    issues.push(...('value' in entry ? await checkDocument(entry, lookup, flags) : [entry]));
  }
  return { objects: documents.length, issues };
}

/** Does the work of `kube-apply validate`. */
export async function validateFiles(
  inputs: readonly string[],
  flags: ValidateFlags,
): Promise<void> {
  const report = flags.cluster
    ? await withClient(flags, (client) => check(inputs, flags, client))
    : await check(inputs, flags);
  printReport(report, flags);
}
