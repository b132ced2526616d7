import { type Issue, ValidationError } from '../internal/errors.js';
import { isList, isObject } from '../internal/json.js';
import { checkOptions, checkPositive } from '../internal/options.js';
import type { Resource, Stored } from '../schema/resource.js';
import type { Informer } from './informer-types.js';
import type { Trigger } from './triggers.js';

/** What a reconcile gets beside its object. */
export interface ReconcileContext {
  /** Aborted when the lease is lost or a shutdown runs out of time. Pass it to every call. */
  readonly signal: AbortSignal;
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
  /** The objects to reconcile. One that is gone is not reconciled; use a finalizer to clean up. */
  readonly for: Informer<R>;
  /** A change to one of these objects reconciles the owner that its `ownerReferences` name. */
  readonly owns?: readonly Informer[];
  /** Other changes that matter; see `related`. */
  readonly watches?: readonly Trigger[];
  readonly reconcile: Reconciler<NoInfer<R>>;
  /** Shuts the controller down. */
  readonly signal?: AbortSignal | undefined;
  /** How many objects are reconciled at once. 4 by default. */
  readonly concurrency?: number | undefined;
  /** The delay after a failure, which doubles from 100 ms to 5 minutes by default. */
  readonly backoff?: { readonly initialMs?: number; readonly maxMs?: number } | undefined;
  /** Reconciles every object this often, from the cache. By default only changes do. */
  readonly resyncMs?: number | undefined;
  /** How long a shutdown lets reconciles finish before it aborts them. 20 seconds by default. */
  readonly shutdownMs?: number | undefined;
  /** Gets what a reconcile throws. By default its message goes to stderr. */
  readonly onError?: ((error: Error, object: Stored<NoInfer<R>>) => void) | undefined;
}

const optionNames = [
  'for',
  'owns',
  'watches',
  'reconcile',
  'signal',
  'concurrency',
  'backoff',
  'resyncMs',
  'shutdownMs',
  'onError',
];

const isInformer = (value: unknown): boolean => isObject(value) && 'byIndex' in value;
const isTrigger = (value: unknown): boolean => isObject(value) && isInformer(value.informer);

/** Throws a `ValidationError` for the mistakes that only the compiler would otherwise catch. */
export function checkControllerOptions(options: ControllerOptions<Resource>): void {
  checkOptions(options, optionNames);
  const { owns = [], watches = [], concurrency, resyncMs, shutdownMs, backoff } = options;
  checkOptions(backoff, ['initialMs', 'maxMs']);
  checkPositive({
    concurrency,
    resyncMs,
    shutdownMs,
    'backoff.initialMs': backoff?.initialMs,
    'backoff.maxMs': backoff?.maxMs,
  });

  const issues: Issue[] = [];
  const expect = (holds: boolean, path: string, what: string): void => {
    if (!holds) issues.push({ path, message: `expected ${what}` });
  };
  expect(isInformer(options.for), 'for', 'an informer, as from client.informer(Kind)');
  expect(isList(owns) && owns.every(isInformer), 'owns', 'a list of client.informer(Kind)');
  expect(
    isList(watches) && watches.every(isTrigger),
    'watches',
    'a list of related(informer, refsOf)',
  );
  expect(typeof options.reconcile === 'function', 'reconcile', 'a function');
  if (issues.length > 0) throw new ValidationError('options', issues);
}

/**
 * The delay that a reconcile asked for. A botched request throws; any other result, such as the
 * object that its last call returned, asks for nothing.
 */
export function requeueDelayOf(result: unknown): number | undefined {
  const entries = isObject(result) ? result : {};
  const { requeueAfterMs: delay } = entries;
  if (typeof delay === 'number' && delay >= 0) return delay;
  const isBotched = (name: string): boolean =>
    /^requeue/i.test(name) && entries[name] !== undefined;
  if (typeof result !== 'number' && !Object.keys(entries).some(isBotched)) return undefined;
  const message = 'expected nothing, or { requeueAfterMs } with a number of 0 or more';
  throw new ValidationError('result of reconcile', [{ path: '', message }]);
}
