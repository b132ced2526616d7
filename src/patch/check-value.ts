import type { Path, PathSegment } from '../fieldpath/path.js';
import { isList, isPlainObject, type JsonObject, setEntry } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { findIssues } from '../validate/find-issues.js';
import { stepTo } from '../validate/list-keys.js';
import { isSecret } from '../internal/secrets.js';
import { unknownField } from '../validate/wording.js';
import type { PatchForm } from './patch-form.js';
import { isDirective } from './strategic/lists.js';

/** Which fields may be in a patch although the schema does not know them. */
export type UnknownFields = 'none' | 'extensions' | 'all';

/** What the checks of one patch share. */
export interface CheckContext {
  readonly resource: Resource;
  readonly form: PatchForm;
  readonly unknownFields: UnknownFields;
  report(path: Path, message: string): void;
  /** Notes that the server may get this patch wrong, depending on what the object holds. */
  dependsOnObject(): void;
}

/** What to say about a directive that the server would take for data. */
export function misplacedDirective({ form }: CheckContext): string {
  return form === 'strategic'
    ? 'this list is replaced whole, so directives inside it have no effect'
    : 'this directive makes the body look like a strategic merge patch; in a merge patch, ' +
        'null deletes and lists are replaced (a JSON Patch can store such a name as data)';
}

function allowsUnknown({ unknownFields }: CheckContext, name: string): boolean {
  return unknownFields === 'extensions' ? /^x-(?!kubernetes-)/.test(name) : unknownFields === 'all';
}

/** Reports a field that an object's schema lacks, unless it is allowed. Returns whether it is. */
export function checkUnknownField(
  schema: Schema,
  name: string,
  path: Path,
  context: CheckContext,
): boolean {
  if (allowsUnknown(context, name)) return true;
  context.report([...path, name], unknownField(schema, name)(String));
  return false;
}

/** Reports what is wrong in a patch alone, and leaves it out, as it does allowed unknown fields. */
function plainData(schema: Schema, value: unknown, path: Path, context: CheckContext): unknown {
  const inner = (part: Schema, entry: unknown, step: PathSegment, isField: boolean): unknown => {
    if (typeof entry !== 'object') return entry;
    if (entry !== null) return plainData(part, entry, [...path, step], context);
    if (!isField && !context.resource.custom && !part.nullable && part.type !== 'any') {
      context.report([...path, step], 'null deletes nothing here, and is stored as an empty value');
    }
    return entry;
  };
  if (isList(value)) {
    const item = itemSchema(schema);
    return value.map((each, index) => inner(item, each, stepTo(schema, each, index), false));
  }
  if (!isPlainObject(value)) return value;
  const data: JsonObject = {};
  for (const [name, entry] of Object.entries(value)) {
    const known = entrySchema(schema, name);
    const isField = !known || schema.fields?.().has(name) === true;
    if (isDirective(name) && context.form !== 'json' && !(known && isField)) {
      context.report([...path, name], misplacedDirective(context));
    } else if (known || schema.type !== 'object' || !allowsUnknown(context, name)) {
      setEntry(data, name, inner(known ?? anySchema, entry, name, isField));
    } else checkValue(anySchema, entry, [...path, name], context, 'part');
  }
  return data;
}

/** Checks a value that a patch stores as it is, or with `part` one that only names an item. */
export function checkValue(
  schema: Schema,
  value: unknown,
  path: Path,
  context: CheckContext,
  extent: 'whole' | 'part',
): void {
  const { resource } = context;
  const issues = findIssues(schema, plainData(schema, value, path, context), {
    mode: extent === 'whole' ? 'full' : 'partial',
    custom: resource.custom && path[0] !== 'metadata',
    secret: isSecret(resource),
    path,
  });
  for (const issue of issues) context.report(issue.path, issue.message);
}
