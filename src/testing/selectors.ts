import { getEntry, isObject } from '../internal/json.js';
import { entrySchema, type Schema } from '../schema/schema.js';
import type { Route } from './route.js';
import { badRequest } from './status.js';
import type { AnyObject } from './store.js';

export type ObjectTest = (object: AnyObject) => boolean;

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
    throw badRequest(`unable to parse requirement: ${JSON.stringify(term)}`);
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

function fieldTest({ resource }: Route, term: string): ObjectTest {
  const [, field = '', operator, escaped = ''] = fieldTerm.exec(term) ?? [];
  if (!operator) throw badRequest(`invalid selector: ${JSON.stringify(term)}`);
  const names = field.split('.');
  const schema = names.reduce<Schema | undefined>(
    (parent, name) => parent && entrySchema(parent, name),
    resource.schema,
  );
  // A CRD's `selectableFields` are not part of its schema, so any of its fields is let through.
  const isOffered = field.startsWith('metadata.')
    ? field === 'metadata.name' || field === 'metadata.namespace'
    : resource.custom || selectableFields[resource.kind]?.split(' ').includes(field);
  if (!schema || !isOffered) throw badRequest(`field label not supported: ${field}`);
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

/** Tests an object against the namespace and both selectors of a request to a collection. */
export function selectionOf(route: Route): ObjectTest {
  const { labelSelector = '', fieldSelector = '' } = route.query;
  const tests = [
    ...(labelSelector.trim().match(labelTerms) ?? []).map(labelTest),
    ...(fieldSelector.match(fieldTerms) ?? []).map((term) => fieldTest(route, term)),
  ];
  return (object) =>
    (route.namespace === undefined || object.metadata.namespace === route.namespace) &&
    tests.every((test) => test(object));
}
