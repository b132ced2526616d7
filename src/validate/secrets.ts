import { formatPath, type Path } from '../fieldpath/path.js';
import { isObject } from '../internal/json.js';
import { isConfidential, mentionsCredential } from '../internal/secrets.js';
import { describeType, describeValue } from './wording.js';

/** A Secret given for another kind, or embedded in one. */
function looksLikeSecret(value: unknown): boolean {
  return isObject(value) && (value.kind === 'Secret' || 'stringData' in value);
}

/**
 * How an issue may show its value. Unlike a diff, it has little need to: so it gives only the type
 * anywhere in a Secret, and also where the field or the text merely mentions a credential.
 *
 * @param parents The objects and lists on the path, innermost first.
 */
export function showAt(
  path: Path,
  parents: readonly unknown[],
  secret: boolean,
): (value: unknown) => string {
  const isIdentity = path.length === 1 && (path[0] === 'kind' || path[0] === 'apiVersion');
  if (isIdentity) return describeValue;
  if (secret || parents.some(looksLikeSecret)) return describeType;
  return (value) => {
    const shown = describeValue(value);
    if (typeof value === 'boolean' || value === 'true' || value === 'false') return shown;
    const label = formatPath(path.slice(path.at(-1) === 'value' ? -2 : -1));
    const hides =
      mentionsCredential(`${label} ${shown}`) || isConfidential(value, path, parents.toReversed());
    return hides ? describeType(value) : shown;
  };
}
