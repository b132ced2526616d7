import { backoffDelay } from '../internal/backoff.js';
import { lazy } from '../internal/lazy.js';
import { type Rewrite, rewriteOf } from '../ownership/rewrites.js';
import type { KubeObject } from '../schema/resource.js';
import type { PreparedApply } from './apply-body.js';
import type { Session, WriteOptions } from './session.js';

// Kept, because each `import()` resolves the module's path anew.
const loadNoOp = /* @__PURE__ */ lazy(() => import('../ownership/no-op.js'));

/** The longest that a rewrite is trusted before one apply is sent to confirm it. */
const trustMs = { lasting: 3_600_000, changeable: 240_000, unconfirmed: 0 };

/** Spread out, so that objects that were applied together are not all sent together again. */
function trustedUntil(nature: Rewrite['nature']): number {
  const longest = trustMs[nature];
  return performance.now() + backoffDelay(0, { initialMs: longest, maxMs: longest });
}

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
  const kind = session.writes.of(resource);
  const applier = `${subresource ?? ''}/${manager}`;
  if ('current' in options) kind.skips = true;
  if (current) {
    const { changesNothing } = await loadNoOp();
    options.signal?.throwIfAborted();
    session.closed.throwIfAborted();
    const now = performance.now();
    const known = kind.rewrite(target, applier);
    const assumed = {
      rewrite: known && now < known.trustedUntil ? known.digest : undefined,
      // They spare a program that has just started one apply for each object.
      crdDefaults: () => !known && now < (kind.defaultsTrustedUntil ??= trustedUntil('changeable')),
    };
    if (
      current.metadata.namespace === target.namespace &&
      changesNothing(resource, body, current, { manager, subresource }, assumed) &&
      kind.isCurrent(target, current)
    ) {
      session.stats.skippedApplies++;
      return current;
    }
  }
  const object = await send();
  if (!options.dryRun) {
    const response = { object, created: kind.wasCreated(object) };
    const rewrite = rewriteOf(resource, body, response, kind.rewrite(target, applier)?.digest);
    const trusted = rewrite && {
      applier,
      digest: rewrite.digest,
      trustedUntil: trustedUntil(rewrite.nature),
    };
    kind.keepRewrite(target, applier, trusted);
  }
  return object;
}
