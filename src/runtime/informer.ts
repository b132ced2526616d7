import { selectorMatcher } from '../client/selectors.js';
import { type Session, sessionField } from '../client/session.js';
import { linkedAbort } from '../internal/abort.js';
import { asError, ValidationError } from '../internal/errors.js';
import { checkOptions } from '../internal/options.js';
import type { KubeObject, Resource, ResourceWith, Stored } from '../schema/resource.js';
import { describeTarget } from '../transport/request.js';
import {
  type Indexer,
  type Informer,
  type InformerEvents,
  type InformerInternals,
  type InformerOptions,
  internalsField,
} from './informer-types.js';
import { Mirror, ObjectIndex, objectKey, type WatchEvent } from './store.js';
import { subscribe, subscriptionOptions } from './subscription.js';

type Events = InformerEvents<KubeObject>;
type Handler<Event extends keyof Events> = (...args: Events[Event]) => unknown;

/** An informer's handlers. Unlike with an `EventEmitter`, one that throws affects no other. */
export class Handlers {
  readonly #warn: (error: Error) => void;
  // The lists are replaced, never changed, so that a handler may add or remove handlers.
  readonly #byEvent: Record<keyof Events, readonly Handler<never>[]> = {
    add: [],
    update: [],
    delete: [],
    change: [],
    error: [],
    stop: [],
  };

  /** @param warn Gets the errors that no handler takes. */
  constructor(warn: (error: Error) => void) {
    this.#warn = warn;
  }

  add<Event extends keyof Events>(event: Event, handler: Handler<Event>): () => void {
    if (!Object.hasOwn(this.#byEvent, event)) {
      const message = `expected ${Object.keys(this.#byEvent).join(', ')}; got "${event}"`;
      throw new ValidationError('informer event', [{ path: '', message }]);
    }
    this.#byEvent[event] = [...this.#byEvent[event], handler];
    return () => {
      this.#byEvent[event] = this.#byEvent[event].filter((other) => other !== handler);
    };
  }

  emit<Event extends keyof Events>(event: Event, ...args: Events[Event]): void {
    for (const handler of this.#byEvent[event] as Handler<Event>[]) {
      try {
        const result = handler(...args);
        if (result instanceof Promise) result.catch((error: unknown) => this.#failed(event, error));
      } catch (error) {
        this.#failed(event, error);
      }
    }
  }

  report(thrown: unknown): void {
    if (this.#byEvent.error.length > 0) this.emit('error', asError(thrown));
    else this.#warn(asError(thrown));
  }

  #failed(event: keyof Events, thrown: unknown): void {
    if (event === 'error') this.#warn(asError(thrown));
    else this.report(thrown);
  }
}

/** One stretch from `start` to `stop`. */
interface Run {
  readonly stopping: AbortController;
  /** Settles when the first list is in, or when the run ends without one. */
  readonly listed: Promise<void>;
  readonly ended: Promise<void>;
}

/** Waits for work that a signal does not stop. */
async function waitUnlessAborted(work: Promise<void>, signal?: AbortSignal): Promise<void> {
  const waiting = linkedAbort(signal);
  try {
    await new Promise((resolve, reject) => {
      work.then(resolve, reject);
      waiting.signal.throwIfAborted();
      waiting.signal.addEventListener('abort', () => reject(waiting.signal.reason as Error));
    });
  } finally {
    waiting.abort();
  }
}

/** See `client.informer`. */
export function createInformer(
  session: Session,
  resource: Resource,
  options: InformerOptions<Resource, string> = {},
): Informer<Resource, string> {
  checkOptions(options, [...subscriptionOptions, 'indexes']);
  const subscription = subscribe(session, resource, options);
  const subject = `The informer for ${describeTarget(subscription.target)}`;
  const mirror = new Mirror();
  const handlers = new Handlers((error) => session.warn(`${subject}: ${error.message}`));
  const indexers = Object.entries(options.indexes ?? {}) as [string, Indexer<unknown>][];
  const indexes = new Map(indexers.map(([name, indexer]) => [name, new ObjectIndex(indexer)]));
  let run: Run | undefined;
  let syncedRun: AbortSignal | undefined;

  /** An empty answer from a cache that was never filled would pass for "nothing exists". */
  function cache(): Map<string, Stored<Resource>> {
    if (syncedRun) return mirror.objects as Map<string, Stored<Resource>>;
    throw new Error(`${subject} has not synced; await its start(), or give it to runController.`);
  }

  function updateIndexes(changes: readonly WatchEvent[]): void {
    for (const index of indexes.values()) {
      for (const { type, object } of changes) {
        try {
          index.update(objectKey(object.metadata), type === 'DELETED' ? undefined : object);
        } catch (error) {
          handlers.report(error);
        }
      }
    }
  }

  function announce(change: WatchEvent): void {
    if (change.previous) handlers.emit('update', change.object, change.previous);
    else handlers.emit(change.type === 'DELETED' ? 'delete' : 'add', change.object);
    handlers.emit('change', { ...change, own: false });
  }

  /** A function of its own, so that the suspended loop holds no replaced objects. */
  function absorb(changes: readonly WatchEvent[], signal: AbortSignal): void {
    updateIndexes(changes);
    for (const change of changes) if (!signal.aborted) announce(change);
  }

  async function keepInStep(signal: AbortSignal, onListed: () => void): Promise<void> {
    const { follow } = await import('./reflector.js');
    for await (const progress of follow(subscription, mirror, signal)) {
      signal.throwIfAborted();
      if (progress.step === 'listed') {
        syncedRun = signal;
        onListed();
      }
      if (progress.step !== 'failed') absorb(progress.commit(), signal);
      else if (progress.permanent && syncedRun !== signal) throw progress.error;
      else handlers.report(progress.error);
    }
  }

  function begin(): Run {
    const stopping = linkedAbort(options.signal, session.closed);
    stopping.signal.addEventListener('abort', () => handlers.emit('stop', stopping.signal.reason));
    let ended = Promise.resolve();
    const listed = new Promise<void>((resolve, reject) => {
      ended = keepInStep(stopping.signal, resolve).catch((error: unknown) => {
        stopping.abort(error);
        reject(asError(error));
      });
    });
    return { stopping, listed, ended };
  }

  const { namespace: only } = subscription.target;
  const internals: InformerInternals = {
    whole: true,
    namespaces: only === undefined ? undefined : [only],
    caughtUp: true,
    covers: (object) =>
      (only === undefined || object.metadata.namespace === only) &&
      selectorMatcher(resource, subscription.selectors)(object),
    peek: (key) => mirror.objects.get(key),
  };

  return {
    ...{ [sessionField]: session, [internalsField]: internals },
    resource,
    get running() {
      return run?.stopping.signal.aborted === false;
    },
    get synced() {
      return syncedRun?.aborted === false;
    },
    async start(startOptions = {}) {
      checkOptions(startOptions, ['signal']);
      const { signal } = startOptions;
      signal?.throwIfAborted();
      if (!run || run.stopping.signal.aborted) run = begin();
      await waitUnlessAborted(run.listed, signal);
    },
    async stop() {
      run?.stopping.abort(new DOMException(`${subject} was stopped.`, 'AbortError'));
      await run?.ended;
    },
    get({ name, namespace = subscription.target.namespace ?? session.namespace }) {
      return cache().get(resource.scope === 'Cluster' ? name : objectKey({ name, namespace }));
    },
    list: () => [...cache().values()],
    byIndex(name, value) {
      const keys = indexes.get(name)?.keys(value);
      if (keys) {
        const objects = cache();
        return [...keys].flatMap((key) => objects.get(key) ?? []);
      }
      const message = `there is no index "${name}"; name it in the informer's indexes`;
      throw new ValidationError('index', [{ path: '', message }]);
    },
    on: (event, handler) => handlers.add(event, handler as (...args: unknown[]) => unknown),
  };
}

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
