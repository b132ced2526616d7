import { isObject } from '../schema/json.js';
import { nearestName } from './nearest-name.js';
import { ValidationError } from './validation-error.js';

/**
 * Refuses options that a call does not have: a misspelt `dryRun` would write for real.
 *
 * @param harmless Options of other calls that mean nothing here, so that calls can share an object.
 */
export function checkOptions(
  options: unknown,
  known: readonly string[],
  harmless: readonly string[] = [],
): void {
  if (options === undefined) return;
  if (!isObject(options) || options instanceof AbortSignal) {
    const message = `expected an object with any of ${known.join(', ')}`;
    throw new ValidationError('options', [{ path: '', message }]);
  }
  const unknown = Object.keys(options).filter(
    (name) => !known.includes(name) && !harmless.includes(name),
  );
  if (unknown.length === 0) return;
  const issues = unknown.map((path) => {
    const nearest = nearestName(path, known);
    const hint = nearest ? `did you mean "${nearest}"?` : `there are ${known.join(', ')}`;
    return { path, message: `unknown option; ${hint}` };
  });
  throw new ValidationError('options', issues);
}
