import { type Issue, ValidationError } from './errors.js';
import { isList, isObject } from './json.js';
import { nearestName } from './nearest-name.js';

/** Says what is wrong with an option's value, without quoting it, or gives `undefined`. */
export type OptionRule = ((value: unknown) => string | undefined) & { readonly required?: true };

/** The rule for each option that a call has. */
export type OptionRules = Readonly<Record<string, OptionRule>>;

/** A rule from a test, and the words for what passes it. */
export function expecting(what: string, holds: (value: unknown) => boolean): OptionRule {
  return (value) => (holds(value) ? undefined : `expected ${what}`);
}

/** For an option that is checked where it is read. */
export const anyValue: OptionRule = () => undefined;
export const aBoolean: OptionRule = (value) =>
  typeof value === 'boolean' ? undefined : 'expected true or false';
export const aString: OptionRule = (value) =>
  typeof value !== 'string' ? 'expected a string' : value ? undefined : 'must not be empty';
export const aFunction: OptionRule = (value) =>
  typeof value === 'function' ? undefined : 'expected a function';
export const anObject: OptionRule = (value) => (isObject(value) ? undefined : 'expected an object');
export const aSignal: OptionRule = (value) =>
  isObject(value) && 'aborted' in value ? undefined : 'expected an AbortSignal';
/** `Infinity` passes. */
export const aPositiveNumber: OptionRule = (value) =>
  typeof value === 'number' && value > 0 ? undefined : 'must be a number above 0';

export function aWholeNumber(min: number, max: number = Infinity): OptionRule {
  const range = max === Infinity ? `, ${min} or more` : ` from ${min} to ${max}`;
  return (value) =>
    Number.isInteger(value) && (value as number) >= min && (value as number) <= max
      ? undefined
      : `must be a whole number${range}`;
}

export function oneOf(...values: readonly unknown[]): OptionRule {
  const listed = values.map((value) => JSON.stringify(value)).join(' or ');
  return expecting(listed, (value) => values.includes(value));
}

export function listOf(rule: OptionRule): OptionRule {
  return (value) => {
    if (!isList(value)) return 'expected a list';
    const index = value.findIndex((item) => rule(item));
    return index < 0 ? undefined : `item ${index}: ${rule(value[index]) ?? ''}`;
  };
}

/** The same rule, for an option that may not be left out. */
export function required(rule: OptionRule): OptionRule {
  return Object.assign((value: unknown) => rule(value), { required: true as const });
}

function unknownOption(name: string, known: readonly string[]): string {
  const nearest = nearestName(name, known);
  return `unknown option; ${nearest ? `did you mean "${nearest}"?` : `there are ${known.join(', ')}`}`;
}

/**
 * Refuses options that a call does not have, and values of the wrong type: a misspelt `dryRun` would
 * write for real, and `force: 'false'` would force. `undefined` counts as left out.
 */
export function checkOptions(options: unknown, rules: OptionRules): void {
  if (options !== undefined && (!isObject(options) || options instanceof AbortSignal)) {
    const message = `expected an object with any of ${Object.keys(rules).join(', ')}`;
    throw new ValidationError('options', [{ path: '', message }]);
  }
  const issues: Issue[] = [];
  const given = options ? Object.keys(options) : [];
  for (const path of given) {
    if (!Object.hasOwn(rules, path)) {
      issues.push({ path, message: unknownOption(path, Object.keys(rules)) });
    }
  }
  // Reading an absent option is slow, and needless where none can be inherited.
  const isLiteral = !options || Object.getPrototypeOf(options) === Object.prototype;
  for (const path in rules) {
    const rule = rules[path];
    const value = isLiteral && !given.includes(path) ? undefined : options?.[path];
    const message = value !== undefined || rule?.required ? rule?.(value) : undefined;
    if (message) issues.push({ path, message });
  }
  if (issues.length > 0) throw new ValidationError('options', issues);
}
