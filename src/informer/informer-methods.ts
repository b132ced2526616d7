import type { Session } from '../client/session/session.js';
import type { ResourceWith } from '../schema/resource.js';
import { createInformer } from './create-informer.js';
import type { Informer, InformerOptions } from './informer.js';

/** The call of a client that makes caches. */
export interface InformerMethods {
  /**
   * Makes a cache of one kind that follows the server through restarts, dead connections and
   * expired versions. It sends nothing until it is started, and closing the client stops it.
   *
   * @example
   * ```ts
   * const pods = client.informer(Pod, { namespace: 'prod' });
   * pods.on('delete', (pod) => console.log(pod.metadata.name, 'is gone'));
   * await pods.start();
   * pods.get({ name: 'db-0' });
   * ```
   */
  informer<R extends ResourceWith<'list' | 'watch'>, Index extends string = never>(
    resource: R,
    options?: InformerOptions<NoInfer<R>, Index>,
  ): Informer<R, Index>;
}

export function informerMethods(session: Session): InformerMethods {
  return { informer: createInformer.bind(undefined, session) } as InformerMethods;
}
