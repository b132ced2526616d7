import { lazy } from '../internal/lazy.js';
import { receiptOf } from '../ownership/receipt.js';
import type { KubeObject } from '../schema/resource.js';
import type { PreparedApply } from './apply-request.js';
import type { Session, WriteOptions } from './session.js';

// Kept, because each `import()` resolves the module's path anew.
const loadNoOp = /* @__PURE__ */ lazy(() => import('../ownership/no-op.js'));

/**
 * Resolves to `current` itself if an apply would change neither it nor its ownership. Otherwise it
 * calls `send`, and learns from the response how the server stores this body.
 */
export async function skipOrSend(
  session: Session,
  { target, body }: PreparedApply,
  options: WriteOptions & { readonly current?: KubeObject | undefined },
  send: () => Promise<KubeObject>,
): Promise<KubeObject> {
  const { resource, subresource } = target;
  const { current, fieldManager: manager = session.fieldManager } = options;
  const { writes } = session;
  const writer = `${subresource ?? ''}/${manager}`;
  if (current) {
    const { changesNothing } = await loadNoOp();
    options.signal?.throwIfAborted();
    session.closed.throwIfAborted();
    const receipt = writes.receipt(target, writer);
    if (
      current.metadata.namespace === target.namespace &&
      changesNothing(resource, body, current, { manager, subresource }, receipt) &&
      writes.isCurrent(target, current)
    ) {
      session.stats.skippedApplies++;
      return current;
    }
  }
  const stored = await send();
  if (!options.dryRun) {
    const receipt = receiptOf(resource, body, stored, writes.receipt(target, writer));
    writes.keepReceipt(target, writer, receipt);
  }
  return stored;
}
