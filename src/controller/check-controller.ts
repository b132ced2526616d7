import { type Issue, ValidationError } from '../internal/errors.js';
import { isList, isObject } from '../internal/json.js';
import { checkOptions, checkPositive } from '../internal/options.js';
import type { Resource } from '../schema/resource.js';
import type { ControllerOptions } from './controller-options.js';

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
