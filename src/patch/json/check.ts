import { itemSegment } from '../../fieldpath/element.js';
import type { Path, PathSegment } from '../../fieldpath/path.js';
import { isList } from '../../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../../schema/schema.js';
import { type CheckContext, checkUnknownField, checkValue } from '../check-value.js';
import { describeStep, isIndex, maxOperations, readOperation, type Step } from './operation.js';

/** The schema at the end of a path, or `undefined` after reporting why there is none. */
function schemaAt(root: Schema, path: Path, context: CheckContext): [Schema, Path] | undefined {
  let schema: Schema | undefined = root;
  const shown: PathSegment[] = [];
  for (const segment of path) {
    const isPosition = schema.type === 'list' && typeof segment === 'string' && isIndex(segment);
    shown.push(isPosition ? Number(segment) : segment);
    schema = stepInto(schema, segment, shown, context);
    if (!schema) return undefined;
  }
  return [schema, shown];
}

function stepInto(
  schema: Schema,
  segment: PathSegment,
  path: Path,
  context: CheckContext,
): Schema | undefined {
  const fail = (message: string): Schema | undefined => {
    context.report(path, message);
    return undefined;
  };
  if (typeof segment === 'object') {
    context.dependsOnObject();
    if (schema.type !== 'list' && schema.type !== 'any') return fail('this is not a list');
    const item = itemSchema(schema);
    const parts = 'key' in segment ? Object.values(segment.key) : [segment.value];
    if (
      parts.length === 0 ||
      parts.some((part) => part === undefined || typeof part === 'object')
    ) {
      return fail('an item is named by strings, numbers or booleans');
    }
    checkValue(item, 'key' in segment ? segment.key : segment.value, path, context, 'part');
    return item;
  }
  const name = String(segment);
  if (schema.type === 'list') {
    if (name === '-' || isIndex(name)) return itemSchema(schema);
    return fail('expected a list index from 0, or - for the end');
  }
  if (schema.type === 'any') {
    // If this turns out to be a list, the server would take `-1` or `01` for an index.
    if (/^[+-]?\d+$/.test(name) && !isIndex(name)) context.dependsOnObject();
  } else if (schema.type !== 'object') {
    return fail(`the ${schema.type} before this has no parts; a / within a key is written ~1`);
  }
  const entry = entrySchema(schema, name);
  if (entry) return entry;
  return checkUnknownField(schema, name, path.slice(0, -1), context) ? anySchema : undefined;
}

/** The JSON types that a schema's values may have. */
function wireTypes({ type }: Schema): string[] {
  if (type === 'int-or-string' || type === 'quantity') return ['string', 'number'];
  return [type === 'integer' ? 'number' : type];
}

function checkStep(schema: Schema, step: Step, context: CheckContext): void {
  const source = step.from && schemaAt(schema, step.from, context);
  const found = schemaAt(schema, step.path, context);
  if (!found) return;
  const [target, path] = found;
  if (source) {
    const types = [...wireTypes(source[0]), ...wireTypes(target)];
    if (!types.includes('any') && new Set(types).size === types.length) {
      context.report(path, `expected a value of type ${target.type}, got ${source[0].type}`);
    }
  } else if (step.op === 'remove') {
    if (path.length === 0) context.report(path, 'the whole object cannot be removed');
  } else if (step.value === null) {
    // The server would store a zero value, such as an empty label.
    if (step.op !== 'test' && !target.nullable && target.type !== 'any') {
      context.report(path, 'null is not a value here; use remove');
    }
  } else {
    const [list] =
      path.at(-1) === '-' ? (schemaAt(schema, step.path.slice(0, -1), context) ?? []) : [];
    const segment = list?.keys && itemSegment(list, step.value, -1);
    const at = segment && segment !== -1 ? [...path.slice(0, -1), segment] : path;
    checkValue(target, step.value, at, context, 'whole');
  }
}

/** Checks the operations of a JSON Patch against a schema, and returns them parsed. */
export function checkOperations(
  schema: Schema,
  operations: unknown,
  context: CheckContext,
): Step[] {
  if (!isList(operations) || operations.length > maxOperations) {
    context.report([], `expected a list of at most ${maxOperations} operations`);
    return [];
  }
  return Array.from(operations).flatMap((operation, index) => {
    const step = readOperation(operation);
    if (typeof step === 'string') {
      context.report([], `operation ${index + 1}: ${step}`);
      return [];
    }
    const report: CheckContext['report'] = (path, message) =>
      context.report(path, `${describeStep(step, index)}: ${message}`);
    checkStep(schema, step, { ...context, report });
    return [step];
  });
}
