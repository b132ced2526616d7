import type { Informer } from '../informer/informer.js';

/** For each informer that a controller started, how many controllers use it. */
const users = new WeakMap<Informer, number>();

/**
 * Counts a controller among the users of an informer that it is about to start. The function that
 * it returns stops the informer after its last user, unless the program had started it itself.
 */
export function borrowInformer(informer: Informer): () => Promise<void> {
  if (informer.running && !users.has(informer)) return () => Promise.resolve();
  users.set(informer, (users.get(informer) ?? 0) + 1);
  return async () => {
    const remaining = (users.get(informer) ?? 1) - 1;
    if (remaining > 0) users.set(informer, remaining);
    else {
      users.delete(informer);
      await informer.stop();
    }
  };
}
