import type { PageOptions } from '../client/read.js';
import { selectorQuery } from '../client/selectors.js';
import type { Session } from '../client/session.js';
import { ValidationError } from '../internal/errors.js';
import { checkPositive } from '../internal/options.js';
import type { Resource } from '../schema/resource.js';
import { collectionTarget, type Target } from '../transport/request.js';

/** How a watch or an informer keeps its connection. */
export interface WatchTuning {
  /** For a watch or an informer, the default is 250. */
  readonly pageSize?: number | undefined;
  /**
   * The longest that one watch request lasts before it is renewed; 45 by default. A connection that
   * stays silent for 10 seconds more than that (at most twice as long) is taken to be dead.
   */
  readonly timeoutSeconds?: number | undefined;
}

/** The options that a watch and an informer have in common. */
export const subscriptionOptions: readonly string[] = [
  'namespace',
  'allNamespaces',
  'labelSelector',
  'fieldSelector',
  'pageSize',
  'timeoutSeconds',
  'signal',
];

/** The objects to follow, with the options checked. */
export interface Subscription {
  readonly session: Session;
  readonly target: Target;
  readonly selectors: Readonly<Record<string, string | undefined>>;
  readonly listOptions: PageOptions;
  readonly timeoutSeconds: number;
  /** How long a list page or a watch may stay silent. */
  readonly deadlineMs: number;
}

/** Throws a `ValidationError` for options with which no watch could work. */
export function subscribe(
  session: Session,
  resource: Resource,
  options: PageOptions & WatchTuning,
): Subscription {
  // Half the usual page, since the text of the pages is most of the peak memory of a first list.
  const { namespace, allNamespaces, pageSize = 250, timeoutSeconds = 45 } = options;
  checkPositive({ pageSize });
  if (!(Number.isInteger(timeoutSeconds) && timeoutSeconds >= 1 && timeoutSeconds <= 3600)) {
    const message = 'must be a whole number from 1 to 3600';
    throw new ValidationError('options', [{ path: 'timeoutSeconds', message }]);
  }
  const selectors = selectorQuery(options);
  return {
    session,
    target: collectionTarget(resource, 'watch', options, session.namespace),
    selectors,
    listOptions: { namespace, allNamespaces, pageSize, ...selectors },
    timeoutSeconds,
    deadlineMs: (timeoutSeconds + Math.min(timeoutSeconds, 10)) * 1000,
  };
}
