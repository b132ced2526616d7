import type { Session } from '../client/session.js';
import { formatJson } from '../internal/exact-json.js';
import { isList } from '../internal/json.js';
import { ManifestError } from '../manifest/manifest-error.js';
import type { ManifestDocument } from '../manifest/parse-documents.js';
import { expandInput, readDocuments } from '../manifest/read-documents.js';
import { type CelEvaluator, judge } from '../validate/verdict.js';
import { type ClusterFlags, withSession } from './cluster-flags.js';
import {
  type Finding,
  findingsAt,
  formatFinding,
  identify,
  kindsDefinedBy,
  warnOfRepeatedKeys,
} from './findings.js';
import { kindLookup } from './kind-lookup.js';
import { counted, markFailed, print, printData, printNote, printWarning } from './output.js';
import { type SchemaFlags } from './schema-flags.js';

export interface ValidateFlags extends ClusterFlags, SchemaFlags {
  readonly as: 'full' | 'apply';
  readonly cluster?: boolean;
  readonly filename?: readonly string[];
  readonly ignoreMissingSchemas?: boolean;
  readonly output: 'text' | 'json';
}

interface Report {
  /** The documents that were read, whether or not they could be checked. */
  readonly objects: number;
  readonly findings: readonly Finding[];
}

/** Reads every file that can be read, so that one broken file hides no issue in another. */
async function readAll(inputs: readonly string[]): Promise<(ManifestDocument | Finding)[]> {
  const results: (ManifestDocument | Finding)[][] = [];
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

async function check(
  inputs: readonly string[],
  flags: ValidateFlags,
  session?: Session,
): Promise<Report> {
  const read = await readAll(inputs);
  // A renderer that failed leaves an empty pipe, which must not pass.
  if (read.length === 0) throw new Error('the input holds no objects');
  const documents = read.filter((entry) => 'value' in entry);
  warnOfRepeatedKeys(documents);
  const lookup = await kindLookup(flags, session, documents.flatMap(kindsDefinedBy));
  const findings: Finding[][] = [];
  let cel: CelEvaluator | undefined;
  for (const entry of read) {
    const found = 'value' in entry ? await identify(entry, lookup) : [entry];
    if (isList(found)) findings.push(found);
    else {
      const { document, resource, object } = found;
      if (resource.custom) cel ??= (await import('../validate/cel/index.js')).cel;
      const { as, kubernetesVersion } = flags;
      const { issues, unevaluated } = judge(resource, object, { as, cel, kubernetesVersion });
      findings.push(findingsAt(document, issues), findingsAt(document, unevaluated, 'unevaluated'));
    }
  }
  return { objects: documents.length, findings: findings.flat() };
}

/** Does the work of `kube-apply validate`. */
export async function validateFiles(
  inputs: readonly string[],
  flags: ValidateFlags,
): Promise<void> {
  const { objects, findings } = flags.cluster
    ? await withSession(flags, (session) => check(inputs, flags, session))
    : await check(inputs, flags);
  const isExcused = ({ type }: Finding): boolean =>
    type === 'unevaluated' || (type === 'no-schema' && flags.ignoreMissingSchemas === true);
  const issues = findings.filter((finding) => !isExcused(finding));
  const valid = issues.length === 0;
  if (!valid) markFailed();
  if (flags.output === 'json') {
    printData(formatJson({ valid, objects, findings }));
    return;
  }

  for (const finding of findings) {
    const write = isExcused(finding) ? printWarning : print;
    write(formatFinding(finding));
  }
  const unchecked = findings.filter(({ type }) => type === 'no-schema').length;
  const checked = `${counted(objects - unchecked, 'object')} checked`;
  const unevaluated = findings.filter(({ type }) => type === 'unevaluated').length;
  const rest =
    (unchecked > 0 ? `, ${unchecked} without a schema` : '') +
    (unevaluated > 0 ? `, ${counted(unevaluated, 'rule')} not evaluated` : '');
  printNote(`${checked}${rest}: ${valid ? 'no faults' : counted(issues.length, 'fault')}`);
}
