import { pause } from '../../internal/abort.js';
import { backoffDelay } from '../../internal/backoff.js';
import { listAll } from '../objects/list-pages.js';
import { asError, isExpired, isPermanent, retryAfterMs } from './failures.js';
import type { Mirror, WatchEvent } from './mirror.js';
import { SharingParser } from './sharing-parser.js';
import type { Subscription } from './subscription.js';
import { BrokenWatchError, watchOnce } from './watch-request.js';

const limits = { initialMs: 500, maxMs: 30_000 };

/** What happened next to a subscription. */
export type Progress =
  | {
      /** `listed` makes the mirror whole. `watched` also comes, with no changes, as a watch opens. */
      readonly step: 'listed' | 'watched';
      /** Updates the mirror and gives the changes, so that the caller's state can move with it. */
      readonly commit: () => WatchEvent[];
    }
  | { readonly step: 'failed'; readonly error: Error; readonly permanent: boolean };

/**
 * Lists, watches, resumes and relists for as long as the caller reads; it is the caller's to say
 * which failures end that. It throws the signal's reason once that aborts.
 *
 * @param from Where to start in place of a list. What was missed cannot then be worked out from a
 *   new list, so an expired version is thrown.
 */
export async function* follow(
  subscription: Subscription,
  mirror: Mirror,
  signal: AbortSignal,
  from?: string,
): AsyncGenerator<Progress, never> {
  const { session, target, listOptions, deadlineMs, timeoutSeconds } = subscription;
  let listedSoFar = 0;
  const parser = new SharingParser(() => Math.max(mirror.objects.size, listedSoFar));
  const parse = (text: string): unknown => parser.parse(text);
  const parsePage = (text: string): unknown => {
    const page = parse(text) as { items?: unknown[] | null };
    listedSoFar += page.items?.length ?? 0;
    return page;
  };
  // A watch that ends sooner than this did not work, even if the server ended it cleanly.
  const healthyMs = Math.min(timeoutSeconds * 500, 10_000);

  let version = from;
  // Counted apart: the first 410 after a long outage should not inherit the outage's backoff, and
  // a list that succeeds should not reset the backoff of a watch that keeps needing one.
  let failures = 0;
  let relists = 0;

  async function list(): Promise<Progress> {
    const options = { ...listOptions, signal, timeoutMs: deadlineMs, parse: parsePage };
    listedSoFar = 0;
    const { items, resourceVersion } = await listAll(session, target.resource, options);
    version = resourceVersion;
    listedSoFar = failures = 0;
    // Emptied, or the suspended loop would keep the first state of every object alive.
    return { step: 'listed', commit: () => mirror.replace(items.splice(0)) };
  }

  while (true) {
    signal.throwIfAborted();
    let openedAt = Infinity;
    let failure: Error | undefined;
    try {
      if (version === undefined) yield await list();
      for await (const events of watchOnce(subscription, version ?? '', parse, signal)) {
        const latest = events.at(-1)?.object.metadata.resourceVersion ?? version;
        if (latest !== version) failures = 0;
        version = latest;
        openedAt = Math.min(openedAt, performance.now());
        yield { step: 'watched', commit: () => mirror.apply(events) };
      }
    } catch (error) {
      signal.throwIfAborted();
      failure = asError(error);
    }

    const healthy = performance.now() - openedAt >= healthyMs;
    if (healthy) failures = relists = 0;
    if (healthy && !failure) continue;
    let needsList = false;
    if (failure) {
      const expired = isExpired(failure);
      const permanent = isPermanent(failure);
      if (from !== undefined && (expired || failure instanceof BrokenWatchError)) throw failure;
      if (!expired) yield { step: 'failed', error: failure, permanent };
      // While only the watch is refused, lists keep the mirror roughly right.
      needsList = (expired || permanent) && version !== undefined && from === undefined;
    }
    if (needsList) version = undefined;
    const backoffMs = backoffDelay(needsList ? relists++ : failures++, limits);
    await pause(retryAfterMs(failure) + backoffMs, signal);
  }
}
