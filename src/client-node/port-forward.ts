import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { PortForward } from '@kubernetes/client-node';
import type { Client } from '../connect.js';
import { linkedAbort, onAbort } from '../internal/abort.js';
import { aSignal, aString, aWholeNumber, checkOptions, required } from '../internal/options.js';
import { ConnectionError } from '../transport/errors.js';
import { converse, type PodRef, type PodTarget, podTarget, refusalOf } from './pod-socket.js';

/** Where `portForward` listens. */
export interface PortForwardOptions {
  /** A free one by default. */
  readonly localPort?: number | undefined;
  /** `127.0.0.1` by default, so that only this machine can connect. */
  readonly host?: string | undefined;
  /** Ends the forwarding. */
  readonly signal?: AbortSignal | undefined;
}

/** A local port whose connections go to a Pod. */
export interface ForwardedPort {
  readonly host: string;
  readonly port: number;
  /** Stops listening, and ends the open connections. Closing the client does so too. */
  close(): Promise<void>;
}

const maxPort = 65_535;
const errorChannel = 1;

async function forward(
  target: PodTarget,
  port: number,
  local: Socket,
  stop: AbortSignal,
): Promise<void> {
  const life = linkedAbort(stop);
  local.on('error', () => life.abort());
  // Each channel starts with the two bytes of its port.
  let report = Buffer.alloc(0);
  try {
    await converse(target, {
      input: local,
      outputs: [local],
      signal: life.signal,
      isLast(channel, data) {
        if (channel === errorChannel) report = Buffer.concat([report, data]);
        return report.length > 2;
      },
      start: (config, handler, input) =>
        new PortForward(config, true, handler).portForward(
          target.namespace,
          target.name,
          [port],
          local,
          null,
          input ?? local,
        ),
    });
    if (report.length > 2)
      throw new ConnectionError(report.toString('utf8', 2), 'ECONNREFUSED', false);
    local.destroySoon();
  } catch (err) {
    local.destroy();
    if (life.signal.aborted) return;
    const pod = `${target.namespace}/${target.name}`;
    target.session.logger.error({ err }, `Cannot forward a connection to port ${port} of ${pod}`);
  } finally {
    life.abort();
  }
}

/**
 * Listens on a local port, and carries each connection to a Pod's port. It rejects at once if the
 * Pod is missing or forbidden; a later failure ends that connection and goes to the logger.
 *
 * @example
 * const { port, close } = await portForward(client, { name: 'db-0' }, 5432);
 */
export async function portForward(
  client: Client,
  pod: PodRef,
  port: number,
  options: PortForwardOptions = {},
): Promise<ForwardedPort> {
  checkOptions({ port }, { port: required(aWholeNumber(1, maxPort)) });
  checkOptions(options, { localPort: aWholeNumber(0, maxPort), host: aString, signal: aSignal });
  const { localPort = 0, host = '127.0.0.1', signal } = options;
  const target = podTarget(client, pod);
  const path = `/api/v1/namespaces/${target.namespace}/pods/${target.name}/portforward?ports=${port}`;
  const refusal = await refusalOf(target, path, signal);
  if (refusal && [401, 403, 404].includes(refusal.code)) throw refusal;

  const server = createServer({ noDelay: true }).listen(localPort, host);
  await once(server, 'listening');
  const address = server.address() as AddressInfo;
  const life = linkedAbort(signal, target.session.closed);
  const closed = new Promise<void>((resolve) => server.once('close', resolve));
  server.on('connection', (local) => {
    local.once(
      'close',
      onAbort(life.signal, () => local.destroy()),
    );
    void forward(target, port, local, life.signal);
  });
  server.on('error', (err) => target.session.logger.error({ err }, 'Cannot accept a connection'));
  onAbort(life.signal, () => server.close());
  life.signal.throwIfAborted();
  return {
    host,
    port: address.port,
    close() {
      life.abort();
      return closed;
    },
  };
}
