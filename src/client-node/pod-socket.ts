import { type Readable, Transform, type Writable } from 'node:stream';
import { Exec, type KubeConfig } from '@kubernetes/client-node';
import type { Client } from '../connect.js';
import { abortable, linkedAbort, pause } from '../internal/abort.js';
import { ValidationError } from '../internal/errors.js';
import { currentScope } from '../internal/work-scope.js';
import { ApiError, ConnectionError } from '../transport/errors.js';
import { segmentFault } from '../transport/request.js';
import { type Connected, connectedOf, kubeConfigUntil } from './kube-config.js';

/** A Pod's name and namespace, such as its `metadata`. */
export interface PodRef {
  readonly name: string;
  /** The client's by default. */
  readonly namespace?: string | undefined;
}

/** A Pod and the way to it. The name and the namespace are escaped for a path. */
export interface PodTarget extends Connected {
  readonly name: string;
  readonly namespace: string;
}

export function podTarget(client: Client, ref: PodRef): PodTarget {
  const connected = connectedOf(client);
  const { name, namespace = connected.session.namespace } = Object(ref) as PodRef;
  const issues = Object.entries({ name, namespace }).flatMap(([field, value]) => {
    const message = segmentFault(value);
    return message ? [{ path: `metadata.${field}`, message }] : [];
  });
  if (issues.length > 0) throw new ValidationError('Pod', issues);
  currentScope()?.beforeWrite?.();
  return { ...connected, name: encodeURIComponent(name), namespace: encodeURIComponent(namespace) };
}

/**
 * Asks for a path without a WebSocket, which runs nothing, to learn why the server would refuse it.
 * client-node passes on only the status code.
 */
export async function refusalOf(
  { session }: PodTarget,
  path: string,
  signal: AbortSignal | undefined,
): Promise<ApiError | undefined> {
  try {
    await session.request({ method: 'GET', target: path, signal, maxRetries: 0 });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return /upgrade request required/i.test(error.message) ? undefined : error;
  }
}

type Handler = Exec['handler'];
type Socket = Awaited<ReturnType<Handler['connect']>>;

/** One conversation with a Pod over a WebSocket. */
export interface Conversation {
  readonly input: Readable | undefined;
  readonly outputs: readonly Writable[];
  readonly signal: AbortSignal | undefined;
  /** Sees each message first, and returns true to keep it from client-node and hang up. */
  isLast?(channel: number, data: Buffer): boolean;
  /** Makes the client-node call. */
  start(config: KubeConfig, handler: Handler, input: Readable | null): Promise<unknown>;
}

const maxUnsentBytes = 2 ** 20;
const unsentPollMs = 5;

/** client-node reads its input at once, however slow the network. This holds it back. */
function throttled(socket: () => Socket | undefined, signal: AbortSignal): Transform {
  async function roomToSend(): Promise<void> {
    while (!signal.aborted && (socket()?.bufferedAmount ?? 0) > maxUnsentBytes) {
      await pause(unsentPollMs, signal);
    }
  }
  return new Transform({
    transform: (chunk: Buffer, _, done) => void roomToSend().then(() => done(null, chunk)),
  });
}

/** Runs a conversation until its WebSocket closes. Resolves to whether it was closed in good order. */
export async function converse(target: PodTarget, conversation: Conversation): Promise<boolean> {
  const { input, outputs } = conversation;
  const life = linkedAbort(conversation.signal, target.session.closed);
  const config = kubeConfigUntil(target, life.signal);
  const fail = (error: unknown): void => life.abort(error);
  const resume = (): void => socket?.resume();
  let socket: Socket | undefined;
  let closed = Promise.resolve(false);

  const handler: Handler = {
    async connect(path, onText, onBinary) {
      const receive = (channel: number, data: Buffer): boolean => {
        if (life.signal.aborted || conversation.isLast?.(channel, data)) return false;
        const goesOn = onBinary?.(channel, data) ?? true;
        if (outputs.some((output) => output.writableNeedDrain)) socket?.pause();
        return goesOn;
      };
      const opened = await new Exec(config).handler.connect(path, onText, receive).catch(
        // The WebSocket's own error holds the request, credentials and all.
        async (failure: unknown) => {
          const { message } = failure as { message?: string };
          const text = `Cannot open a WebSocket to ${target.transport.origin}: ${message ?? ''}`;
          const refusal = await refusalOf(target, path, life.signal);
          throw refusal ?? new ConnectionError(text, 'ERR_WEBSOCKET', true);
        },
      );
      if (life.signal.aborted) opened.terminate();
      const abnormalClosure = 1006;
      closed = new Promise((resolve) =>
        opened.once('close', (code) => resolve(code !== abnormalClosure)),
      );
      return (socket = opened);
    },
  };
  const held = input?.on('error', fail).pipe(throttled(() => socket, life.signal));
  for (const output of outputs) output.on('error', fail).on('drain', resume);
  try {
    await abortable(conversation.start(config, handler, held ?? null), life.signal);
    return await abortable(closed, life.signal);
  } finally {
    life.abort();
    socket?.terminate();
    input?.off('error', fail).unpipe(held);
    for (const output of outputs) output.off('error', fail).off('drain', resume);
  }
}
