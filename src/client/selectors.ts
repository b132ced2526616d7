import { ValidationError } from '../internal/errors.js';
import { getEntry, isList, isObject, isPlainObject, type JsonObject } from '../internal/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { entrySchema, type Schema } from '../schema/schema.js';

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

/** Whether an object is among those selected. */
export type ObjectTest = (object: KubeObject) => boolean;

/** A term runs to the next comma that is not inside parentheses. */
const labelTerms = /(?:[^,(]|\([^)]*\)?)+/g;
const labelTerm =
  /^(!?)\s*([\w./-]+)(?:\s*(==|!=|=|<|>)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?$/;
const fieldTerms = /(?:[^,\\]|\\.)+/gs;
const fieldTerm = /^([^!=]+)(==|!=|=)(.*)$/s;

function labelTest(term: string): ObjectTest {
  const [, not, key, sign, operand, word, listed] = labelTerm.exec(term.trim()) ?? [];
  const operator = sign ?? word;
  if (key === undefined || (not && operator)) {
    refuse('labelSelector', `unable to parse requirement: ${JSON.stringify(term)}`);
  }
  const values: unknown[] = (operand ?? listed ?? '').split(',').map((value) => value.trim());
  return ({ metadata }) => {
    const value = getEntry(metadata.labels ?? {}, key);
    if (!operator) return (value === undefined) === Boolean(not);
    if (operator === '<') return value !== '' && Number(value) < Number(operand);
    if (operator === '>') return value !== '' && Number(value) > Number(operand);
    return values.includes(value) !== (operator === '!=' || operator === 'notin');
  };
}

/** What the server offers beyond the name and the namespace. It refuses any other field. */
const selectableFields: Readonly<Record<string, string>> = {
  CertificateSigningRequest: 'spec.signerName',
  Event:
    'reason type reportingComponent involvedObject.apiVersion involvedObject.fieldPath ' +
    'involvedObject.kind involvedObject.name involvedObject.namespace ' +
    'involvedObject.resourceVersion involvedObject.uid reportingController regarding.apiVersion ' +
    'regarding.fieldPath regarding.kind regarding.name regarding.namespace ' +
    'regarding.resourceVersion regarding.uid',
  Namespace: 'status.phase',
  Node: 'spec.unschedulable',
  Pod:
    'spec.hostNetwork spec.nodeName spec.restartPolicy spec.schedulerName ' +
    'spec.serviceAccountName status.nominatedNodeName status.phase status.podIP',
  ReplicationController: 'status.replicas',
  ResourceSlice: 'spec.driver spec.nodeName',
  Secret: 'type',
  Service: 'spec.clusterIP spec.type',
};

/** What a built-in field that is absent compares equal to. */
const zeroValues: Readonly<Record<string, string>> = { boolean: 'false', integer: '0' };

function fieldTest(resource: Resource, term: string): ObjectTest {
  const [, field = '', operator, escaped = ''] = fieldTerm.exec(term) ?? [];
  if (!operator) refuse('fieldSelector', `invalid selector: ${JSON.stringify(term)}`);
  const names = field.split('.');
  const schema = names.reduce<Schema | undefined>(
    (parent, name) => parent && entrySchema(parent, name),
    resource.schema,
  );
  // A CRD's `selectableFields` are not part of its schema, so any of its fields is let through.
  const isOffered = field.startsWith('metadata.')
    ? field === 'metadata.name' || field === 'metadata.namespace'
    : resource.custom || selectableFields[resource.kind]?.split(' ').includes(field);
  if (!schema || !isOffered) refuse('fieldSelector', `field label not supported: ${field}`);
  const absent = resource.custom ? '' : (zeroValues[schema.type] ?? '');
  const wanted = escaped.replace(/\\(.)/gs, '$1');
  return (object) => {
    const value = names.reduce<unknown>(
      (parent, name) => (isObject(parent) ? getEntry(parent, name) : undefined),
      object,
    ) as string | number | boolean | undefined;
    return (String(value ?? absent) === wanted) !== (operator === '!=');
  };
}

/**
 * Tests objects against both selectors, as the server does. Throws a `ValidationError`, whose one
 * issue has the server's words, for bad syntax or a field that is not known to be selectable.
 */
export function selectorMatcher(
  resource: Resource,
  query: {
    readonly labelSelector?: string | undefined;
    readonly fieldSelector?: string | undefined;
  },
): ObjectTest {
  const { labelSelector = '', fieldSelector = '' } = query;
  const tests = [
    ...(labelSelector.trim().match(labelTerms) ?? []).map(labelTest),
    ...(fieldSelector.match(fieldTerms) ?? []).map((term) => fieldTest(resource, term)),
  ];
  return (object) => tests.every((test) => test(object));
}
