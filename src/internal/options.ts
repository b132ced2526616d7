import { ValidationError } from './errors.js';
import { isObject } from './json.js';
import { nearestName } from './nearest-name.js';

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

/** Throws a `ValidationError` unless each option that is given is a number above 0. */
export function checkPositive(options: Readonly<Record<string, unknown>>): void {
  const issues = Object.entries(options)
    .filter(([, value]) => value !== undefined && !(typeof value === 'number' && value > 0))
    .map(([path]) => ({ path, message: 'must be a number above 0' }));
  if (issues.length > 0) throw new ValidationError('options', issues);
}
