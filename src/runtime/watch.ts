import { linkedAbort, startTimer } from '../internal/abort.js';
import type { KubeObject } from '../schema/resource.js';
import { type CallOptions, describeTarget } from '../transport/request.js';
import { copyDeeply } from './deep-json.js';
import { identityOf, shapeOf } from './object-shape.js';
import { Reflector } from './reflector.js';
import { Store, type WatchEvent } from './store.js';
import type { Subscription } from './subscription.js';
import { NotReadyError, WaitTimeoutError } from './wait-errors.js';

/** A server that has just restarted refuses requests for a moment, until it has read its RBAC. */
const toleratedRefusals = 4;

interface WatchSettings extends CallOptions {
  readonly resourceVersion?: string | undefined;
  readonly keepObjects?: boolean | undefined;
}

/** The changes of a subscription, in batches. Failures that may pass go to `onFailure`. */
async function* batches(
  subscription: Subscription,
  signal: AbortSignal,
  onFailure: (error: Error) => void,
  { resourceVersion, keepObjects = true }: WatchSettings = {},
): AsyncGenerator<WatchEvent[]> {
  const store = new Store(new Map(), keepObjects ? undefined : identityOf);
  const reflector = new Reflector(
    subscription,
    shapeOf(subscription),
    keepObjects ? store.objects : new Map(),
    resourceVersion || undefined,
  );
  let allowance = 0;
  let unlisted = new Set<string>();
  let pages: KubeObject[][] = [];
  for await (const progress of reflector.run(signal)) {
    switch (progress.step) {
      case 'listing':
        unlisted = new Set(store.objects.keys());
        pages = [];
        break;
      case 'page':
        // A whole list is read first where memory allows, since a slow reader makes its token expire.
        if (keepObjects) pages.push(progress.items.splice(0));
        else yield store.addListed(progress.items.splice(0), unlisted);
        break;
      case 'listed':
        yield store.addListed(pages.splice(0).flat(), unlisted).concat(store.remove(unlisted));
        break;
      case 'watched':
        allowance = toleratedRefusals;
        yield store.apply(progress.events);
        break;
      case 'failed':
        if (progress.permanent && allowance-- === 0) throw progress.error;
        onFailure(progress.error);
    }
  }
}

/** See `client.watch`. */
export async function* watchChanges(
  subscription: Subscription,
  settings: WatchSettings,
): AsyncGenerator<WatchEvent> {
  const { session } = subscription;
  const watching = linkedAbort(settings.signal, session.closed);
  const warn = (error: Error): void => session.warn(`${error.message}; the watch will try again`);
  try {
    for await (const changes of batches(subscription, watching.signal, warn, settings)) {
      for (const change of changes) {
        watching.signal.throwIfAborted();
        yield change;
      }
    }
  } finally {
    watching.abort();
  }
}

/** What `waitFor` waits for. */
export type WaitCondition = 'deleted' | 'ready' | ((object: KubeObject) => unknown);

/** Gives a function that says how an object falls short of a condition, if it does. */
async function shortfallOf(
  until: WaitCondition,
  subject: string,
): Promise<(object: KubeObject) => Promise<string | undefined> | string | undefined> {
  if (until === 'deleted') return () => 'still exists';
  if (until !== 'ready') {
    return async (object) => ((await until(object)) ? undefined : 'has not met the condition');
  }
  const { readiness } = await import('../applyset/readiness.js');
  return (object) => {
    const { status, reason } = readiness(object);
    if (status === 'failed') throw new NotReadyError(`${subject} has failed: ${reason}`, object);
    return status === 'ready' ? undefined : `is not ready (${reason})`;
  };
}

/** See `client.waitFor`. The subscription selects the one object. */
export async function waitForChange(
  subscription: Subscription,
  name: string,
  until: WaitCondition,
  { signal, timeoutMs }: { readonly signal: AbortSignal | undefined; readonly timeoutMs: number },
): Promise<KubeObject | undefined> {
  const subject = describeTarget({ ...subscription.target, name });
  const findShortfall = await shortfallOf(until, subject);
  const waiting = linkedAbort(signal, subscription.session.closed);
  let current: KubeObject | undefined;
  let shortfall: string | undefined;
  let failure: Error | undefined;
  const timer = startTimer(timeoutMs, () => {
    const state = (!failure && shortfall) || 'could not be read';
    const detail = failure ? `: ${failure.message}` : '';
    const message = `${subject} ${state} after ${timeoutMs} ms${detail}`;
    waiting.abort(new WaitTimeoutError(message, current));
  });
  try {
    for await (const changes of batches(subscription, waiting.signal, (last) => (failure = last))) {
      failure = undefined;
      for (const { type, object } of changes) {
        current = type === 'DELETED' ? undefined : object;
        if (!current && until === 'deleted') return undefined;
        if (current && !(shortfall = await findShortfall(current))) return copyDeeply(current);
      }
      if (!current && until === 'deleted') break;
      if (!current) shortfall = 'does not exist';
    }
    return undefined;
  } finally {
    clearTimeout(timer);
    waiting.abort();
  }
}
