import { groupItems } from '../fieldpath/element.js';
import { formatPath, type Path, type PathSegment } from '../fieldpath/path.js';
import { formatIssue } from '../internal/errors.js';
import { isList, isObject, type JsonObject } from '../internal/json.js';
import { isGranularList } from '../merge/field-set-of.js';
import { entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { cel } from '../validate/cel/index.js';
import { type PathIssue, toIssue } from '../validate/find-issues.js';
import { judge, type RuleResults } from '../validate/verdict.js';
import { objectsIn, partOf } from './object-parts.js';
import type { Route } from './route.js';
import { badRequest, invalid, refusal } from './status.js';
import type { AnyObject } from './store.js';
import { immutableIssues } from './update-rules.js';

/** A request's body with the name and namespace of its URL. Throws a 400 if it has others. */
export function addressed(route: Route, body: unknown): AnyObject {
  if (!isObject(body)) throw badRequest('the body is not an object');
  const { apiVersion = route.apiVersion, kind = route.kind } = body;
  if (apiVersion !== route.apiVersion || kind !== route.kind) {
    throw badRequest(`the body is not of the kind ${route.kind} in ${route.apiVersion}`);
  }
  const { namespace, ...metadata } = isObject(body.metadata) ? body.metadata : ({} as JsonObject);
  if (route.name !== undefined && metadata.name !== route.name) {
    const given = JSON.stringify(metadata.name ?? '');
    throw badRequest(`the name of the object (${given}) does not match the name on the URL`);
  }
  if (route.namespace !== undefined) {
    if (namespace && namespace !== route.namespace) {
      throw badRequest('the namespace of the object does not match the namespace on the URL');
    }
    metadata.namespace = route.namespace;
  }
  return { ...body, apiVersion: route.apiVersion, kind: route.kind, metadata };
}

/** The issues that a test finds in an object's lists and nulls, at any depth. */
function findEverywhere(
  test: (schema: Schema, value: unknown, inMetadata: boolean) => string | undefined,
  root: Schema,
  object: JsonObject,
): PathIssue[] {
  const issues: PathIssue[] = [];
  const path: PathSegment[] = [];
  const descend = (
    step: PathSegment,
    schema: Schema | undefined,
    value: unknown,
    inMetadata: boolean,
  ): void => {
    if (!schema) return;
    path.push(step);
    const message = test(schema, value, inMetadata);
    if (message) issues.push({ path: [...path], message });
    else visit(schema, value, inMetadata);
    path.pop();
  };
  const visit = (schema: Schema, value: unknown, inMetadata: boolean): void => {
    if (isList(value))
      value.forEach((item, index) => descend(index, itemSchema(schema), item, inMetadata));
    if (!isObject(value)) return;
    const isResource = path.length === 0 || schema.embedded === true;
    for (const name of Object.keys(value)) {
      if (typeof value[name] !== 'object') continue;
      descend(
        name,
        entrySchema(schema, name),
        value[name],
        inMetadata || (isResource && name === 'metadata'),
      );
    }
  };
  visit(root, object, false);
  return issues;
}

/** Pruning leaves null where it empties a container, and a custom resource may not hold that. */
function nullIssue(
  { nullable, type }: Schema,
  value: unknown,
  inMetadata: boolean,
): string | undefined {
  const isAllowed = nullable === true || type === 'any' || inMetadata;
  return value === null && !isAllowed ? `must be of type ${type}: "null"` : undefined;
}

function duplicateIssue(schema: Schema, value: unknown): string | undefined {
  const hasDuplicates =
    isGranularList(schema, value) && groupItems(schema, value).size < value.length;
  return hasDuplicates ? 'duplicate entries' : undefined;
}

/** The first field that a schema has no place for. An apply overlooks those in free-form objects. */
function findUnknown(schema: Schema, value: unknown, isApply: boolean): Path | undefined {
  if (typeof value !== 'object' || value === null || schema.type === 'any') return undefined;
  const isFreeForm = schema.open || !(schema.fields ?? schema.values ?? schema.items);
  if (isList(value) !== (schema.type === 'list') || (isApply && isFreeForm)) return undefined;
  for (const name of Object.keys(value)) {
    const field = isList(value) ? itemSchema(schema) : entrySchema(schema, name);
    const rest = field ? findUnknown(field, (value as JsonObject)[name], isApply) : [];
    if (rest) return [isList(value) ? Number(name) : name, ...rest];
  }
  return undefined;
}

/** Throws if a created, replaced or patched object has an unknown field, and the request is strict. */
export function checkKnownFields({ resource, query, verb }: Route, object: AnyObject): void {
  const path = query.fieldValidation === 'Strict' && findUnknown(resource.schema, object, false);
  if (!path) return;
  const message = `strict decoding error: unknown field "${formatPath(path)}"`;
  if (verb !== 'patch') throw badRequest(message);
  throw invalid({ resource, name: object.metadata.name ?? '' }, [{ path: 'patch', message }]);
}

/** Throws the server's 500 if a configuration has an unknown field, or two list items with one key. */
export function checkConfiguration(schema: Schema, config: JsonObject): void {
  const path = findUnknown(schema, config, true);
  const [issue] = path
    ? [{ path, message: 'field not declared in schema' }]
    : findEverywhere(duplicateIssue, schema, config);
  if (!issue) return;
  const message = `failed to create typed patch object: ${formatIssue(toIssue(issue))}`;
  throw refusal(500, 'InternalError', message);
}

function judgeWrite(
  { resource, subresource }: Route,
  next: AnyObject,
  live?: AnyObject,
): RuleResults {
  const write = { part: subresource === 'status' ? 'status' : 'main', previous: live } as const;
  // Only Go's own validation knows which fields a built-in kind needs.
  if (!resource.custom)
    return judge(resource, next, { ...write, as: 'partial', allowUnknown: true });
  const nulls = findEverywhere(nullIssue, resource.schema, next);
  return nulls.length > 0
    ? { issues: nulls, unevaluated: [] }
    : judge(resource, next, { ...write, cel });
}

/** A built-in kind may lack other required fields here, but the collector needs these. */
function ownerIssues(object: AnyObject): PathIssue[] {
  return objectsIn(object.metadata.ownerReferences).flatMap((owner, index) =>
    ['apiVersion', 'kind', 'name', 'uid']
      .filter((field) => owner[field] === undefined)
      .map((field) => ({
        path: ['metadata', 'ownerReferences', index, field],
        message: 'must not be empty',
      })),
  );
}

function metadataIssues(live: AnyObject, next: AnyObject): PathIssue[] {
  const issues: PathIssue[] = [];
  for (const field of ['uid', 'deletionTimestamp', 'deletionGracePeriodSeconds']) {
    if (partOf(next, 'metadata')[field] === partOf(live, 'metadata')[field]) continue;
    issues.push({ path: ['metadata', field], message: 'field is immutable' });
  }
  const held = new Set(live.metadata.finalizers);
  if (live.metadata.deletionTimestamp && next.metadata.finalizers?.some((one) => !held.has(one))) {
    const message = 'no new finalizers can be added if the object is being deleted';
    issues.push({ path: ['metadata', 'finalizers'], message });
  }
  return issues;
}

/**
 * Throws a 422 unless an object may be stored. Issues that the live object has already pass. Gives
 * a warning for each CEL rule that could not be evaluated.
 */
export function checkObject(route: Route, next: AnyObject, live?: AnyObject): string[] {
  const { issues, unevaluated } = judgeWrite(route, next, live);
  if (!route.resource.custom) issues.push(...ownerIssues(next));
  if (live) issues.push(...metadataIssues(live, next));
  if (live && !route.subresource) issues.push(...immutableIssues(route.resource, live, next));
  if (issues.length === 0) return unevaluated.map((each) => formatIssue(toIssue(each)));
  const causes = issues.map((issue) => ({ ...toIssue(issue), reason: issue.reason }));
  throw invalid({ resource: route.resource, name: next.metadata.name ?? '' }, causes);
}
