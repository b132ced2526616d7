import { lazy } from '../internal/lazy.js';
import type { Scale } from '../patch/scale.js';
import type {
  ApplyOf,
  Configuration,
  KubeObject,
  Ref,
  Resource,
  ResourceWith,
  Stored,
} from '../schema/resource.js';
import type { ApplyArguments } from './apply-body.js';
import type { ApplyOptions, ForceOptions, ManifestOptions } from './apply-request.js';
import { apply } from './apply.js';
import type { Session } from './session.js';

/** The server-side apply calls of a client. */
export interface ApplyMethods {
  /**
   * Creates or changes an object so that it has the fields of the configuration, and makes the
   * field manager their owner. Fields that the manager applied before and now leaves out are
   * removed, unless someone else owns them too.
   *
   * @throws `ValidationError` before anything is sent, or `ConflictError` if another manager owns a
   * field that would change.
   * @example
   * ```ts
   * await client.apply(ApplyStatefulSet('db', 'prod').withSpec({ replicas: 5 }));
   * ```
   */
  apply<Config extends Configuration<ResourceWith<'patch'>>>(
    config: Config,
    options?: ApplyOptions<NoInfer<Config['resource']>>,
  ): Promise<Stored<Config['resource']>>;
  /**
   * Applies a configuration written as a literal.
   *
   * @example
   * ```ts
   * await client.apply(StatefulSet, { metadata: { name: 'db' }, spec: { replicas: 5 } });
   * ```
   */
  apply<R extends ResourceWith<'patch'>>(
    resource: R,
    config: ApplyOf<NoInfer<R>>,
    options?: ApplyOptions<NoInfer<R>>,
  ): Promise<Stored<R>>;

  /**
   * Applies to the `status` subresource. The configuration holds the object's identity and `status`.
   *
   * @example
   * ```ts
   * await client.applyStatus(ApplyStatefulSet('db', 'prod').withStatus({ replicas: 3 }));
   * ```
   */
  applyStatus<Config extends Configuration<ResourceWith<'status'>>>(
    config: Config,
    options?: ApplyOptions<NoInfer<Config['resource']>>,
  ): Promise<Stored<Config['resource']>>;
  /** Applies a status written as a literal. */
  applyStatus<R extends ResourceWith<'status'>>(
    resource: R,
    config: ApplyOf<NoInfer<R>>,
    options?: ApplyOptions<NoInfer<R>>,
  ): Promise<Stored<R>>;

  /**
   * Sets the number of replicas through the `scale` subresource.
   *
   * @example
   * ```ts
   * await client.applyScale(StatefulSet, { name: 'db' }, 5, { force: true });
   * ```
   */
  applyScale<R extends ResourceWith<'scale'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    replicas: number,
    options?: ForceOptions,
  ): Promise<Scale>;

  /**
   * Applies a parsed manifest of any kind, checked against the schema that the cluster publishes.
   * The items of a `List` are applied in order, and come back as the `items` of a `List`.
   *
   * @example
   * ```ts
   * await client.applyManifest({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'prod' } });
   * ```
   */
  applyManifest(
    manifest: unknown,
    options?: ManifestOptions,
  ): Promise<KubeObject & Record<string, unknown>>;
}

const loadScale = /* @__PURE__ */ lazy(() => import('./apply-scale.js'));
const loadManifest = /* @__PURE__ */ lazy(() => import('./apply-manifest.js'));

export function applyMethods(session: Session): ApplyMethods {
  const methods = {
    apply: (...args: ApplyArguments<ApplyOptions>) => apply(session, args),
    applyStatus: (...args: ApplyArguments<ApplyOptions>) => apply(session, args, 'status'),
    applyScale: async (
      resource: Resource,
      ref: Ref<Resource>,
      replicas: number,
      options?: ForceOptions,
    ) => (await loadScale()).applyScale(session, resource, ref, replicas, options),
    applyManifest: async (manifest: unknown, options: ManifestOptions = {}) =>
      (await loadManifest()).applyManifest(session, manifest, options),
  };
  return methods as ApplyMethods;
}
