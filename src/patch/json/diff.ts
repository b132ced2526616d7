import { equalJson, getEntry, isList, isObject, type JsonObject } from '../../internal/json.js';
import { formatPointer, type JsonPatchOperation } from './operation.js';

/** Past this many operations a value is replaced whole, since a server takes only so many. */
const maxOperationsPerValue = 1000;

/** The RFC 6902 operations from one value to another. They share parts with the second. */
export function diffJson(before: unknown, after: unknown, path = ''): JsonPatchOperation[] {
  if (equalJson(before, after)) return [];
  if (before === undefined) return [{ op: 'add', path, value: after }];
  if (after === undefined) return [{ op: 'remove', path }];
  let operations: JsonPatchOperation[] | undefined;
  if (isObject(before) && isObject(after)) operations = diffEntries(before, after, path);
  else if (isList(before) && isList(after)) operations = diffItems(before, after, path);
  return operations && (path === '' || operations.length <= maxOperationsPerValue)
    ? operations
    : [{ op: 'replace', path, value: after }];
}

function diffEntries(before: JsonObject, after: JsonObject, path: string): JsonPatchOperation[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((name) =>
    diffJson(getEntry(before, name), getEntry(after, name), path + formatPointer([name])),
  );
}

/** Pairs items by index, after setting aside an equal tail so that an insertion is one operation. */
function diffItems(before: unknown[], after: unknown[], path: string): JsonPatchOperation[] {
  let oldEnd = before.length;
  let newEnd = after.length;
  while (oldEnd > 0 && newEnd > 0 && equalJson(before[oldEnd - 1], after[newEnd - 1])) {
    oldEnd--;
    newEnd--;
  }
  return Array.from({ length: Math.max(oldEnd, newEnd) }, (_, index) =>
    index < newEnd
      ? diffJson(index < oldEnd ? before[index] : undefined, after[index], `${path}/${index}`)
      : diffJson(before[index], undefined, `${path}/${newEnd}`),
  ).flat();
}
