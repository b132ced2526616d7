import { busyUntil } from '../internal/activity.js';
import type { Resource } from '../schema/resource.js';
import { type ControllerOptions, planController } from './controller-options.js';
import { borrowInformers } from './triggers.js';

/**
 * Starts the informers, waits until they are synced, then reconciles every object and every change.
 * One object is never reconciled twice at a time. Once the signal aborts, it lets the reconciles in
 * progress finish, stops the informers that it started, and resolves. It rejects if an informer
 * cannot start, as on a 403, or is stopped, as by closing the client.
 *
 * @example
 * ```ts
 * await runController({
 *   for: client.informer(Database),
 *   owns: [client.informer(StatefulSet)],
 *   signal,
 *   async reconcile(database, { applyChildren }) {
 *     await applyChildren([statefulSetFor(database)]);
 *   },
 * });
 * ```
 */
export async function runController<R extends Resource>(
  options: ControllerOptions<R>,
): Promise<void> {
  const plan = planController(options);
  // Before the import, so that an informer that the caller starts meanwhile is still ours to stop.
  const release = borrowInformers(plan.informers);
  try {
    const loading = import('./controller.js');
    const { Controller } = await busyUntil(plan.session.activities, 'a controller loads', loading);
    const controller = new Controller(plan);
    await controller.run(options.signal).finally(() => controller.close());
  } finally {
    await release();
  }
}
