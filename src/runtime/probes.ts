import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { asError } from '../internal/errors.js';
import type { ContextLogger } from '../internal/logger.js';
import { http } from '../network/node-http.js';
import type { OperatorMetrics } from './metrics.js';

interface ProbeOptions {
  readonly port: number;
  readonly host: string | undefined;
  readonly metrics: OperatorMetrics;
  /** Why the operator is not ready. */
  readonly problems: () => readonly string[];
  readonly logger: ContextLogger;
}

type Answer = [status: number, text: string, contentType?: string];

async function answerTo(
  path: string,
  { metrics, problems, logger }: ProbeOptions,
): Promise<Answer> {
  // A restart does not mend an API server that is down, so liveness asks only for an answer.
  if (path === '/healthz') return [200, 'ok'];
  if (path === '/readyz') {
    const found = problems();
    return found.length > 0 ? [503, found.join('\n')] : [200, 'ok'];
  }
  if (path !== '/metrics') return [404, 'not found'];
  try {
    return [200, await metrics.text(), metrics.contentType];
  } catch (thrown) {
    logger.error({ err: asError(thrown) }, 'A metric could not be collected');
    return [500, 'a metric could not be collected'];
  }
}

/** Serves `/healthz`, `/readyz` and `/metrics`. */
export async function serveProbes(
  options: ProbeOptions,
): Promise<{ port: number; close: () => Promise<unknown> }> {
  const server = http.createServer(({ url = '' }, response) => {
    void answerTo(url.replace(/\/?(\?.*)?$/s, ''), options).then(
      ([status, text, type = 'text/plain']) =>
        response.writeHead(status, { 'content-type': type }).end(text),
    );
  });
  await once(server.listen(options.port, options.host), 'listening');
  server.on('error', (err) => options.logger.error({ err }, 'The probe server failed'));
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close().closeAllConnections();
      return once(server, 'close');
    },
  };
}
