import type { ApplyChildren } from '../applyset/children.js';
import { type Session, sessionOf } from '../client/session.js';
import { KubeApplyError, ValidationError } from '../internal/errors.js';
import { isList, isObject } from '../internal/json.js';
import type { ContextLogger } from '../internal/logger.js';
import {
  aFunction,
  anObject,
  aPositiveNumber,
  aSignal,
  aString,
  checkOptions,
  expecting,
  required,
} from '../internal/options.js';
import type { KubeObject, Resource, Stored } from '../schema/resource.js';
import type { ChangeFilter } from './filters.js';
import type { Informer } from './informer-types.js';
import {
  type ExternalTrigger,
  filtered,
  type FilteredInformer,
  listenersField,
  ownedBy,
  related,
  type Trigger,
} from './triggers.js';

/**
 * Thrown by a reconcile that trying again cannot help. It is reported, and the object waits for
 * someone else's change, or for a resync.
 *
 * @example
 * if (!isCronExpression(schedule)) throw new TerminalError(`"${schedule}" is no schedule`);
 */
export class TerminalError extends KubeApplyError {
  override readonly name = 'TerminalError';
}

/** A reconcile ran for longer than the controller's `timeoutMs`. */
export class ReconcileTimeoutError extends KubeApplyError {
  override readonly name = 'ReconcileTimeoutError';
}

/** What `recordEvent` takes. */
export interface EventOptions {
  /** `Normal` by default. */
  readonly type?: 'Normal' | 'Warning' | undefined;
  /** A short word for what happened, such as `ScaledUp`. */
  readonly reason: string;
  /** For people to read. It is cut at 1,024 characters. */
  readonly message: string;
  /** What the Event is about. The reconciled object by default. */
  readonly object?: KubeObject | undefined;
}

/** What a reconcile gets beside its object. */
export interface ReconcileContext {
  /** Aborted when this reconcile or a shutdown runs out of time, or the Lease is lost. */
  readonly signal: AbortSignal;
  /** The client's logger, with the names of the controller and the object. */
  readonly logger: ContextLogger;
  /** Applies the object's children, and deletes those that are left out. List their kinds in `owns`. */
  readonly applyChildren: ApplyChildren;
  /** Records a Kubernetes Event in the background. It never blocks or throws. */
  readonly recordEvent: (event: EventOptions) => void;
}

/** What a reconcile may return. */
export interface ReconcileResult {
  /** Reconciles the object again after this long, unless something changes sooner. */
  readonly requeueAfterMs?: number | undefined;
}

/** Brings the world in line with one object, as it is cached now. If it throws, it is retried. */
export type Reconciler<R extends Resource> = (
  object: Stored<R>,
  context: ReconcileContext,
  // eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- most return nothing
) => Promise<ReconcileResult | void> | ReconcileResult | void;

/** Options of `runController`. */
export interface ControllerOptions<R extends Resource> {
  /** Names the controller in logs and metrics. Its kind, in lower case, by default. */
  readonly name?: string | undefined;
  /** The objects to reconcile. One that is gone is not reconciled; use a finalizer to clean up. */
  readonly for: Informer<R>;
  /** Which changes of `for` matter, such as `generationChanged`. All of them by default. */
  readonly filter?: ChangeFilter<Stored<NoInfer<R>>> | undefined;
  /** A change to one of these objects reconciles the owner that its `ownerReferences` name. */
  readonly owns?: readonly (Informer | FilteredInformer)[];
  /** Other changes that matter; see `related` and `externalTrigger`. */
  readonly watches?: readonly (Trigger | ExternalTrigger)[];
  readonly reconcile: Reconciler<NoInfer<R>>;
  /** Shuts the controller down. */
  readonly signal?: AbortSignal | undefined;
  /** How many objects are reconciled at once. 4 by default. */
  readonly concurrency?: number | undefined;
  /** The delay after a failure, which doubles from 100 ms to 5 minutes by default. */
  readonly backoff?: { readonly initialMs?: number; readonly maxMs?: number } | undefined;
  /** Reconciles every object this often, from the cache. By default only changes do. */
  readonly resyncMs?: number | undefined;
  /** How long one reconcile may take. 10 minutes by default; `Infinity` for no limit. */
  readonly timeoutMs?: number | undefined;
  /** How long a shutdown lets reconciles finish before it aborts them. 20 seconds by default. */
  readonly shutdownMs?: number | undefined;
  /** Gets each failure of a reconcile. By default that goes to the client's logger. */
  readonly onError?: ((error: Error, object: Stored<NoInfer<R>>) => unknown) | undefined;
}

const isInformer = (value: unknown): boolean =>
  isObject(value) && 'byIndex' in value && sessionOf(value) !== undefined;
const isFiltered = (value: unknown): boolean =>
  isObject(value) && isInformer(value.informer) && !aFunction(value.filter ?? Boolean);
const isTrigger = (value: unknown): boolean =>
  isObject(value) && (listenersField in value || (isFiltered(value) && !aFunction(value.refsOf)));
const isOwned = (value: unknown): boolean =>
  isInformer(value) || (isFiltered(value) && !isTrigger(value));

/** A controller's options, and what follows from them. */
export interface ControllerPlan {
  readonly options: ControllerOptions<Resource>;
  readonly name: string;
  readonly session: Session;
  /** The one for `for` comes first. */
  readonly triggers: readonly [Trigger, ...Trigger[]];
  readonly informers: readonly Informer[];
}

/** Throws a `ValidationError` for the mistakes that only the compiler would otherwise catch. */
export function planController<R extends Resource>(given: ControllerOptions<R>): ControllerPlan {
  checkOptions(given, {
    name: aString,
    for: required(expecting('an informer, as from client.informer(Kind)', isInformer)),
    filter: aFunction,
    owns: expecting('a list of client.informer(Kind)', (all) => isList(all) && all.every(isOwned)),
    watches: expecting(
      'a list of related(informer, refsOf) or externalTrigger()',
      (all) => isList(all) && all.every(isTrigger),
    ),
    reconcile: required(aFunction),
    signal: aSignal,
    concurrency: aPositiveNumber,
    backoff: anObject,
    resyncMs: aPositiveNumber,
    timeoutMs: aPositiveNumber,
    shutdownMs: aPositiveNumber,
    onError: aFunction,
  });
  checkOptions(given.backoff, { initialMs: aPositiveNumber, maxMs: aPositiveNumber });

  const options = given as unknown as ControllerOptions<Resource>;
  const { for: informer, filter, owns = [], watches = [] } = options;
  const triggers: ControllerPlan['triggers'] = [
    related(filter ? filtered(informer, filter) : informer, ({ metadata }) => [metadata]),
    ...owns.map((source) => ownedBy(informer.resource, source)),
    ...watches.filter((trigger) => 'informer' in trigger),
  ];
  return {
    options,
    name: options.name ?? informer.resource.kind.toLowerCase(),
    session: sessionOf(informer) as Session,
    triggers,
    informers: [...new Set(triggers.map((trigger) => trigger.informer))],
  };
}

/**
 * The delay that a reconcile asked for. A malformed request throws; any other result, such as the
 * object that its last call returned, asks for nothing.
 */
export function requeueDelayOf(result: unknown): number | undefined {
  const entries = isObject(result) ? result : {};
  const { requeueAfterMs: delay } = entries;
  if (typeof delay === 'number' && delay >= 0) return delay;
  const isMalformed = (name: string): boolean =>
    /^requeue/i.test(name) && entries[name] !== undefined;
  if (typeof result !== 'number' && !Object.keys(entries).some(isMalformed)) return undefined;
  const message = 'expected nothing, or { requeueAfterMs } with a number of 0 or more';
  throw new ValidationError('result of reconcile', [{ path: '', message }]);
}
