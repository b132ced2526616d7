import type { Path } from '../fieldpath/path.js';
import { isObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import type { Show } from './run.js';
import { describeType, describeValue } from './wording.js';

const credential =
  /passw|passphrase|(?<![a-z])(pass|pwd)(?![a-z])|secret|token|credential|(private|api|access).?key|-----BEGIN|:\/\/[^/@]{1,200}@/i;

/** Whether a kind's values must stay out of messages and logs. */
export function isSecret({ apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>): boolean {
  return kind === 'Secret' && apiVersion === 'v1';
}

/** A Secret given for another kind, or embedded in one. */
function looksLikeSecret(value: unknown): boolean {
  return isObject(value) && (value.kind === 'Secret' || 'stringData' in value);
}

/** The field's name, and for a `value` also its item's key, as in `env[name=DB_PASSWORD].value`. */
function labelOf(path: Path): string {
  const steps = path.slice(path.at(-1) === 'value' || typeof path.at(-1) === 'number' ? -2 : -1);
  return steps
    .flatMap((step) =>
      typeof step === 'object' && 'key' in step ? Object.values(step.key) : [step],
    )
    .filter((part) => typeof part === 'string')
    .join(' ');
}

/**
 * How a fault may show its value: by type alone in a Secret, and also wherever the field's name or
 * the text itself suggests a credential.
 */
export function showAt(path: Path, parents: readonly unknown[], secret: boolean): Show {
  const isIdentity = path.length === 1 && (path[0] === 'kind' || path[0] === 'apiVersion');
  if (isIdentity) return describeValue;
  if (secret || parents.some(looksLikeSecret)) return describeType;
  return (value) => {
    const shown = describeValue(value);
    const isFlag = typeof value === 'boolean' || value === 'true' || value === 'false';
    return !isFlag && credential.test(`${labelOf(path)} ${shown}`) ? describeType(value) : shown;
  };
}
