import type { GuardedKind, SetOptions } from '../applyset/types.js';
import type { Client } from '../connect.js';
import { typeIssues } from '../manifest/list-items.js';
import { readDocuments } from '../manifest/read-documents.js';
import { repeatedKeyWarnings } from '../manifest/read-manifests.js';
import type { KubeObject } from '../schema/resource.js';
import { Report, type ReportFlags } from './apply-report.js';
import {
  clientFor,
  type ClusterFlags,
  type DryRunFlag,
  isDryRun,
  withClient,
} from './cluster-flags.js';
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

/** Connects and fetches schemas while the rest of the input is parsed. */
class EarlyConnection {
  readonly #flags: ClusterFlags;
  readonly #schema: boolean;
  readonly #kinds = new Set<string>();
  #client: Promise<Client> | undefined;

  constructor(flags: ClusterFlags, schema: boolean) {
    this.#flags = flags;
    this.#schema = schema;
  }

  get client(): Promise<Client> {
    return (this.#client ??= clientFor(this.#flags));
  }

  prepareFor(manifest: unknown): void {
    if (typeIssues(manifest).length > 0) return;
    const { apiVersion, kind } = manifest as KubeObject;
    const key = `${apiVersion} ${kind}`;
    // A group with a dot may be defined by a CRD that comes later in the input.
    if (apiVersion.includes('.') || this.#kinds.has(key)) return;
    this.#kinds.add(key);
    this.client
      .then((client) => client.resource(apiVersion, kind, { schema: this.#schema }))
      // The apply meets the same failure, and reports it.
      .catch(() => undefined);
  }

  async close(): Promise<void> {
    await (await this.#client?.catch(() => undefined))?.close();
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
  const connection = new EarlyConnection(flags, options.validate);
  try {
    const documents = await readDocuments(flags.filename, {
      recursive: flags.recursive ?? false,
      onDocument: ({ value }) => connection.prepareFor(value),
    });
    if (documents.length === 0) throw new Error('the input holds no objects');
    repeatedKeyWarnings(documents).forEach(printWarning);
    const objects = documents.map(({ value }) => value as KubeObject);
    await report.follow(documents, async () =>
      (await connection.client).applySet(objects, options),
    );
  } finally {
    await connection.close();
  }
}

/** Does the work of `kube-apply delete`. */
export async function deleteMembers(flags: DeleteFlags): Promise<void> {
  const report = new Report(flags, 'deleted', isDryRun(flags));
  const options = { ...setOptions(flags, report), ignoreNotFound: flags.ignoreNotFound };
  await report.follow([], () =>
    withClient(flags, (client) => client.deleteSet(flags.applyset, options)),
  );
}
