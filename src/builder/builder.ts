import { itemIdentity } from '../fieldpath/list-item.js';
import { ValidationError } from '../internal/errors.js';
import {
  cloneJson,
  equalJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { mergeValues } from '../merge/merge.js';
import type { BuilderOf, OwnerReference, Resource, Scope } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import type { Owner } from './builder-types.js';
import { OriginHolder, originOf, setOrigin } from './origin.js';
import { hasObjectMeta, plainSetterName, shortcutFields } from './setter-names.js';

/**
 * The reference that makes `owner` the controller of an object in the given namespace. It refuses
 * what the server would store and the garbage collector would then get wrong: it deletes an object
 * whose owner is in another namespace, and never collects a cluster-scoped one whose owner has one.
 */
export function controllerReference(
  owner: Owner,
  namespace: unknown,
  scope: Scope | undefined,
): OwnerReference {
  const { apiVersion, kind, metadata } = owner;
  const refuse = (path: string, message: string): never => {
    throw new ValidationError(`owner ${kind} ${metadata.name ?? ''}`, [{ path, message }]);
  };
  const missing = 'it is missing; pass the owner as the server returned it';
  if (metadata.namespace && scope === 'Cluster') {
    refuse('metadata.namespace', 'the owner of a cluster-scoped object must be cluster-scoped too');
  }
  if (metadata.namespace && typeof namespace === 'string' && metadata.namespace !== namespace) {
    refuse('metadata.namespace', `an owner must be in its object's namespace, "${namespace}"`);
  }
  return {
    apiVersion,
    kind,
    name: metadata.name ?? refuse('metadata.name', missing),
    uid: metadata.uid ?? refuse('metadata.uid', missing),
    controller: true,
    blockOwnerDeletion: true,
  };
}

function itemMatcher(list: Schema, field: string, wanted: unknown): (item: unknown) => boolean {
  const { keys, keyDefaults = {} } = list;
  if (!keys) {
    if (isObject(wanted) || itemSchema(list).type !== 'object') {
      return (item) => equalJson(item, wanted);
    }
    throw new TypeError(`The items of "${field}" have no key, so give the whole item to remove.`);
  }
  const [only, other] =
    keys.length > 1 ? keys.filter((key) => !Object.hasOwn(keyDefaults, key)) : keys;
  const key = isObject(wanted) || !only || other ? wanted : { [only]: wanted };
  const identity = itemIdentity(list, key);
  if (identity !== undefined) return (item) => itemIdentity(list, item) === identity;
  throw new TypeError(`An item of "${field}" is named by an object with ${keys.join(' and ')}.`);
}

/** A list or a map without one of its items, or `undefined` if that was its last. */
export function removeItem(schema: Schema, field: string, value: unknown, item: unknown): unknown {
  if (isList(value)) {
    const matches = itemMatcher(schema, field, item);
    const kept = value.filter((candidate) => !matches(candidate));
    return kept.length === 0 && value.length > 0 ? undefined : kept;
  }
  if (!isObject(value) || !Object.hasOwn(value, String(item))) return value;
  const { [String(item)]: removed, ...kept } = value;
  return Object.keys(kept).length > 0 ? kept : undefined;
}

/** The one runtime behind every generated builder interface. Builders share data and never change it. */
class BaseBuilder extends OriginHolder {
  declare readonly schema: Schema;
  declare readonly resource: Resource | undefined;
  declare readonly ['constructor']: BuilderClass;
  readonly #data: JsonObject;

  constructor(data: JsonObject, derivedFrom?: BaseBuilder) {
    super(derivedFrom);
    this.#data = data;
  }

  build(): JsonObject {
    const data = cloneJson(this.#data);
    const origin = originOf(this);
    if (origin) setOrigin(data, origin);
    return data;
  }

  toJSON(): JsonObject {
    return this.#data;
  }

  with(fields: unknown): BaseBuilder {
    const data = dataOf(fields);
    if (!isObject(data)) throw new TypeError('with() takes an object of fields.');
    const merged = Object.keys(data).reduce<BaseBuilder>(
      (builder, name) => merge(builder, name, fieldSchema(this, name), data[name]),
      this,
    );
    // An extraction that is merged into a new builder can be as stale as one applied directly.
    const origin = originOf(this) ?? originOf(fields);
    if (origin && merged !== this) setOrigin(merged, origin);
    return merged;
  }

  without(...fields: string[]): BaseBuilder {
    return fields.reduce<BaseBuilder>((builder, name) => replace(builder, name, undefined), this);
  }

  withoutItem(name: string, item: unknown): BaseBuilder {
    const value = getEntry(this.#data, name);
    return replace(this, name, removeItem(fieldSchema(this, name), name, value, item));
  }
}

type BuilderClass = new (data: JsonObject, derivedFrom?: BaseBuilder) => BaseBuilder;
type Setter = (this: BaseBuilder, ...values: unknown[]) => BaseBuilder;

function fieldSchema(builder: BaseBuilder, name: string): Schema {
  return entrySchema(builder.schema, name) ?? anySchema;
}

/** A builder's data is safe to share. Anything else is copied, since its owner may change it. */
function dataOf(value: unknown): unknown {
  return value instanceof BaseBuilder ? value.toJSON() : cloneJson(value);
}

function replace(builder: BaseBuilder, name: string, value: unknown): BaseBuilder {
  const data = { ...builder.toJSON() };
  if (value === undefined) delete data[name];
  else setEntry(data, name, value);
  return new builder.constructor(data, builder);
}

function merge(builder: BaseBuilder, name: string, schema: Schema, value: unknown): BaseBuilder {
  if (value === undefined) return builder;
  // The server would keep a map's entries under a null, but here the caller asks for null itself.
  if (value === null) return replace(builder, name, null);
  return replace(builder, name, mergeValues(schema, getEntry(builder.toJSON(), name), value));
}

function edit(builder: BaseBuilder, name: string, Nested: BuilderClass, change: unknown): unknown {
  const current = getEntry(builder.toJSON(), name);
  const start = new Nested(isObject(current) ? current : {});
  const result = (change as (nested: BaseBuilder) => unknown)(start);
  if (result instanceof BaseBuilder) return result.toJSON();
  const message = 'expected the callback to return its builder; builders never change in place';
  throw new ValidationError('builder callback', [{ path: name, message }]);
}

function setterFor(name: string, schema: Schema): Setter {
  if (schema.type === 'list') {
    return function (...items) {
      const isNull = schema.nullable && items.length === 1 && items[0] === null;
      return merge(this, name, schema, isNull ? null : items.map(dataOf));
    };
  }
  let Nested: BuilderClass | undefined;
  return function (value) {
    if (typeof value !== 'function') return merge(this, name, schema, dataOf(value));
    return replace(this, name, edit(this, name, (Nested ??= builderClass(schema)), value));
  };
}

function shortcuts(metadata: Schema): Record<string, Setter> {
  const Metadata = builderClass(metadata);
  const setters = Metadata.prototype as Record<string, Setter>;
  const shortcut = (setter: string): Setter =>
    function (...values) {
      const current = this.toJSON().metadata;
      const before = new Metadata(isObject(current) ? current : {});
      const after = setters[setter]?.apply(before, values) ?? before;
      return after === before ? this : replace(this, 'metadata', after.toJSON());
    };
  const addReferences = shortcut('withOwnerReferences');
  const setNamespace = shortcut('withNamespace');
  const withController: Setter = function (owner) {
    const { metadata: own } = this.toJSON();
    const namespace = isObject(own) ? own.namespace : undefined;
    const scope = this.resource?.scope;
    const owned = addReferences.call(this, controllerReference(owner as Owner, namespace, scope));
    // Left to the client's namespace, the object could end up away from its owner.
    const home = scope && !namespace ? (owner as Owner).metadata.namespace : undefined;
    return setNamespace.call(owned, home);
  };
  const names = shortcutFields.map(plainSetterName);
  return { ...Object.fromEntries(names.map((name) => [name, shortcut(name)])), withController };
}

function defineClass(schema: Schema, resource?: Resource): BuilderClass {
  const Builder = class extends BaseBuilder {};
  const prototype = Builder.prototype as unknown as Record<PropertyKey, unknown>;
  for (const [name, field] of schema.fields?.() ?? []) {
    const exception = schema.setters && (getEntry(schema.setters, name) as string | undefined);
    prototype[exception ?? plainSetterName(name)] = setterFor(name, field);
  }
  const metadata = hasObjectMeta(schema) && entrySchema(schema, 'metadata');
  Object.assign(prototype, metadata && shortcuts(metadata), { schema, resource });
  // With a tag, a builder that is nested in a literal is not copied as if it were an empty object.
  prototype[Symbol.toStringTag] = 'Builder';
  return Builder;
}

const classes = new WeakMap<object, BuilderClass>();

function cachedClass(key: object, schema: Schema, resource?: Resource): BuilderClass {
  let found = classes.get(key);
  if (!found) classes.set(key, (found = defineClass(schema, resource)));
  return found;
}

/** The class of a type's builders. Fields that refer to one type have its `fields` in common. */
export function builderClass(schema: Schema): BuilderClass {
  return cachedClass(schema.fields ?? schema, schema);
}

/** A builder of a kind that holds `data`, which the caller must not change afterwards. */
export function builderFor<R extends Resource>(resource: R, data: JsonObject): BuilderOf<R> {
  return new (cachedClass(resource, resource.schema, resource))(data);
}
