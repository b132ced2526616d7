import { type ApplyMethods, applyMethods } from './client/apply/apply-methods.js';
import { trackWrites } from './client/apply/write-log.js';
import { type ObjectMethods, objectMethods } from './client/objects/object-methods.js';
import { type OwnershipMethods, ownershipMethods } from './client/ownership/ownership-methods.js';
import { type PatchMethods, patchMethods } from './client/patch/patch-methods.js';
import type { Session } from './client/session/session.js';
import { type WatchMethods, watchMethods } from './client/watch-methods.js';
import { type InformerMethods, informerMethods } from './informer/informer-methods.js';

/** A typed client for one cluster, from `connect` or from `fakeCluster`. */
export interface Client
  extends
    ObjectMethods,
    ApplyMethods,
    OwnershipMethods,
    PatchMethods,
    WatchMethods,
    InformerMethods {
  /** The name under which the server records this client's writes. */
  readonly fieldManager: string;
  /** The namespace of calls that name none. */
  readonly namespace: string;
  /** Closes every connection. Calls in flight, and later ones, reject with `ClientClosedError`. */
  close(): Promise<void>;
}

/** Puts every group of methods on one session. */
export function createClient(untracked: Session): Client {
  const session = trackWrites(untracked);
  return {
    fieldManager: session.fieldManager,
    namespace: session.namespace,
    ...objectMethods(session),
    ...applyMethods(session),
    ...ownershipMethods(session),
    ...patchMethods(session),
    ...watchMethods(session),
    ...informerMethods(session),
    close: () => session.close(),
  };
}
