import type { ListOptions } from '../client/read.js';
import type { Session } from '../client/session.js';
import { ValidationError } from '../internal/errors.js';
import {
  aBoolean,
  aPositiveNumber,
  aSignal,
  checkOptions,
  expecting,
} from '../internal/options.js';
import type { KubeObject, Ref, Resource, ResourceWith, Stored } from '../schema/resource.js';
import type { CallOptions } from '../transport/request.js';
import type { MetadataOnly } from './informer-types.js';
import type { WatchEvent } from './store.js';
import { subscribe, subscriptionRules, type WatchTuning } from './subscription.js';

/** What to watch. */
export type WatchOptions<R extends Resource = Resource> = ListOptions<R> &
  WatchTuning & {
    /**
     * Gives only the changes after this version of a list or an event. If the server no longer has
     * them, the loop throws an `ApiError` with code 410.
     */
    readonly resourceVersion?: string | undefined;
    /**
     * With `false`, it remembers only the name, uid and version of each object. No event then has
     * `previous`, and a deletion that it finds after a long gap has only those three.
     */
    readonly keepObjects?: boolean | undefined;
  };

/** Options of `waitFor`. */
export interface WaitOptions extends CallOptions {
  /** How long to wait before rejecting with a `WaitTimeoutError`. 5 minutes by default. */
  readonly timeoutMs?: number | undefined;
}

/** The calls of a client that follow changes. */
export interface WatchMethods {
  /** Gives only the metadata of each object, which is all that the server then sends. */
  watch<R extends ResourceWith<'list' | 'watch'>>(
    resource: R,
    options: WatchOptions<NoInfer<R>> & { readonly metadataOnly: true },
  ): AsyncIterable<WatchEvent<Stored<MetadataOnly<R>>>>;
  /**
   * Gives an `ADDED` event for each object that exists, then every change, until you leave the loop.
   * It reconnects by itself, and after a long gap gives the difference, deletions included. It
   * throws a failure that will not pass, such as a 403. The objects are frozen.
   *
   * @example
   * ```ts
   * for await (const { type, object } of client.watch(Pod, { labelSelector: { app: 'db' } })) {
   *   console.log(type, object.metadata.name);
   * }
   * ```
   */
  watch<R extends ResourceWith<'list' | 'watch'>>(
    resource: R,
    options?: WatchOptions<NoInfer<R>> & { readonly metadataOnly?: false | undefined },
  ): AsyncIterable<WatchEvent<Stored<R>>>;

  /**
   * Resolves to the object once it exists and meets a condition, which may be at once. `'ready'` is
   * as `readiness` judges it, and rejects with a `NotReadyError` as soon as the object has failed.
   *
   * @example
   * ```ts
   * await client.waitFor(Deployment, { name: 'web' }, 'ready');
   * await client.waitFor(StatefulSet, { name: 'db' }, (db) => db.status?.readyReplicas === 3);
   * ```
   */
  waitFor<R extends ResourceWith<'list' | 'watch'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    until: 'ready' | ((object: Stored<NoInfer<R>>) => boolean | undefined),
    options?: WaitOptions,
  ): Promise<Stored<R>>;
  /** Resolves once the object is gone, even if another then takes its name. */
  waitFor<R extends ResourceWith<'list' | 'watch'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    until: 'deleted',
    options?: WaitOptions,
  ): Promise<undefined>;
}

export function watchMethods(session: Session): WatchMethods {
  const methods = {
    async *watch(resource: Resource, options: WatchOptions = {}): AsyncIterable<WatchEvent> {
      checkOptions(options, {
        ...subscriptionRules,
        resourceVersion: expecting('a string', (version) => typeof version === 'string'),
        keepObjects: aBoolean,
      });
      const subscription = subscribe(session, resource, options);
      const { watchChanges } = await import('./watch.js');
      yield* watchChanges(subscription, options);
    },
    async waitFor(
      resource: Resource,
      ref: Ref<Resource>,
      until: 'deleted' | 'ready' | ((object: KubeObject) => unknown),
      options: WaitOptions = {},
    ): Promise<KubeObject | undefined> {
      checkOptions(options, { signal: aSignal, timeoutMs: aPositiveNumber });
      const { signal, timeoutMs = 300_000 } = options;
      if (typeof until !== 'function' && !['deleted', 'ready'].includes(until)) {
        const message = 'expected a function, "ready" or "deleted"';
        throw new ValidationError('condition', [{ path: '', message }]);
      }
      const { name, namespace } = session.target(resource, 'watch', ref);
      // On an object's own URL, the server ignores `watch`.
      const fieldSelector = { 'metadata.name': name };
      const subscription = subscribe(session, resource, { namespace, fieldSelector });
      const { waitForChange } = await import('./watch.js');
      return waitForChange(subscription, name, until, { signal, timeoutMs });
    },
  };
  return methods as WatchMethods;
}
