import { applySetMethods, type ApplySetMethods } from './applyset/methods.js';
import { applyMethods, type ApplyMethods } from './client/apply-methods.js';
import { discoveryMethods, type DiscoveryMethods } from './client/discovery-methods.js';
import { objectMethods, type ObjectMethods } from './client/object-methods.js';
import type { ConnectOptions } from './client/open-session.js';
import { openSession } from './client/open-session.js';
import { ownershipMethods, type OwnershipMethods } from './client/ownership-methods.js';
import { patchMethods, type PatchMethods } from './client/patch-methods.js';
import { type Session, sessionField } from './client/session.js';
import { subresourceMethods, type SubresourceMethods } from './client/subresource-methods.js';
import type { ContextLogger } from './internal/logger.js';
import { informerMethods } from './runtime/informer.js';
import type { InformerMethods } from './runtime/informer-types.js';
import { watchMethods, type WatchMethods } from './runtime/watch-methods.js';

/** A typed client for one cluster, from `connect` or from `fakeCluster`. */
export interface Client
  extends
    ObjectMethods,
    ApplyMethods,
    OwnershipMethods,
    PatchMethods,
    ApplySetMethods,
    SubresourceMethods,
    DiscoveryMethods,
    WatchMethods,
    InformerMethods {
  /** The name under which the server records this client's writes. */
  readonly fieldManager: string;
  /** The namespace of calls that name none. */
  readonly namespace: string;
  /** Writes to the client's logger. */
  readonly logger: ContextLogger;
  /** Closes every connection. Calls in flight, and later ones, reject with `ClientClosedError`. */
  close(): Promise<void>;
}

/** Puts every group of methods on one session. */
export function createClient(session: Session): Client {
  const watching = watchMethods(session);
  return {
    ...{ [sessionField]: session },
    logger: session.logger,
    fieldManager: session.fieldManager,
    namespace: session.namespace,
    ...objectMethods(session),
    ...applyMethods(session),
    ...ownershipMethods(session),
    ...patchMethods(session),
    ...subresourceMethods(session),
    ...discoveryMethods(session),
    ...watching,
    ...applySetMethods(session, watching.watch.bind(watching)),
    ...informerMethods(session),
    close: () => session.close(),
  };
}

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
