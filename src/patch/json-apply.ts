import jsonPatch from 'fast-json-patch';
import { cloneJson, equalJson, isObject, setEntry } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import { ItemFinder } from './item-finder.js';
import { locate, type Location, type Locator } from './json-location.js';
import {
  describeStep,
  formatPointer,
  type JsonPatchOperation,
  type Step,
} from './json-operation.js';
import type { Refuse } from './refusal.js';

/** Each `copy` can double a document, so their total is bounded, as it is on the server. */
const maxCopiedValues = 1_000_000;

export interface JsonPatchResult {
  readonly document: unknown;
  /** The same patch in plain RFC 6902: keys have become indexes, each guarded by a `test`. */
  readonly operations: JsonPatchOperation[];
  /** False if the operations could hit another item, should the document change first. */
  readonly isGuarded: boolean;
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce<number>((sum, entry) => sum + countValues(entry), 1);
}

/**
 * Applies a JSON Patch to a copy of a document. The library makes the edits, but paths are followed
 * here: its own checks know no keys, fail on bigints and quote the whole document in their errors.
 */
export function applySteps(
  schema: Schema,
  original: unknown,
  steps: readonly Step[],
  refuse: Refuse,
): JsonPatchResult {
  let document = cloneJson(original);
  let copied = 0;
  let isGuarded = true;
  const finder = new ItemFinder();
  const operations: JsonPatchOperation[] = [];

  const edit = (op: 'add' | 'replace' | 'remove', at: Location, value?: unknown): void => {
    // An assignment reaches an entry named `__proto__` only if it exists.
    if (op === 'add' && isObject(at.parent)) setEntry(at.parent, String(at.tokens.at(-1)), null);
    const operation = { op, path: formatPointer(at.tokens), value };
    document = jsonPatch.applyOperation(document, operation, false, true, false).newDocument;
    for (const [list, position] of at.lists) finder.notice(list, position);
  };

  steps.forEach((step, index) => {
    const fail: Refuse = (path, message) =>
      refuse(path, `${describeStep(step, index)}: ${message}`);
    const locator: Locator = { schema, finder, refuse: fail };
    const { op } = step;
    if (op === 'move' || op === 'copy') {
      const source = locate(document, step.from ?? [], false, locator);
      const from = formatPointer(source.tokens);
      operations.push(...source.guards);
      if (op === 'move') {
        const isInside = (token: string | number, depth: number): boolean =>
          equalJson(step.from?.[depth], step.path[depth]) || String(token) === step.path[depth];
        if (step.path.length > source.tokens.length && source.tokens.every(isInside)) {
          fail(step.path, 'a value cannot be moved into itself');
        }
        edit('remove', source);
      } else if ((copied += countValues(source.value)) > maxCopiedValues) {
        fail(step.path, `a patch may copy at most ${maxCopiedValues} values`);
      }
      const target = locate(document, step.path, true, locator);
      const path = formatPointer(target.tokens);
      // The indexes of a move's destination count from after the removal, which no test can see.
      if (op === 'copy') operations.push(...target.guards);
      else if (target.guards.length > 0) isGuarded = false;
      operations.push({ op, from, path });
      edit('add', target, op === 'copy' ? cloneJson(source.value) : source.value);
      return;
    }
    const target = locate(document, step.path, op === 'add', locator);
    const path = formatPointer(target.tokens);
    const { value } = step;
    operations.push(...target.guards, op === 'remove' ? { op, path } : { op, path, value });
    if (op !== 'test') edit(op, target, cloneJson(value));
    else if (!equalJson(target.value, value)) fail(step.path, 'has a different value');
  });
  return { document, operations, isGuarded };
}
