import { lazy } from '../internal/lazy.js';
import type { KubeObject, Resource, Stored } from '../schema/resource.js';
import type {
  ApplyChildrenOptions,
  ChildCache,
  ChildrenContext,
  ChildrenApplier,
} from './apply-children.js';
import type { Gap } from './plan.js';
import type { Applicable } from './types.js';

export type { ApplyChildrenOptions, ChildCache, ChildrenContext };

/** What the server stores for a builder or a manifest. */
export type StoredChild<Child> = Child extends { readonly resource: infer R extends Resource }
  ? Stored<R>
  : Child extends Gap
    ? undefined
    : KubeObject & Record<string, unknown>;

/**
 * Applies all the children of the object under reconciliation, and deletes those that are now left
 * out. Each gets a controller reference and the owner's namespace. Unchanged ones cost no request.
 *
 * @returns The stored objects, in the order given. An entry such as `false`, for a child that is
 * not wanted, gives `undefined`.
 * @throws `ValidationError` or `OwnershipError` before anything is written, or else the first failure.
 * @example
 * ```ts
 * const [web] = await applyChildren([deployment(shop), service(shop), ...configMaps(shop)]);
 * ```
 */
export type ApplyChildren = <const Children extends readonly (Applicable | Gap)[]>(
  children: Children,
  options?: ApplyChildrenOptions,
) => Promise<{ -readonly [Index in keyof Children]: StoredChild<Children[Index]> }>;

const load = /* @__PURE__ */ lazy(() => import('./apply-children.js'));

/** The `applyChildren` of one reconcile. */
export function childrenApplier(context: ChildrenContext): ApplyChildren {
  let applier: ChildrenApplier | undefined;
  const apply = async (
    children: readonly unknown[],
    options?: ApplyChildrenOptions,
  ): Promise<unknown[]> => {
    const { ChildrenApplier } = await load();
    return (applier ??= new ChildrenApplier(context)).apply(children, options);
  };
  return apply as ApplyChildren;
}
