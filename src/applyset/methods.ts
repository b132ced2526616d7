import type { Session } from '../client/session.js';
import { lazy } from '../internal/lazy.js';
import type { Applicable, ApplySetOptions, ApplySetResult, DeleteSetOptions } from './types.js';
import type { Watch } from './wait.js';

/** The calls of a client that work on many objects. */
export interface ApplySetMethods {
  /**
   * Validates builders and manifests, and then applies them in stages, skipping what is unchanged.
   * It can delete the members of a named set that are left out, and wait until all is ready.
   *
   * @throws `ValidationError` or `OwnershipError` before anything is written, or `ApplySetError`,
   * which holds a result for each object.
   * @example
   * ```ts
   * await client.applySet(await readManifests('deploy/'), { name: 'shop', prune: true, wait: true });
   * ```
   */
  applySet(objects: readonly Applicable[], options?: ApplySetOptions): Promise<ApplySetResult>;

  /**
   * Deletes every member of a named set, and then its record. The results are in `pruned`.
   *
   * @throws `DeletionRefusedError` before anything is deleted, if a member needs `allowDelete`.
   */
  deleteSet(name: string, options?: DeleteSetOptions): Promise<ApplySetResult>;
}

const load = /* @__PURE__ */ lazy(() => import('./apply-set.js'));

export function applySetMethods(session: Session, watch: Watch): ApplySetMethods {
  return {
    applySet: async (objects, options) => (await load()).applySet(session, watch, objects, options),
    deleteSet: async (name, options) => (await load()).deleteSet(session, watch, name, options),
  };
}
