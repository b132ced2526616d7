import type { Path } from '../fieldpath/path.js';
import { isList, isObject } from '../internal/json.js';
import type { Fault } from '../validate/find-faults.js';

/** The server reads an apply as YAML, where a key with its quotes has at most this many characters. */
const maxKeyLength = 1024;

/** The keys that make the server's YAML parser fail, with a message that names no place. */
export function findLongKeys(value: unknown, path: Path = []): Fault[] {
  if (isList(value)) return value.flatMap((item, index) => findLongKeys(item, [...path, index]));
  if (!isObject(value)) return [];
  const message = `an apply cannot carry a key of more than ${maxKeyLength - 2} characters; use a patch`;
  return Object.entries(value).flatMap(([name, entry]) =>
    Array.from(JSON.stringify(name)).length > maxKeyLength
      ? [{ path: [...path, name], message }]
      : findLongKeys(entry, [...path, name]),
  );
}
