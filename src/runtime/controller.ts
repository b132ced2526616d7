import type { ChildCache } from '../applyset/children.js';
import { abortable, linkedAbort, onAbort, startTimer } from '../internal/abort.js';
import type { Activity } from '../internal/activity.js';
import { asError } from '../internal/errors.js';
import { type ContextLogger, withFields } from '../internal/logger.js';
import { currentScope, type WorkScope } from '../internal/work-scope.js';
import type { KubeObject, Resource, Stored } from '../schema/resource.js';
import type { ControllerPlan } from './controller-options.js';
import { EventRecorder } from './events.js';
import type { ChangeFilter } from './filters.js';
import { type Informer, type InformerChange, internalsOf, scopeOf } from './informer-types.js';
import { LeadershipLostError, type LeaderSignal } from './leader-election.js';
import {
  Reconcile,
  type ReconcileObserver,
  ReconcileScope,
  type ReconcileSetting,
} from './reconcile.js';
import { objectKey, type WatchEvent } from './store.js';
import {
  borrowInformers,
  listenersField,
  type ReconcileRef,
  type Trigger,
  withFilter,
} from './triggers.js';
import {
  type AddReason,
  type QueueObserver,
  type QueueStats,
  type TurnResult,
  WorkQueue,
} from './work-queue.js';

/** Hears what controller-runtime's metrics count. Its methods must not throw. */
export type ControllerObserver = QueueObserver & ReconcileObserver;

/** Enough to notice controllers that set each other off in a circle. */
const maxCauses = 16;

/** How long a shutdown waits for the last Events to be sent. */
const flushMs = 2000;

let controllerCount = 0;

function childCache(informer: Informer): ChildCache {
  const internals = internalsOf(informer);
  return {
    resource: informer.resource,
    whole: internals.whole,
    covers: (object) => internals.covers(object),
    get: (ref) => internals.peek(objectKey(ref)),
    controlledBy: (uid) => internals.controlledBy(uid),
  };
}

/** A controller whose informers can start before it runs, as on a standby. It runs only once. */
export class Controller {
  readonly name: string;
  readonly informers: readonly Informer[];
  readonly #plan: ControllerPlan;
  readonly #observer: ControllerObserver;
  readonly #logger: ContextLogger;
  readonly #queue: WorkQueue;
  readonly #idPrefix = `${++controllerCount}:`;
  readonly #reconciles = new Set<Reconcile>();
  /** For each key that is due, the other reconciles whose writes led to that. */
  readonly #causes = new Map<string, readonly string[]>();
  readonly #activity: Activity;
  #releaseInformers: (() => Promise<void>) | undefined;
  /** Set once it runs. */
  #setting: ReconcileSetting | undefined;

  /** @param plan From `planController(options)`. Its `signal` is not read: give that to `run`. */
  constructor(plan: ControllerPlan, observer: ControllerObserver = {}) {
    const { concurrency = 4, backoff: { initialMs = 100, maxMs = 300_000 } = {} } = plan.options;
    this.name = plan.name;
    this.informers = plan.informers;
    this.#plan = plan;
    this.#observer = observer;
    this.#logger = withFields(plan.session.logger, { controller: plan.name });
    const work = this.#takeTurn.bind(this);
    const queue = new WorkQueue(work, concurrency, { initialMs, maxMs }, observer, (key) =>
      this.#warnOfChain(key),
    );
    this.#queue = queue;
    this.#activity = {
      busyWith: () => this.#busyWith(),
      delays: {
        nextInMs: () => queue.delays.nextInMs(),
        skip: (ms) => queue.delays.skip(ms),
        hurry: () => queue.hurry(),
      },
    };
  }

  get stats(): QueueStats {
    return this.#queue.stats;
  }

  /** Starts the informers, and resolves once they are synced. `close` stops them, also after a failure. */
  async start(signal?: AbortSignal): Promise<void> {
    this.#releaseInformers ??= borrowInformers(this.informers);
    this.#plan.session.activities.add(this.#activity);
    await Promise.all(this.informers.map((informer) => informer.start({ signal })));
  }

  /**
   * Starts the informers if need be, and reconciles until the signal aborts or the leader's term
   * ends. Then it waits, for a bounded time, for the reconciles in progress.
   */
  run(signal?: AbortSignal): Promise<void> {
    const outer = currentScope();
    const running = this.#run(signal, outer);
    outer?.term?.holdFor(running);
    return running;
  }

  /** Stops the informers that it started, unless another controller uses them. */
  async close(): Promise<void> {
    await this.#releaseInformers?.();
    this.#plan.session.activities.delete(this.#activity);
  }

  async #run(signal: AbortSignal | undefined, outer: WorkScope | undefined): Promise<void> {
    const { term } = outer ?? {};
    const aborting = linkedAbort(term?.lost, (signal as Partial<LeaderSignal> | undefined)?.lost);
    const stopping = linkedAbort(signal, term?.stopping, aborting.signal);
    const events = new EventRecorder(this.#plan.session, this.#logger);
    const caches = (this.#plan.options.owns ?? []).map((each) =>
      childCache(withFilter(each).informer),
    );
    this.#setting = { plan: this.#plan, observer: this.#observer, outer, caches, events };
    onAbort(aborting.signal, (reason) => this.#reconciles.forEach((each) => each.abort(reason)));
    // With a cache that no longer follows the server, reconciling would do harm.
    const disconnects = this.informers.map((informer) =>
      informer.on('stop', (reason) => aborting.abort(reason)),
    );
    try {
      await this.start(stopping.signal);
      disconnects.push(...this.#connect());
      this.#resync();
      await abortable(new Promise(() => undefined), stopping.signal);
    } catch (error) {
      if (!signal?.aborted && !term?.stopping.aborted) throw error;
    } finally {
      stopping.abort();
      const reason: unknown = stopping.signal.reason;
      // A signal made from a leader's, as by `AbortSignal.any`, has no `lost` but keeps the reason.
      if (reason instanceof LeadershipLostError) aborting.abort(reason);
      const { shutdownMs = 20_000 } = this.#plan.options;
      const grace = startTimer(shutdownMs, () => aborting.abort(reason));
      await this.#queue.close();
      clearTimeout(grace);
      for (const reconcile of this.#reconciles) reconcile.abandon();
      const flush = startTimer(flushMs, () => aborting.abort(reason));
      onAbort(aborting.signal, () => events.close());
      await events.sending;
      clearTimeout(flush);
      aborting.abort(reason);
      for (const disconnect of disconnects) disconnect();
    }
  }

  /** Listens to every source, and gives the functions that stop that. */
  #connect(): (() => void)[] {
    const { triggers, options } = this.#plan;
    const enqueue = (ref: ReconcileRef): void => {
      const scope = currentScope();
      // A timer or a subscription that a reconcile has left behind still runs in its scope.
      const isReconciling = scope instanceof ReconcileScope && scope.endedAt === Infinity;
      this.#add(this.#keyOf(ref), isReconciling ? scope : undefined);
    };
    const external = (options.watches ?? []).filter((trigger) => listenersField in trigger);
    return [
      ...triggers.map((trigger) =>
        trigger.informer.on('change', (change) => this.#onChange(trigger, change)),
      ),
      ...this.informers.map((informer) => informer.on('served', () => this.#onServed())),
      ...external.map(({ [listenersField]: listeners }) => {
        listeners.add(enqueue);
        return () => listeners.delete(enqueue);
      }),
    ];
  }

  /** The keys of the cached objects that the filter would pass if they were new. */
  #allKeys(): string[] {
    const [{ informer, filter }] = this.#plan.triggers;
    return informer
      .list()
      .filter((object) => this.#passes(filter, { type: 'ADDED', object }))
      .map(({ metadata }) => objectKey(metadata));
  }

  #resync(): void {
    const { resyncMs } = this.#plan.options;
    for (const key of this.#allKeys()) this.#queue.add(key, 'resync');
    if (resyncMs) this.#queue.delays.start(resyncMs, () => this.#resync());
  }

  /** A CRD came or went. That may be just what a failing object waits for, so it ends a backoff. */
  #onServed(): void {
    for (const key of this.#allKeys()) {
      this.#queue.add(key, this.#queue.isFailing(key) ? 'change' : 'resync');
    }
  }

  #onChange(trigger: Trigger, change: InformerChange): void {
    const { type, object, previous } = change;
    if (type === 'DELETED' && trigger === this.#plan.triggers[0]) {
      const key = objectKey(object.metadata);
      // A reconcile that deletes its object and makes it again must not escape its backoff.
      if (this.#reasonFor(key, scopeOf(change)) === 'own') return;
      this.#causes.delete(key);
      this.#queue.forget(key);
    } else if (this.#passes(trigger.filter, change)) {
      // An owner must also hear that it has lost an object.
      for (const changed of previous ? [object, previous] : [object]) {
        for (const { name, namespace = changed.metadata.namespace } of trigger.refsOf(changed)) {
          this.#add(this.#keyOf({ name, namespace }), scopeOf(change));
        }
      }
    }
  }

  /** A filter that throws lets the change pass, since a reconcile too many does no harm. */
  #passes(filter: ChangeFilter | undefined, change: WatchEvent): boolean {
    try {
      return !filter || Boolean(filter(change));
    } catch (thrown) {
      const err = asError(thrown);
      this.#logger.error({ err }, `A filter failed: ${err.message}`);
      return true;
    }
  }

  #keyOf({ name, namespace }: ReconcileRef): string {
    const informer = this.#plan.options.for;
    if (informer.resource.scope === 'Cluster') return name;
    // With no namespace on either side, the informer's own is meant.
    return objectKey({ name, namespace: namespace ?? informer.get({ name })?.metadata.namespace });
  }

  #peek(key: string): KubeObject | undefined {
    return internalsOf(this.#plan.options.for).peek(key);
  }

  /** Whose doing a change is, from the scope of the write that caused it. */
  #reasonFor(key: string, scope: WorkScope | undefined): AddReason {
    if (!(scope instanceof ReconcileScope) || scope.isOutlived) return 'change';
    const id = this.#idPrefix + key;
    if (scope.id === id) return 'own';
    return scope.causes.includes(id) ? 'echo' : 'change';
  }

  #add(key: string, scope: WorkScope | undefined): void {
    if (!this.#peek(key)) return;
    if (scope instanceof ReconcileScope && !scope.isOutlived) {
      const causes = new Set([...(this.#causes.get(key) ?? []), ...scope.causes, scope.id]);
      causes.delete(this.#idPrefix + key);
      if (causes.size > 0) this.#causes.set(key, [...causes].slice(-maxCauses));
    }
    this.#queue.add(key, this.#reasonFor(key, scope));
  }

  async #takeTurn(key: string, freeWorker: () => void): Promise<TurnResult> {
    const object = this.#peek(key) as Stored<Resource> | undefined;
    const causes = this.#causes.get(key) ?? [];
    this.#causes.delete(key);
    const setting = this.#setting;
    if (!object || !setting) return { status: 'gone' };
    const { kind } = this.#plan.options.for.resource;
    const { name, namespace } = object.metadata;
    const logger = withFields(this.#logger, { kind, ...(namespace && { namespace }), name });
    const scope = new ReconcileScope(this.#idPrefix + key, causes, logger, setting.outer);
    const reconcile = new Reconcile(setting, object, scope, freeWorker);
    this.#reconciles.add(reconcile);
    const result = await reconcile.result;
    this.#reconciles.delete(reconcile);
    return this.#peek(key) ? result : { status: 'gone' };
  }

  #warnOfChain(key: string): void {
    const { kind } = this.#plan.options.for.resource;
    this.#logger.warn(
      `${kind} ${key} keeps being changed by its own reconciles, which are being slowed down. ` +
        'Look for a value that differs each time, or for two applies with one field manager.',
    );
  }

  #busyWith(): string | undefined {
    const subject = `the controller ${this.name}`;
    const isBehind = (informer: Informer): boolean =>
      informer.running && !internalsOf(informer).watching;
    if (this.informers.some(isBehind)) return `${subject} is waiting for its informers`;
    const key = this.#queue.busyKey();
    if (key !== undefined) return `${subject} is reconciling ${key}`;
    return this.#setting?.events.sending && `${subject} is sending Events`;
  }
}
