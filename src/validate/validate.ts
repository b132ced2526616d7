import { type Issue, ValidationError } from '../internal/errors.js';
import { isObject, type JsonObject } from '../internal/json.js';
import { checkOptions } from '../internal/options.js';
import { describeObject, type Resource } from '../schema/resource.js';
import { type PathIssue, search, type SearchOptions, toIssue } from './find-issues.js';
import { type Check, type Mode, reportAt, type Run } from './run.js';
import { isSecret } from './secrets.js';
import { Plan, visit } from './walk.js';
import { isData, mismatch, missingField, shorten } from './wording.js';

function isUnset(value: unknown): boolean {
  return value === undefined || value === null || value === '';
}

function checkTypeName(name: string, expected: string, given: unknown, mode: Mode, run: Run): void {
  if (given === expected) return;
  if (typeof given === 'string') reportAt(run, [name], mismatch(JSON.stringify(expected), given));
  else if (mode === 'full' && isUnset(given)) reportAt(run, [name], missingField);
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
    if (needsName) reportAt(run, ['metadata', 'name'], missingField);
  }
  if (mode === 'apply' && !isUnset(metadata.managedFields)) {
    const text = 'must not be set in an apply; use extract() to start from a fetched object';
    reportAt(run, ['metadata', 'managedFields'], () => text);
  }
}

/** Options of {@link validate}. */
export interface ValidateOptions extends SearchOptions {
  /** What the value is: an apply configuration (the default), or a whole object. */
  readonly as?: 'apply' | 'full' | undefined;
  /**
   * What the write changes, for a kind with a status subresource. The server drops the other part,
   * so only its types and field names are checked. By default a whole object is taken to write
   * `main`, and an apply configuration to write both.
   */
  readonly part?: 'main' | 'status' | undefined;
}

/** The same options, with the modes for patches. */
export interface ObjectOptions extends Omit<ValidateOptions, 'as'> {
  readonly as?: Mode | undefined;
}

type Part = 'main' | 'status' | 'both';

const optionNames = ['as', 'part', 'allowUnknown', 'previous'];
const modes: readonly unknown[] = [undefined, 'apply', 'full'];
const identityFields = ['apiVersion', 'kind', 'metadata'];
const walks = new WeakMap<Resource, Partial<Record<Part, Partial<Record<Mode, Check>>>>>();

function compileWalk(resource: Resource, mode: Mode, part: Part): Check {
  const hasParts = part !== 'both' && resource.subresources.includes('status');
  const drops = (name: string): boolean => hasParts && (name === 'status') === (part === 'main');
  const required = (resource.schema.required ?? []).filter(
    (name) => !identityFields.includes(name) && !drops(name),
  );
  const plan = new Plan({ ...resource.schema, required }, { mode, custom: resource.custom }, drops);
  return (value, run) => {
    visit(plan, value, run, 0);
    if (isData(value)) {
      checkIdentity(resource, value, mode, run);
    }
  };
}

/** The data of a builder. Any other value stands for itself. */
function dataOf(value: unknown): unknown {
  const toJSON = isObject(value) && !(value instanceof Date) ? value.toJSON : undefined;
  return typeof toJSON === 'function' ? toJSON.call(value) : value;
}

/** The issues of an object of a kind, with their paths in steps. */
export function findObjectIssues(
  resource: Resource,
  value: unknown,
  options: ObjectOptions = {},
): PathIssue[] {
  const { as: mode = 'apply', part = mode === 'full' ? 'main' : 'both' } = options;
  let byPart = walks.get(resource);
  if (!byPart) walks.set(resource, (byPart = {}));
  const walk = ((byPart[part] ??= {})[mode] ??= compileWalk(resource, mode, part));
  const { allowUnknown, previous } = options;
  return search(walk, dataOf(value), { allowUnknown, previous, secret: isSecret(resource) });
}

/**
 * Checks a value or a builder against a kind's schema, and returns every issue. CEL rules and the
 * server's own logic are not checked.
 *
 * @example
 * ```ts
 * validate(Deployment, { metadata: { name: 'web' }, spec: { replicas: '1' } });
 * // [{ path: 'spec.replicas', message: 'expected an integer, got the string "1"; remove the quotes' }]
 * ```
 */
export function validate(resource: Resource, value: unknown, options?: ValidateOptions): Issue[] {
  checkOptions(options, optionNames);
  if (!modes.includes(options?.as)) {
    throw new ValidationError('options', [{ path: 'as', message: 'expected "apply" or "full"' }]);
  }
  return findObjectIssues(resource, value, options).map(toIssue);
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
