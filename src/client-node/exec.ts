import { Readable, Writable } from 'node:stream';
import { Attach, Exec } from '@kubernetes/client-node';
import type { Client } from '../connect.js';
import { ValidationError } from '../internal/errors.js';
import { isList } from '../internal/json.js';
import { aBoolean, aSignal, aString, checkOptions, expecting } from '../internal/options.js';
import { ApiError, type ApiStatus, ConnectionError } from '../transport/errors.js';
import type { CallOptions } from '../transport/request.js';
import { converse, type PodRef, podTarget } from './pod-socket.js';

/** The container and the streams of `exec`. The streams that you give are left open. */
export interface ExecOptions extends CallOptions {
  /** Needed if the Pod has several. */
  readonly container?: string | undefined;
  readonly stdin?: Readable | string | Uint8Array | undefined;
  /** Gets the output as it comes. Without it, the output is in the result. */
  readonly stdout?: Writable | undefined;
  /** Gets the error output as it comes. Without it, that is in the result. */
  readonly stderr?: Writable | undefined;
  /** Gives the process a terminal, which sends its error output to `stdout`. */
  readonly tty?: boolean | undefined;
}

/** The container and the streams of `attach`. Without `stdout` or `stderr`, that output is dropped. */
export type AttachOptions = ExecOptions;

/** How a command ended. */
export interface ExecResult {
  readonly exitCode: number;
  /** Empty if a stream was given for it. */
  readonly stdout: string;
  /** Empty if a stream was given for it. */
  readonly stderr: string;
}

const aWritable = expecting('a writable stream', (value) => 'write' in Object(value));
const rules = {
  container: aString,
  stdin: expecting(
    'a readable stream, a string or bytes',
    (value) => typeof value === 'string' || value instanceof Uint8Array || 'pipe' in Object(value),
  ),
  stdout: aWritable,
  stderr: aWritable,
  tty: aBoolean,
  signal: aSignal,
};

const statusChannel = 3;

function sink(chunks?: Buffer[]): Writable {
  return new Writable({
    write(chunk: Buffer, _, done) {
      chunks?.push(chunk);
      done();
    },
  });
}

/** The exit code in the kubelet's last message. Any other failure in it is thrown. */
function exitCodeIn(report: string): number {
  let status: Partial<ApiStatus> & { status?: string };
  try {
    status = { ...(JSON.parse(report) as object) };
  } catch {
    status = { message: report };
  }
  if (status.status === 'Success') return 0;
  const exit = status.details?.causes?.find(({ reason }) => reason === 'ExitCode');
  if (exit) return Number(exit.message);
  throw new ApiError({ code: 500, reason: 'InternalError', message: 'it failed', ...status });
}

/** Runs a command, or without one attaches. Resolves to the exit code. */
async function stream(
  client: Client,
  pod: PodRef,
  command: string[] | undefined,
  options: ExecOptions & { readonly stdout: Writable; readonly stderr: Writable },
): Promise<number> {
  const target = podTarget(client, pod);
  const { namespace, name } = target;
  const { container = '', stdin, stdout, tty = false, signal } = options;
  const stderr = tty ? null : options.stderr;
  const isData = typeof stdin === 'string' || stdin instanceof Uint8Array;
  let report: string | undefined;
  const isOrderly = await converse(target, {
    input: isData ? Readable.from([Buffer.from(stdin)]) : stdin,
    outputs: [...new Set([stdout, options.stderr])],
    signal,
    isLast(channel, data) {
      if (channel === statusChannel && data.length > 0) report = data.toString();
      return report !== undefined;
    },
    start: (config, handler, input) =>
      command
        ? new Exec(config, handler).exec(
            namespace,
            name,
            container,
            command,
            stdout,
            stderr,
            input,
            tty,
          )
        : new Attach(config, handler).attach(
            namespace,
            name,
            container,
            stdout,
            stderr,
            input,
            tty,
          ),
  });
  if (report !== undefined) return exitCodeIn(report);
  if (isOrderly && !command) return 0;
  const message = `Lost the connection to the Pod ${namespace}/${name} before its process ended`;
  throw new ConnectionError(message, 'ECONNRESET', true);
}

/**
 * Runs a command in a container, without a shell, and resolves when it exits, whatever its code.
 *
 * @example
 * const { exitCode, stdout } = await exec(client, { name: 'db-0' }, ['pg_isready']);
 */
export async function exec(
  client: Client,
  pod: PodRef,
  command: readonly string[],
  options: ExecOptions = {},
): Promise<ExecResult> {
  checkOptions(options, rules);
  if (!isList(command) || !command[0] || command.some((word) => typeof word !== 'string')) {
    const message = "expected a program and its arguments, such as ['ls', '-l']";
    throw new ValidationError('command', [{ path: '', message }]);
  }
  const [out, err]: [Buffer[], Buffer[]] = [[], []];
  const { stdout = sink(out), stderr = sink(err) } = options;
  const exitCode = await stream(client, pod, [...command], { ...options, stdout, stderr });
  return { exitCode, stdout: Buffer.concat(out).toString(), stderr: Buffer.concat(err).toString() };
}

/**
 * Joins the streams of a container's running process, until it ends or the signal aborts.
 *
 * @example
 * await attach(client, { name: 'job-x7k2p' }, { stdout: process.stdout });
 */
export async function attach(
  client: Client,
  pod: PodRef,
  options: AttachOptions = {},
): Promise<void> {
  checkOptions(options, rules);
  const { stdout = sink(), stderr = sink() } = options;
  await stream(client, pod, undefined, { ...options, stdout, stderr });
}
