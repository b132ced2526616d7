import type { Path } from '../../fieldpath/path.js';
import { getEntry, isObject } from '../../internal/json.js';
import { accessorPath } from './builder.js';

/** One operation of RFC 6902. */
export type JsonPatchOperation =
  | { readonly op: 'add' | 'replace' | 'test'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string }
  | { readonly op: 'move' | 'copy'; readonly path: string; readonly from: string };

/** An operation whose paths are parsed, and may name list items by key or by value. */
export interface Step {
  readonly op: JsonPatchOperation['op'];
  readonly path: Path;
  readonly from?: Path;
  readonly value?: unknown;
}

/** The most operations that the server takes in one patch. */
export const maxOperations = 10_000;

/** The member that each operation needs besides `op` and `path`. */
const operands = {
  add: 'value',
  remove: undefined,
  replace: 'value',
  move: 'from',
  copy: 'from',
  test: 'value',
};

/** Whether a value has the shape of an operation, well formed or not. */
export function looksLikeOperation(value: unknown): boolean {
  return isObject(value) && typeof value.op === 'string' && 'path' in value;
}

/** Whether a token of a JSON Pointer is a list index. The server also takes `-1` and `01`. */
export function isIndex(token: string): boolean {
  return /^(0|[1-9]\d*)$/.test(token);
}

/** The JSON Pointer for the given names and indexes. */
export function formatPointer(tokens: readonly (string | number)[]): string {
  return tokens
    .map((token) => `/${String(token).replaceAll('~', '~0').replaceAll('/', '~1')}`)
    .join('');
}

function parsePointer(pointer: unknown): Path | undefined {
  if (typeof pointer !== 'string') return accessorPath(pointer);
  if (/^[^/]|~(?![01])/.test(pointer)) return undefined;
  const tokens = pointer.split('/').slice(1);
  return tokens.map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** Parses an operation, or says what is wrong with it. */
export function readOperation(operation: unknown): Step | string {
  if (!isObject(operation) || typeof operation.op !== 'string') {
    return 'expected an object with "op" and "path"';
  }
  if (!Object.hasOwn(operands, operation.op)) {
    return `"op" must be one of ${Object.keys(operands).join(', ')}`;
  }
  const op = operation.op as Step['op'];
  const pointerRule = 'must be a JSON Pointer such as /spec/replicas, with ~1 for / and ~0 for ~';
  const path = parsePointer(operation.path);
  if (!path) return `"path" ${pointerRule}`;
  if (operands[op] === 'from') {
    const from = parsePointer(operation.from);
    return from ? { op, path, from } : `"from" ${pointerRule}`;
  }
  if (op === 'remove') return { op, path };
  const value = getEntry(operation, 'value');
  return value === undefined ? `${op} needs a "value"` : { op, path, value };
}

/** How messages name an operation: `operation 2 (remove)`. */
export function describeStep({ op }: Step, index: number): string {
  return `operation ${index + 1} (${op})`;
}
