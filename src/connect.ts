import type { ConnectOptions } from './client/session/connect-options.js';
import { openSession } from './client/session/open-session.js';
import { type Client, createClient } from './create-client.js';

/**
 * Makes a client for the cluster that the options name, or else for the one that kubectl would use:
 * the kubeconfig's, or the Pod's own. It loads the credentials, but does not call the server.
 *
 * @example
 * const client = await connect({ fieldManager: 'db-operator' });
 * await client.apply(ApplyStatefulSet('db', 'prod').withSpec({ replicas: 5 }));
 * await client.close();
 */
export async function connect(options: ConnectOptions): Promise<Client> {
  return createClient(await openSession(options));
}
