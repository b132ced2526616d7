import {
  type ObjectTest,
  selectorMatcher,
  type SelectorOptions,
  selectorQuery,
} from '../client/selectors.js';
import type { Session } from '../client/session.js';
import { ValidationError } from '../internal/errors.js';
import {
  aBoolean,
  anyValue,
  checkOptions,
  aSignal,
  aWholeNumber,
  type OptionRule,
  type OptionRules,
} from '../internal/options.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { collectionTarget, segmentFault, type Target } from '../transport/request.js';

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

/** The server answers a list of `a,b` or `*` with no objects, as for any namespace it lacks. */
export const aNamespace: OptionRule = (name) => {
  const fault = segmentFault(name);
  if (fault || /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name as string)) return fault;
  const hint = 'for several, give an informer `namespaces`, or use `allNamespaces`';
  return `no namespace can be called ${JSON.stringify(name)}; ${hint}`;
};

/** The options that a watch and an informer have in common. */
export const subscriptionRules: OptionRules = {
  labelSelector: anyValue,
  fieldSelector: anyValue,
  namespace: aNamespace,
  allNamespaces: aBoolean,
  metadataOnly: aBoolean,
  pageSize: (size) => (size === Infinity ? undefined : aWholeNumber(1)(size)),
  timeoutSeconds: /* @__PURE__ */ aWholeNumber(1, 3600),
  signal: aSignal,
};

/** Those options, before a kind narrows them. */
export interface SubscriptionOptions extends SelectorOptions, WatchTuning {
  readonly namespace?: string | undefined;
  readonly allNamespaces?: boolean | undefined;
  readonly metadataOnly?: boolean | undefined;
  readonly transform?: ((object: KubeObject) => object) | undefined;
  readonly waitForCrd?: boolean | undefined;
}

/** The objects that one connection follows, with the defaults filled in. */
export interface Subscription {
  readonly session: Session;
  readonly target: Target;
  readonly selectors: ReturnType<typeof selectorQuery>;
  readonly metadataOnly: boolean;
  readonly transform: SubscriptionOptions['transform'];
  readonly waitForCrd: boolean;
  readonly pageSize: number;
  readonly timeoutSeconds: number;
  /** How long a list page or a watch may stay silent. */
  readonly deadlineMs: number;
}

/** Throws a `ValidationError` for a kind, a namespace or a selector with which no watch could work. */
export function subscribe(
  session: Session,
  resource: Resource,
  options: SubscriptionOptions,
): Subscription {
  // Half the usual page, since the text of the pages is most of the peak memory of a first list.
  const { pageSize = 250, timeoutSeconds = 45, metadataOnly = false, waitForCrd = false } = options;
  const target = collectionTarget(resource, 'watch', options, session.namespace);
  checkOptions({ namespace: target.namespace }, { namespace: aNamespace });
  return {
    session,
    target,
    selectors: selectorQuery(options),
    metadataOnly,
    transform: options.transform,
    waitForCrd,
    pageSize,
    timeoutSeconds,
    deadlineMs: (timeoutSeconds + Math.min(timeoutSeconds, 10)) * 1000,
  };
}

/**
 * Tests whether a subscription takes in an object of its kind. The test gives `undefined` where only
 * the server can tell, as for a field that it selects by under another name.
 */
export function coverageOf({
  target,
  selectors,
}: Subscription): (object: KubeObject) => boolean | undefined {
  let matches: ObjectTest | undefined;
  try {
    matches = selectorMatcher(target.resource, selectors);
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
  }
  return (object) =>
    (target.namespace === undefined || object.metadata.namespace === target.namespace) &&
    matches?.(object);
}
