import { type ChildCache, childrenApplier } from '../applyset/children.js';
import { startTimer } from '../internal/abort.js';
import { asError } from '../internal/errors.js';
import type { ContextLogger } from '../internal/logger.js';
import { type LeaderTerm, runInScope, type WorkScope } from '../internal/work-scope.js';
import { describeObject, type Resource, type Stored } from '../schema/resource.js';
import {
  type ControllerPlan,
  type ReconcileContext,
  ReconcileTimeoutError,
  requeueDelayOf,
  TerminalError,
} from './controller-options.js';
import type { EventRecorder } from './events.js';
import { reportError } from './report-error.js';
import type { TurnResult } from './work-queue.js';

/** How long a reconcile has to end after its signal aborts, before it is taken to be stuck. */
const windDownMs = 2000;

/** A write that begins this long after its reconcile ended comes from work that outlived it. */
const afterglowMs = 1000;

/** How a reconcile ended, in controller-runtime's words. */
export type ReconcileOutcome = 'success' | 'requeue_after' | 'error';

/** Hears of each reconcile. */
export interface ReconcileObserver {
  /**
   * Called as each ends or runs out of time, unless a shutdown broke it off. The error of a timeout is a
   * `ReconcileTimeoutError`, and one that is not retried is a `TerminalError`.
   */
  reconciled?(outcome: ReconcileOutcome, seconds: number, error?: Error): void;
}

/** What the reconciles of one run of a controller share. */
export interface ReconcileSetting {
  readonly plan: ControllerPlan;
  /** The scope in which the controller runs. */
  readonly outer: WorkScope | undefined;
  /** One for each informer in `owns`. */
  readonly caches: readonly ChildCache[];
  readonly events: EventRecorder;
  readonly observer: ReconcileObserver;
}

/** Which reconcile made a write. The cache may hold on to it, so it holds no object itself. */
export class ReconcileScope implements WorkScope {
  /** Names the controller and the object. */
  readonly id: string;
  /** The ids of the other reconciles whose writes led to this one. */
  readonly causes: readonly string[];
  readonly logger: ContextLogger;
  readonly term: LeaderTerm | undefined;
  readonly #outer: WorkScope | undefined;
  endedAt: number = Infinity;
  /** Whether its writes now come from work that outlived it, and so count as anyone else's. */
  isOutlived = false;
  /** Set when its controller has ended without it. */
  abandonedBy: AbortSignal | undefined;

  constructor(
    id: string,
    causes: readonly string[],
    logger: ContextLogger,
    outer: WorkScope | undefined,
  ) {
    this.id = id;
    this.causes = causes;
    this.logger = logger;
    this.term = outer?.term;
    this.#outer = outer;
  }

  readonly beforeWrite = (): void => {
    this.#outer?.beforeWrite?.();
    this.abandonedBy?.throwIfAborted();
    this.isOutlived ||= performance.now() - this.endedAt > afterglowMs;
  };
}

/** One call of the user's reconciler, with its time limit and its report. */
export class Reconcile {
  readonly #setting: ReconcileSetting;
  readonly #object: Stored<Resource>;
  readonly #scope: ReconcileScope;
  readonly #freeWorker: () => void;
  readonly #aborting = new AbortController();
  readonly #startedAt = performance.now();
  #timer: NodeJS.Timeout | undefined;
  #hasTimedOut = false;
  #reported: Promise<void> | undefined;
  /** Never rejects. */
  readonly result: Promise<TurnResult>;

  constructor(
    setting: ReconcileSetting,
    object: Stored<Resource>,
    scope: ReconcileScope,
    freeWorker: () => void,
  ) {
    const { timeoutMs = 600_000 } = setting.plan.options;
    this.#setting = setting;
    this.#object = object;
    this.#scope = scope;
    this.#freeWorker = freeWorker;
    if (timeoutMs !== Infinity) this.#timer = startTimer(timeoutMs, () => this.#timeOut(timeoutMs));
    this.result = runInScope(scope, () => this.#run());
  }

  /** Aborts the signal. If that does not end the reconcile, its worker goes on without it. */
  abort(reason: unknown): void {
    if (this.#aborting.signal.aborted) return;
    clearTimeout(this.#timer);
    this.#timer = startTimer(windDownMs, () => {
      this.#scope.logger.error(
        `${this.#subject} is stuck: it goes on after its signal was aborted`,
      );
      this.#freeWorker();
    });
    runInScope(this.#scope, () => this.#aborting.abort(reason));
  }

  /** Leaves a stuck reconcile behind, refusing whatever it writes from now on. */
  abandon(): void {
    this.#scope.abandonedBy = this.#aborting.signal;
    this.#scope.term?.abandon(this.result);
  }

  get #subject(): string {
    return `Reconciling ${describeObject(this.#setting.plan.options.for.resource, this.#object)}`;
  }

  async #run(): Promise<TurnResult> {
    const { plan, caches, events } = this.#setting;
    const { signal } = this.#aborting;
    const context: ReconcileContext = {
      signal,
      logger: this.#scope.logger,
      applyChildren: childrenApplier({
        session: plan.session,
        owner: this.#object,
        caches,
        controller: plan.options.name,
        signal,
      }),
      recordEvent: (event) => events.record(this.#object, event),
    };
    try {
      // A tick later, so that the controller knows of this reconcile before any user code runs.
      await Promise.resolve();
      const requeueAfterMs = requeueDelayOf(await plan.options.reconcile(this.#object, context));
      if (this.#hasTimedOut) return { status: 'retry' };
      this.#observe(requeueAfterMs === undefined ? 'success' : 'requeue_after');
      return { status: 'done', requeueAfterMs };
    } catch (thrown) {
      if (signal.aborted) return { status: 'retry' };
      const error = asError(thrown);
      this.#fail(error);
      return { status: error instanceof TerminalError ? 'terminal' : 'retry' };
    } finally {
      clearTimeout(this.#timer);
      const end = (): number => (this.#scope.endedAt = performance.now());
      // What `onError` writes, such as a condition, is the reconcile's own write too.
      if (this.#reported) void this.#reported.then(end);
      else end();
    }
  }

  #timeOut(timeoutMs: number): void {
    const error = new ReconcileTimeoutError(`it did not end within ${timeoutMs} ms`);
    this.#hasTimedOut = true;
    this.abort(error);
    runInScope(this.#scope, () => this.#fail(error));
  }

  #fail(error: Error): void {
    const { onError } = this.#setting.plan.options;
    this.#observe('error', error);
    const handler = onError && (() => onError(error, this.#object));
    this.#reported = reportError(this.#scope.logger, this.#subject, error, handler);
  }

  #observe(outcome: ReconcileOutcome, error?: Error): void {
    const seconds = (performance.now() - this.#startedAt) / 1000;
    this.#setting.observer.reconciled?.(outcome, seconds, error);
  }
}
