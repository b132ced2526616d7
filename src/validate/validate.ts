import { ValidationError } from '../internal/errors.js';
import { isObject, type JsonObject } from '../internal/json.js';
import { isSecret } from '../internal/secrets.js';
import { describeObject, type Resource } from '../schema/resource.js';
import {
  collectIssues,
  describeIssues,
  type PathIssue,
  type SearchOptions,
  toIssue,
} from './find-issues.js';
import { type Check, type Mode, reportAt, type Run } from './run.js';
import { selfTuning } from './specialize.js';
import { Plan } from './walk.js';
import { isData, mismatch, missingField, shorten } from './wording.js';

function isUnset(value: unknown): boolean {
  return value === undefined || value === null || value === '';
}

function checkTypeName(name: string, expected: string, given: unknown, mode: Mode, run: Run): void {
  if (given === expected) return;
  if (typeof given === 'string') reportAt(run, [name], mismatch(JSON.stringify(expected), given));
  else if (mode === 'full' && isUnset(given)) reportAt(run, [name], missingField, 'shape');
}

/** What the root of an object must hold beyond its schema: its own kind, and a name. */
function checkIdentity(resource: Resource, object: JsonObject, mode: Mode, run: Run): void {
  checkTypeName('apiVersion', resource.apiVersion, object.apiVersion, mode, run);
  checkTypeName('kind', resource.kind, object.kind, mode, run);
  const metadata = object.metadata ?? {};
  if (!isObject(metadata) || (mode !== 'apply' && mode !== 'full')) return;

  if (isUnset(metadata.name)) {
    // Reviews and the like are never stored, and have no name.
    const needsName =
      mode === 'apply' || (isUnset(metadata.generateName) && resource.verbs.includes('get'));
    if (needsName) reportAt(run, ['metadata', 'name'], missingField, 'shape');
  }
  if (mode === 'apply' && !isUnset(metadata.managedFields)) {
    const text = 'must not be set in an apply; use extract() to start from a fetched object';
    reportAt(run, ['metadata', 'managedFields'], () => text);
  }
}

/** How an object of a kind is checked. */
export interface ObjectOptions extends SearchOptions {
  /** `apply` by default. */
  readonly as?: Mode | undefined;
  /**
   * What the write changes, for a kind with a status subresource. The server drops the other part,
   * so only its types and field names are checked. By default a whole object is taken to write
   * `main`, and an apply configuration to write both.
   */
  readonly part?: 'main' | 'status' | undefined;
}

type Part = 'main' | 'status' | 'both';

const identityFields = ['apiVersion', 'kind', 'metadata'];
const checks = new WeakMap<Resource, Partial<Record<Part, Partial<Record<Mode, Check>>>>>();

function compileObjectCheck(resource: Resource, mode: Mode, part: Part): Check {
  const hasParts = part !== 'both' && resource.subresources.includes('status');
  const drops = (name: string): boolean => hasParts && (name === 'status') === (part === 'main');
  const required = (resource.schema.required ?? []).filter(
    (name) => !identityFields.includes(name) && !drops(name),
  );
  const plan = new Plan({ ...resource.schema, required }, { mode, custom: resource.custom }, drops);
  const checkFields = selfTuning(plan);
  return (value, run) => {
    checkFields(value, run);
    if (isData(value)) {
      checkIdentity(resource, value, mode, run);
    }
  };
}

/** The data of a builder. Any other value stands for itself. */
export function dataOf(value: unknown): unknown {
  const toJSON = isObject(value) && !(value instanceof Date) ? value.toJSON : undefined;
  return typeof toJSON === 'function' ? toJSON.call(value) : value;
}

/** The check of an object against its kind's schema. */
export function objectCheck(
  resource: Resource,
  mode: Mode,
  part: Part = mode === 'full' ? 'main' : 'both',
): Check {
  let byPart = checks.get(resource);
  if (!byPart) checks.set(resource, (byPart = {}));
  return ((byPart[part] ??= {})[mode] ??= compileObjectCheck(resource, mode, part));
}

/**
 * The issues of an object against its kind's schema, with their paths in steps. This is all that the
 * client checks: the server words the rest well itself, after webhooks that may mend it.
 */
export function findObjectIssues(
  resource: Resource,
  value: unknown,
  options: ObjectOptions = {},
): PathIssue[] {
  const check = objectCheck(resource, options.as ?? 'apply', options.part);
  return describeIssues(collectIssues(check, dataOf(value), options), [], isSecret(resource));
}

/** Throws a {@link ValidationError} with every issue of a value, if it has any. */
export function assertValid(resource: Resource, value: unknown, options?: ObjectOptions): void {
  const issues = findObjectIssues(resource, value, options);
  if (issues.length === 0) return;
  throw new ValidationError(
    shorten(describeObject(resource, dataOf(value)), 400),
    issues.map(toIssue),
  );
}
