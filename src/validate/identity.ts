import { isObject, type JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import type { Mode } from './rules.js';
import { reportAt, type Run } from './run.js';
import { mismatch, missingField } from './wording.js';

function isUnset(value: unknown): boolean {
  return value === undefined || value === null || value === '';
}

function checkTypeName(name: string, expected: string, given: unknown, mode: Mode, run: Run): void {
  if (given === expected) return;
  if (typeof given === 'string') reportAt(run, [name], mismatch(JSON.stringify(expected), given));
  else if (mode === 'full' && isUnset(given)) reportAt(run, [name], missingField);
}

/** What the root of an object must hold beyond its schema: its own kind, and a name. */
export function checkIdentity(resource: Resource, object: JsonObject, mode: Mode, run: Run): void {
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
