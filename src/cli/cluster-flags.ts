import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ConnectOptions } from '../client/open-session.js';
import type { Client } from '../connect.js';
import { printWarning } from './output.js';

/** The flags that choose a cluster, and `--field-manager` where a command declares it. */
export interface ClusterFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly namespace?: string | undefined;
  readonly fieldManager?: string | undefined;
  readonly asUser?: string | undefined;
  readonly asUid?: string | undefined;
  readonly asGroup?: readonly string[] | undefined;
  /** In milliseconds; 0 for no limit. */
  readonly requestTimeout?: number | undefined;
}

/** The manager of what the commands write, unless `--field-manager` names another. */
export const defaultFieldManager = 'kube-apply';

const unitMs = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** The milliseconds in a flag's duration, such as `30s` or `1m30s`. A bare number is seconds. */
export function parseDuration(text: string): number {
  if (/^\d+$/.test(text)) return Number(text) * 1000;
  const parts = [...text.matchAll(/(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy)];
  if (!text || parts.map(([part]) => part).join('') !== text) {
    throw new InvalidArgumentError('Expected a duration such as 30s, 5m or 1h30m.');
  }
  return parts.reduce(
    (total, [, count, unit]) => total + Number(count) * unitMs[unit as keyof typeof unitMs],
    0,
  );
}

/** `--as`, or `--as-user` on a command whose `--as` means something else. */
function impersonateOption({ options }: Command): Option {
  const flag = options.some(({ long }) => long === '--as') ? '--as-user' : '--as';
  const option = new Option(`${flag} <user>`, 'the user or service account to impersonate');
  return Object.assign(option, { attributeName: () => 'asUser' });
}

/** Declares the flags that choose a cluster and an identity, and `-n` unless it is turned off. */
export function addClusterFlags(
  command: Command,
  { namespace = true }: { namespace?: boolean } = {},
): Command {
  command
    .option('--kubeconfig <file>', 'the kubeconfig file to use')
    .option('--context <name>', 'the kubeconfig context to use')
    .addOption(impersonateOption(command))
    .option(
      '--as-group <group>',
      'a group to impersonate; may be repeated',
      (group: string, earlier: string[] | undefined) => [...(earlier ?? []), group],
    )
    .option('--as-uid <uid>', 'the uid to impersonate')
    .option(
      '--request-timeout <duration>',
      'the limit on one request, 30s by default; 0 for none',
      parseDuration,
    );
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

/** The options of `connect` that the flags stand for, without the field manager. */
export function connectOptionsFrom(flags: ClusterFlags): Omit<ConnectOptions, 'fieldManager'> {
  const { asUser: user, asUid: uid, asGroup: groups, requestTimeout } = flags;
  return {
    kubeconfigPath: flags.kubeconfig,
    context: flags.context,
    namespace: flags.namespace,
    impersonate: (user ?? uid ?? groups) === undefined ? undefined : { user, uid, groups },
    timeoutMs: requestTimeout === 0 ? Infinity : requestTimeout,
    onWarning: printWarning,
  };
}

/** A client that is connected as the flags say. */
export async function clientFor(flags: ClusterFlags): Promise<Client> {
  const { connect } = await import('../connect.js');
  const { fieldManager = defaultFieldManager } = flags;
  return connect({ ...connectOptionsFrom(flags), fieldManager });
}

/** Runs some work with a client, connected as the flags say, and closes it. */
export async function withClient<Result>(
  flags: ClusterFlags,
  work: (client: Client) => Promise<Result>,
): Promise<Result> {
  const client = await clientFor(flags);
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}
