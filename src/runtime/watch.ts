import { linkedAbort, startTimer } from '../internal/abort.js';
import type { KubeObject } from '../schema/resource.js';
import { TimeoutError } from '../transport/errors.js';
import { describeTarget } from '../transport/request.js';
import { follow } from './reflector.js';
import { Mirror, type WatchEvent } from './store.js';
import type { Subscription } from './subscription.js';

/** A server that has just restarted refuses requests for a moment, until it has read its RBAC. */
const toleratedRefusals = 4;

/** The changes of a subscription, in batches. Failures that may pass go to `onFailure`. */
async function* batches(
  subscription: Subscription,
  signal: AbortSignal,
  onFailure: (error: Error) => void,
  from?: string,
): AsyncGenerator<WatchEvent[]> {
  let allowance = 0;
  for await (const progress of follow(subscription, new Mirror(), signal, from)) {
    if (progress.step === 'watched') allowance = toleratedRefusals;
    if (progress.step !== 'failed') yield progress.commit();
    else if (progress.permanent && allowance-- === 0) throw progress.error;
    else onFailure(progress.error);
  }
}

/** See `client.watch`. */
export async function* watchChanges(
  subscription: Subscription,
  callerSignal: AbortSignal | undefined,
  from: string | undefined,
): AsyncGenerator<WatchEvent> {
  const { session } = subscription;
  const watching = linkedAbort(callerSignal, session.closed);
  const warn = (error: Error): void => session.warn(`${error.message}; the watch will try again`);
  try {
    for await (const changes of batches(subscription, watching.signal, warn, from)) {
      for (const change of changes) {
        watching.signal.throwIfAborted();
        yield change;
      }
    }
  } finally {
    watching.abort();
  }
}

/** See `client.waitFor`. The subscription selects the one object. */
export async function waitForChange(
  subscription: Subscription,
  name: string,
  until: 'deleted' | ((object: KubeObject) => unknown),
  { signal, timeoutMs }: { readonly signal: AbortSignal | undefined; readonly timeoutMs: number },
): Promise<KubeObject | undefined> {
  const waiting = linkedAbort(signal, subscription.session.closed);
  let current: KubeObject | undefined;
  let failure: Error | undefined;
  const timer = startTimer(timeoutMs, () => {
    const unmet = until === 'deleted' ? 'still exists' : 'has not met the condition';
    const state = failure ? 'could not be read' : current ? unmet : 'does not exist';
    const subject = describeTarget({ ...subscription.target, name });
    const detail = failure ? `: ${failure.message}` : '';
    waiting.abort(new TimeoutError(`${subject} ${state} after ${timeoutMs} ms${detail}`));
  });
  try {
    for await (const changes of batches(subscription, waiting.signal, (last) => (failure = last))) {
      failure = undefined;
      for (const { type, object } of changes) {
        current = type === 'DELETED' ? undefined : object;
        if (until === 'deleted' ? !current : current && (await until(current))) return current;
      }
      if (until === 'deleted' && !current) break;
    }
    return undefined;
  } finally {
    clearTimeout(timer);
    waiting.abort();
  }
}
