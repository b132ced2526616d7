import { formatIssue, type Issue } from '../internal/errors.js';
import { isObject, type JsonObject } from '../internal/json.js';
import { typeIssues } from '../manifest/list-items.js';
import { formatPlace } from '../manifest/manifest-error.js';
import type { ManifestDocument } from '../manifest/parse-documents.js';
import { repeatedKeyWarnings } from '../manifest/read-manifests.js';
import { readCrd } from '../schema/openapi/read-crd.js';
import { type DynamicResource, isCrd } from '../schema/resource.js';
import { UnknownKindError } from '../transport/errors.js';
import { type PathIssue, toIssue } from '../validate/find-issues.js';
import { shorten } from '../validate/wording.js';
import type { KindLookup } from './kind-lookup.js';
import { printWarning } from './output.js';

/** Something wrong with an input, as `validate -o json` prints it. */
export interface Finding extends Issue {
  readonly type: 'invalid' | 'no-schema' | 'unreadable' | 'unevaluated';
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
  readonly apiVersion?: string | undefined;
  readonly kind?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

/** A document that is an object of a known kind. */
export interface Manifest {
  readonly document: ManifestDocument;
  readonly object: JsonObject;
  readonly resource: DynamicResource;
}

export type Identity = Record<'apiVersion' | 'kind' | 'namespace' | 'name', string | undefined>;

/** What a document says that it is, as far as it says so in strings. */
export function identityOf(value: unknown): Identity {
  const text = (entry: unknown): string | undefined =>
    typeof entry === 'string' && entry !== '' ? entry : undefined;
  const { apiVersion, kind, metadata } = isObject(value) ? value : {};
  const { namespace, name } = isObject(metadata) ? metadata : {};
  return {
    apiVersion: text(apiVersion),
    kind: text(kind),
    namespace: text(namespace),
    name: text(name),
  };
}

/** The faults of a document as findings, in the order of its text. */
export function findingsAt(
  document: ManifestDocument,
  faults: readonly PathIssue[],
  type: Finding['type'] = 'invalid',
): Finding[] {
  const identity = identityOf(document.value);
  const file = document.source;
  return faults
    .map((fault) => ({
      type,
      file,
      ...document.locate(fault.path),
      ...identity,
      ...toIssue(fault),
    }))
    .sort((left, right) => left.line - right.line || left.column - right.column);
}

/** `file:line:column: path: message`. */
export function formatFinding(finding: Finding): string {
  const { file, line, column = 1 } = finding;
  const place = formatPlace(file, line === undefined ? undefined : { line, column });
  return `${place}: ${formatIssue(finding)}`;
}

/** Finds a document's kind, or else says why there is none. */
export async function identify(
  document: ManifestDocument,
  lookup: KindLookup,
): Promise<Manifest | Finding[]> {
  const { value } = document;
  const { apiVersion, kind } = identityOf(value);
  if (!isObject(value) || !apiVersion || !kind) return findingsAt(document, typeIssues(value));
  try {
    return { document, object: value, resource: await lookup(apiVersion, kind) };
  } catch (error) {
    if (!(error instanceof UnknownKindError)) throw error;
    const fault = { path: ['kind'], message: shorten(error.message, 1000) };
    return findingsAt(document, [fault], 'no-schema');
  }
}

/** The kinds that a document defines, if it is a CRD. */
export function kindsDefinedBy({ value }: ManifestDocument): DynamicResource[] {
  try {
    return isCrd(value) ? readCrd(value) : [];
  } catch {
    // A broken CRD defines nothing. Its own check reports it, and its objects have no schema.
    return [];
  }
}

/** kubectl accepts a repeated key, so it is no fault, but it is rarely meant. */
export function warnOfRepeatedKeys(documents: readonly ManifestDocument[]): void {
  repeatedKeyWarnings(documents).forEach(printWarning);
}
