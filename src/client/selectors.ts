import { ValidationError } from '../internal/errors.js';
import { isList, isPlainObject, type JsonObject } from '../internal/json.js';
import type { InNamespace, Resource } from '../schema/resource.js';

/** A label selector as objects hold it, such as a Deployment's `spec.selector`. */
export interface StructuredSelector {
  readonly matchLabels?: Readonly<Record<string, string>>;
  readonly matchExpressions?: readonly {
    readonly key: string;
    /** `In`, `NotIn`, `Exists` or `DoesNotExist`. */
    readonly operator: string;
    readonly values?: readonly string[];
  }[];
}

/** Narrows a collection. An object must meet both selectors. */
export interface SelectorOptions {
  /** `'app=db,tier!=cache'`, `{ app: 'db' }`, or a Deployment's `spec.selector`. */
  readonly labelSelector?:
    string | Readonly<Record<string, string>> | StructuredSelector | undefined;
  /** `'status.phase!=Running'` or `{ 'spec.nodeName': 'a' }`. */
  readonly fieldSelector?: string | Readonly<Record<string, string>> | undefined;
}

/** One namespace, by default the client's, or all of them. A cluster-scoped kind takes neither. */
export type CollectionScope<R extends Resource> = InNamespace<R> & {
  readonly allNamespaces?: R['scope'] extends 'Cluster' ? never : boolean;
};

// Label selectors have no escapes, so any other character would be read as syntax.
const labelKey = /^[\w./-]+$/;
const labelValue = /^[\w.-]*$/;
const fieldName = /^[^\s,=!\\]+$/;

function refuse(path: string, message: string): never {
  throw new ValidationError('selector', [{ path, message }]);
}

function checked(value: unknown, pattern: RegExp, path: string, what: string): string {
  if (typeof value === 'string' && pattern.test(value)) return value;
  return refuse(
    path,
    `expected ${what}, got ${typeof value === 'string' ? JSON.stringify(value) : String(value)}`,
  );
}

const checkedKey = (key: unknown): string => checked(key, labelKey, 'labelSelector', 'a label key');
const checkedValue = (key: string, value: unknown): string =>
  checked(value, labelValue, 'labelSelector', `a label value for ${key}`);

function asObject(value: unknown, path: string): JsonObject {
  return isPlainObject(value) ? value : refuse(path, 'expected a string or a plain object');
}

function formatLabels(labels: unknown): string[] {
  return Object.entries(asObject(labels, 'labelSelector')).map(
    ([key, value]) => `${checkedKey(key)}=${checkedValue(key, value)}`,
  );
}

function formatExpression(expression: unknown): string {
  const { key: given, operator, values } = asObject(expression, 'labelSelector');
  const key = checkedKey(given);
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  const word = checked(
    operator,
    /^(In|NotIn)$/,
    'labelSelector',
    'In, NotIn, Exists or DoesNotExist',
  );
  if (!isList(values) || values.length === 0)
    refuse('labelSelector', `${key} ${word} needs values`);
  return `${key} ${word.toLowerCase()} (${values.map((value) => checkedValue(key, value)).join()})`;
}

function formatLabelSelector(selector: unknown): string {
  if (typeof selector === 'string') return selector.trim();
  const { matchLabels, matchExpressions, ...others } = asObject(selector, 'labelSelector');
  if (!isPlainObject(matchLabels) && !isList(matchExpressions))
    return formatLabels(selector).join();
  const expressions = matchExpressions ?? [];
  if (!isList(expressions)) refuse('labelSelector.matchExpressions', 'expected a list');
  const labels = [...formatLabels(matchLabels ?? {}), ...formatLabels(others)];
  return [...labels, ...expressions.map(formatExpression)].join();
}

function formatFieldSelector(selector: unknown): string {
  // The server skips empty terms, so commas alone select everything.
  if (typeof selector === 'string') return /^[\s,]*$/.test(selector) ? '' : selector;
  const terms = Object.entries(asObject(selector, 'fieldSelector')).map(([field, value]) => {
    const text = checked(value, /^/, 'fieldSelector', `a string for ${field}`);
    return `${checked(field, fieldName, 'fieldSelector', 'a field')}=${text.replace(/[\\,=]/g, '\\$&')}`;
  });
  return terms.join();
}

/** The selectors as query entries; `undefined` where one is absent or empty. */
export function selectorQuery({ labelSelector = '', fieldSelector = '' }: SelectorOptions): {
  labelSelector: string | undefined;
  fieldSelector: string | undefined;
} {
  return {
    labelSelector: formatLabelSelector(labelSelector) || undefined,
    fieldSelector: formatFieldSelector(fieldSelector) || undefined,
  };
}
