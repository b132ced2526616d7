import type { JsonObject } from '../internal/json.js';
import { lazy } from '../internal/lazy.js';
import type { Diff } from '../ownership/diff.js';
import type {
  ApplyOf,
  Configuration,
  FullOf,
  KubeObject,
  Ref,
  Resource,
  ResourceWith,
  Stored,
} from '../schema/resource.js';
import type { ApplyArguments } from './apply-body.js';
import type { ForceOptions } from './apply-request.js';
import type { DiffOptions, ManifestDiffOptions } from './diff.js';
import type { MigrateOptions, Migration } from './edits.js';
import type { Session, WriteOptions } from './session.js';

/** A condition of a kind's status, without the time that `setCondition` works out. */
export type ConditionOf<R extends Resource> = { type: string; status: string } & (NonNullable<
  (ApplyOf<R> & { status?: unknown })['status']
> extends { conditions?: readonly (infer Condition)[] | null | undefined }
  ? unknown extends Condition
    ? Record<string, unknown>
    : Omit<Condition, 'lastTransitionTime'>
  : Record<string, unknown>);

/** The calls of a client that preview or adjust who owns what. */
export interface OwnershipMethods {
  /**
   * What an apply would add, change, remove or conflict on, from a dry run on the server.
   *
   * @example
   * ```ts
   * console.log((await client.diff(config)).text);
   * // StatefulSet prod/db
   * // ~ spec.replicas: 3 -> 5
   * ```
   */
  diff<Config extends Configuration<ResourceWith<'patch'>>>(
    config: Config,
    options?: DiffOptions<NoInfer<Config['resource']>>,
  ): Promise<Diff>;
  /** Previews a configuration written as a literal. */
  diff<R extends ResourceWith<'patch'>>(
    resource: R,
    config: ApplyOf<NoInfer<R>>,
    options?: DiffOptions<NoInfer<R>>,
  ): Promise<Diff>;

  /** What `applyManifest` would do with one object of any kind. */
  diffManifest(manifest: unknown, options?: ManifestDiffOptions): Promise<Diff>;

  /**
   * Hands the fields of client-side apply, or of other updaters, to this field manager. Its next
   * apply then removes those that it leaves out.
   *
   * @example
   * ```ts
   * await client.migrateOwnership(Deployment, { name: 'web' }, { from: 'helm' });
   * ```
   */
  migrateOwnership<R extends ResourceWith<'patch'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    options?: MigrateOptions<NoInfer<R>>,
  ): Promise<Migration<Stored<R>>>;

  /**
   * Adds one finalizer to an object, and touches nothing else. Nothing is sent if it has it already.
   *
   * @throws `ApiError` 404 if the object is gone, even if another now has its name.
   */
  addFinalizer<R extends ResourceWith<'patch'>>(
    resource: R,
    object: FullOf<NoInfer<R>>,
    finalizer: string,
    options?: WriteOptions,
  ): Promise<Stored<R>>;

  /** Removes one finalizer, and touches nothing else. Resolves to `undefined` if the object was gone. */
  removeFinalizer<R extends ResourceWith<'patch'>>(
    resource: R,
    object: FullOf<NoInfer<R>>,
    finalizer: string,
    options?: WriteOptions,
  ): Promise<Stored<R> | undefined>;

  /**
   * Sets one status condition with a patch, so that `applyStatus` does not prune it.
   * `lastTransitionTime` moves only when the condition's status does, and nothing is sent if the
   * given object has the condition already.
   *
   * @throws `ConflictError` if it would change another manager's condition without `force`.
   * @example
   * ```ts
   * await client.setCondition(StatefulSet, live, { type: 'Ready', status: 'True', reason: 'Up' });
   * ```
   */
  setCondition<R extends ResourceWith<'status'>>(
    resource: R,
    object: FullOf<NoInfer<R>>,
    condition: ConditionOf<NoInfer<R>>,
    options?: ForceOptions,
  ): Promise<Stored<R>>;
}

const loadEdits = /* @__PURE__ */ lazy(() => import('./edits.js'));

export function ownershipMethods(session: Session): OwnershipMethods {
  const finalizerSetter =
    (isWanted: boolean) =>
    async (resource: Resource, object: KubeObject, name: string, options?: WriteOptions) =>
      (await loadEdits()).setFinalizer(session, resource, object, name, isWanted, options);
  const methods = {
    diff: async (...args: ApplyArguments<DiffOptions>) =>
      (await import('./diff.js')).diff(session, args),
    diffManifest: async (manifest: unknown, options?: ManifestDiffOptions) =>
      (await import('./diff.js')).diffManifest(session, manifest, options),
    migrateOwnership: async (resource: Resource, ref: JsonObject, options?: MigrateOptions) =>
      (await loadEdits()).migrateOwnership(session, resource, ref, options),
    addFinalizer: finalizerSetter(true),
    removeFinalizer: finalizerSetter(false),
    setCondition: async (
      resource: Resource,
      object: KubeObject,
      condition: { type: string; status: string },
      options?: ForceOptions,
    ) => (await loadEdits()).setCondition(session, resource, object, condition, options),
  };
  return methods as OwnershipMethods;
}
