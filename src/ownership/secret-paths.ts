import type { Path } from '../fieldpath/path.js';
import { isList, isObject } from '../internal/json.js';
import { showAt } from '../validate/secrets.js';
import { describeValue } from '../validate/wording.js';

/** Stands for a Secret's value. */
export const hidden = '(hidden)';

/** Whether a path in a Secret is confidential. Annotations are: tools copy the whole object there. */
export function isConfidential([first, second]: Path): boolean {
  return (
    first === 'data' || first === 'stringData' || (first === 'metadata' && second === 'annotations')
  );
}

/** A value of any kind with those parts hidden that a validation message would not quote either. */
export function hideCredentials(value: unknown, path: Path, parents: readonly unknown[]): unknown {
  const hide = (part: unknown, step: Path[number]): unknown =>
    hideCredentials(part, [...path, step], [...parents, value]);
  if (isList(value)) {
    return value.map((item, index) =>
      hide(item, isObject(item) && item.name ? { key: { name: item.name } } : index),
    );
  }
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([name, entry]) => [name, hide(entry, name)]),
    );
  }
  return showAt(path, parents, false)(value) === describeValue(value) ? value : hidden;
}
