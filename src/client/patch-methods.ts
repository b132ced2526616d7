import { lazy } from '../internal/lazy.js';
import { anObject, aString, aWholeNumber, checkOptions, oneOf } from '../internal/options.js';
import { snapshotOf } from '../patch/input.js';
import type { Patch, PatchSubresource } from '../patch/patch-types.js';
import type { Scale } from '../patch/scale.js';
import type { FeatureOf, FullOf, Ref, ResourceWith, Stored } from '../schema/resource.js';
import { describeTarget } from '../transport/request.js';
import { sharedRules } from './options.js';
import type { PatchOptions } from './patch.js';
import type { Session } from './session.js';
import type { UpdateOptions } from './update.js';

/** The calls of a client that change part of an object that exists. */
export interface PatchMethods {
  /**
   * Changes an object that exists, with a merge, strategic or JSON patch. The patch is checked
   * first, and a wrong one is refused with a `ValidationError` that names each path.
   *
   * @example
   * await client.patch(Deployment, ref, { merge: { spec: { replicas: 2 } } });
   * await client.patch(Deployment, ref, {
   *   json: (p) => [p.replace((d) => d.spec.template.spec.containers.byKey({ name: 'db' }).image, 'db:2')],
   * });
   */
  patch<
    R extends ResourceWith<'patch'>,
    Subresource extends PatchSubresource<R> | undefined = undefined,
  >(
    resource: R,
    ref: Ref<NoInfer<R>>,
    patch: Patch<NoInfer<R>, NoInfer<Subresource>>,
    options?: PatchOptions<Subresource>,
  ): Promise<Subresource extends 'scale' ? Scale : Stored<R>>;

  /**
   * Reads an object, passes a copy to `change`, and writes what that returns. If someone else wrote
   * in between, it starts again, so `change` may run several times. Nothing is written if nothing
   * changed.
   *
   * @example
   * await client.update(ConfigMap, ref, (current) => ({
   *   ...current,
   *   data: { ...current.data, runs: String(Number(current.data?.runs ?? 0) + 1) },
   * }));
   */
  update<R extends ResourceWith<'get' | 'update'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    change: (current: Stored<R>) => NoInfer<FullOf<R> | Promise<FullOf<R>>>,
    options?: UpdateOptions<FeatureOf<R> & 'status'>,
  ): Promise<Stored<R>>;
}

// Many programs only apply, and need not load this.
const loadPatching = lazy(() => import('./patch.js'));

export function patchMethods(session: Session): PatchMethods {
  return {
    async patch(resource, ref, patch, options = {}) {
      checkOptions(options, { subresource: aString, mergeKeys: anObject, ...sharedRules });
      const target = session.target(resource, 'patch', ref, options.subresource);
      const own = snapshotOf(patch, `patch for ${describeTarget(target)}`);
      const ownOptions = { ...options };
      const { patchTarget } = await loadPatching();
      return (await patchTarget(session, target, own, ownOptions)) as never;
    },
    async update(resource, ref, change, options = {}) {
      checkOptions(options, {
        subresource: oneOf('status'),
        attempts: aWholeNumber(1),
        ...sharedRules,
      });
      const target = session.target(resource, 'update', ref, options.subresource);
      const { updateTarget } = await import('./update.js');
      return (await updateTarget(session, target, change as never, options)) as never;
    },
  };
}
