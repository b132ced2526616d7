import { type Command, Option } from 'commander';
import type { Session } from '../client/session.js';
import { printWarning } from './output.js';

/** The flags that choose a cluster, and `--field-manager` where a command declares it. */
export interface ClusterFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly namespace?: string | undefined;
  readonly fieldManager?: string | undefined;
}

/** The manager of what the commands write, unless `--field-manager` names another. */
export const defaultFieldManager = 'kube-apply';

/** Declares `--kubeconfig`, `--context` and, unless it is turned off, `-n`. */
export function addClusterFlags(
  command: Command,
  { namespace = true }: { namespace?: boolean } = {},
): Command {
  command
    .option('--kubeconfig <file>', 'the kubeconfig file to use')
    .option('--context <name>', 'the kubeconfig context to use');
  return namespace
    ? command.option('-n, --namespace <name>', "the namespace, instead of the context's")
    : command;
}

/** The value of `--dry-run`, which is `true` when it is given bare. */
export interface DryRunFlag {
  readonly dryRun?: boolean | 'server' | 'none';
}

/** Declares `--dry-run`, for a command that sends the given thing. */
export function dryRunOption(what: string): Option {
  const description = `have the server run ${what}, but store nothing`;
  return new Option('--dry-run [mode]', description).choices(['server', 'none']);
}

export function isDryRun({ dryRun }: DryRunFlag): boolean {
  return dryRun === true || dryRun === 'server';
}

/** Connects as the flags say. The caller closes the session. */
async function sessionFrom(flags: ClusterFlags): Promise<Session> {
  const { openSession } = await import('../client/open-session.js');
  const { kubeconfig, context, namespace, fieldManager = defaultFieldManager } = flags;
  return openSession({
    fieldManager,
    onWarning: printWarning,
    ...(kubeconfig !== undefined && { kubeconfigPath: kubeconfig }),
    ...(context !== undefined && { context }),
    ...(namespace !== undefined && { namespace }),
  });
}

/** Runs some work with a session, and closes it. */
export async function withSession<Result>(
  flags: ClusterFlags,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const session = await sessionFrom(flags);
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}
