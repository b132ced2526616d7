import { checkOptions } from '../internal/options.js';
import { clusterOptionRules, type ClusterOptions, openTransport } from '../transport/cluster.js';
import { type ClientOptions, clientOptionRules, Session } from './session.js';

/**
 * Where to connect, and how the client behaves. Give at most one of `server`, `kubeconfigPath` and
 * `kubeConfig`. With none, it is the cluster that kubectl would use.
 */
export interface ConnectOptions extends ClientOptions, ClusterOptions {}

/** A session with a real cluster. */
export async function openSession(options: ConnectOptions): Promise<Session> {
  checkOptions(options, { ...clientOptionRules, ...clusterOptionRules });
  const { transport, namespace } = await openTransport(options);
  const own = Object.entries(options).filter(([name]) => name in clientOptionRules);
  return new Session(transport, {
    ...(Object.fromEntries(own) as ClientOptions),
    namespace: options.namespace ?? namespace,
  });
}
