import type { GuardedKind, SetOptions } from '../applyset/types.js';
import { readDocuments } from '../manifest/read-documents.js';
import { repeatedKeyWarnings } from '../manifest/read-manifests.js';
import type { KubeObject } from '../schema/resource.js';
import { Report, type ReportFlags } from './apply-report.js';
import { type ClusterFlags, type DryRunFlag, isDryRun, withClient } from './cluster-flags.js';
import { printWarning, UsageError } from './output.js';

interface SetFlags extends ClusterFlags, DryRunFlag {
  readonly allowDelete?: readonly GuardedKind[];
  readonly wait?: boolean;
  /** In milliseconds; 0 for no limit. */
  readonly timeout?: number;
}

export interface ApplyFlags extends SetFlags, ReportFlags {
  readonly filename: readonly string[];
  readonly recursive?: boolean;
  readonly forceConflicts?: boolean;
  readonly takeOver?: readonly string[];
  readonly diff?: boolean;
  readonly applyset?: string;
  readonly prune?: boolean;
  readonly adopt?: boolean;
  readonly validate?: true | string;
}

export interface DeleteFlags extends SetFlags {
  readonly applyset: string;
  readonly ignoreNotFound?: boolean;
}

function setOptions({ allowDelete, wait, timeout }: SetFlags, report: Report): SetOptions {
  if (timeout !== undefined && !wait)
    throw new UsageError('--timeout is for --wait; give that too');
  return {
    allowDelete,
    wait,
    timeoutMs: timeout === 0 ? Infinity : timeout,
    dryRun: report.isDryRun,
    onResult: (result) => report.add(result),
    onWaiting: (pending) => report.waitingFor(pending),
  };
}

function checkFlags(flags: ApplyFlags): void {
  if (flags.diff && flags.dryRun === 'none') throw new UsageError('--diff is always a dry run');
  if (flags.diff && flags.output) throw new UsageError('give either --diff or -o');
  if ((flags.prune ?? flags.adopt) && flags.applyset === undefined) {
    throw new UsageError(`--${flags.prune ? 'prune' : 'adopt'} needs --applyset NAME`);
  }
}

/** Does the work of `kube-apply apply`. */
export async function applyFiles(flags: ApplyFlags): Promise<void> {
  checkFlags(flags);
  const report = new Report(flags, 'pruned', flags.diff === true || isDryRun(flags));
  const options = {
    ...setOptions(flags, report),
    name: flags.applyset,
    prune: flags.prune,
    adopt: flags.adopt,
    force: flags.forceConflicts,
    takeOver: flags.takeOver,
    recreate: flags.recreate,
    diff: flags.diff,
    validate: flags.validate !== 'false' && flags.validate !== 'ignore',
    enforceNamespace: flags.namespace !== undefined,
  };
  const documents = await readDocuments(flags.filename, { recursive: flags.recursive ?? false });
  if (documents.length === 0) throw new Error('the input holds no objects');
  repeatedKeyWarnings(documents).forEach(printWarning);
  const objects = documents.map(({ value }) => value as KubeObject);
  await report.follow(documents, () =>
    withClient(flags, (client) => client.applySet(objects, options)),
  );
}

/** Does the work of `kube-apply delete`. */
export async function deleteMembers(flags: DeleteFlags): Promise<void> {
  const report = new Report(flags, 'deleted', isDryRun(flags));
  const options = { ...setOptions(flags, report), ignoreNotFound: flags.ignoreNotFound };
  await report.follow([], () =>
    withClient(flags, (client) => client.deleteSet(flags.applyset, options)),
  );
}
