import { lazy } from '../internal/lazy.js';
import type { Scale } from '../patch/scale.js';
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
import type { ForceOptions } from './apply-request.js';
import { apply, type ApplyArguments } from './apply.js';
import type { Session } from './session.js';

/** Options of `apply` and `applyStatus`. */
export interface ApplyOptions<R extends Resource = Resource> extends ForceOptions {
  /**
   * The object as you last read it. If the apply would change neither it nor its ownership, nothing
   * is sent and the call resolves to this very object.
   */
  readonly current?: FullOf<R> | undefined;
}

/** Options of `applyManifest`. */
export interface ManifestOptions extends ForceOptions {
  /** The namespace of objects that name none, in place of the client's. */
  readonly namespace?: string | undefined;
}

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
  apply<R extends ResourceWith<'patch'>>(
    config: Configuration<R>,
    options?: ApplyOptions<NoInfer<R>>,
  ): Promise<Stored<R>>;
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
  applyStatus<R extends ResourceWith<'status'>>(
    config: Configuration<R>,
    options?: ApplyOptions<NoInfer<R>>,
  ): Promise<Stored<R>>;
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
    apply: (...args: ApplyArguments) => apply(session, args),
    applyStatus: (...args: ApplyArguments) => apply(session, args, 'status'),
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
