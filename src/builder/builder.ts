import { itemIdentity } from '../fieldpath/element.js';
import { ValidationError } from '../internal/errors.js';
import {
  cloneJson,
  equalJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
} from '../internal/json.js';
import { mergeValues } from '../merge/merge.js';
import type { BuilderOf, OwnerReference, Resource, Scope } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { BuilderState, stateOf } from './builder-state.js';
import type { Owner } from './builder-types.js';
import { originOf, setOrigin } from './origin.js';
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
class BaseBuilder {
  declare readonly schema: Schema;
  declare readonly resource: Resource | undefined;
  /** Makes a builder of the same type. */
  declare readonly '~create': Create;
  declare '~state': BuilderState;

  build(): JsonObject {
    const data = cloneJson(this.toJSON());
    const origin = originOf(this);
    if (origin) setOrigin(data, origin);
    return data;
  }

  toJSON(): JsonObject {
    return this['~state'].data();
  }

  with(fields: unknown): BaseBuilder {
    const data = dataOf(fields);
    if (!isObject(data)) throw new TypeError('with() takes an object of fields.');
    let state = this['~state'];
    for (const name of Object.keys(data)) {
      state = merge(state, name, fieldSchema(this, name), data[name]);
    }
    // An extraction that is merged into a new builder can be as stale as one applied directly.
    if (state !== this['~state']) state.origin ??= originOf(fields);
    return this['~create'](state);
  }

  without(...fields: string[]): BaseBuilder {
    return this['~create'](
      fields.reduce((state, name) => state.with(name, undefined), this['~state']),
    );
  }

  withoutItem(name: string, item: unknown): BaseBuilder {
    const state = this['~state'];
    const rest = removeItem(fieldSchema(this, name), name, state.get(name), item);
    return this['~create'](state.with(name, rest));
  }
}

type Create = (state: BuilderState) => BaseBuilder;
type Setter = (this: BaseBuilder, ...values: unknown[]) => BaseBuilder;

function fieldSchema(builder: BaseBuilder, name: string): Schema {
  return entrySchema(builder.schema, name) ?? anySchema;
}

/** A builder's data is safe to share. Anything else is copied, since its owner may change it. */
function dataOf(value: unknown): unknown {
  if (typeof value !== 'object') return value;
  return stateOf(value)?.data() ?? cloneJson(value);
}

function merge(state: BuilderState, name: string, schema: Schema, value: unknown): BuilderState {
  if (value === undefined) return state;
  // The server would keep a map's entries under a null, but here the caller asks for null itself.
  if (typeof value !== 'object' || value === null) return state.with(name, value);
  const current = state.get(name);
  return state.with(name, current === undefined ? value : mergeValues(schema, current, value));
}

const noFields: JsonObject = {};

function nestedState(state: BuilderState, name: string): BuilderState {
  const current = state.get(name);
  return new BuilderState(isObject(current) ? current : noFields);
}

function edit(state: BuilderState, name: string, nested: Create, change: unknown): BuilderState {
  const result = stateOf(
    (change as (builder: BaseBuilder) => unknown)(nested(nestedState(state, name))),
  );
  if (result) return state.with(name, result.data());
  const message = 'expected the callback to return its builder; builders never change in place';
  throw new ValidationError('builder callback', [{ path: name, message }]);
}

function setterFor(name: string, schema: Schema, create: Create): Setter {
  if (schema.type === 'list') {
    return function (...items) {
      const isNull = schema.nullable && items.length === 1 && items[0] === null;
      return create(merge(this['~state'], name, schema, isNull ? null : items.map(dataOf)));
    };
  }
  let nested: Create | undefined;
  return function (value) {
    const state = this['~state'];
    if (typeof value !== 'function') return create(merge(state, name, schema, dataOf(value)));
    return create(edit(state, name, (nested ??= builderCreator(schema)), value));
  };
}

function shortcuts(metadata: Schema, create: Create): Record<string, Setter> {
  const createMetadata = builderCreator(metadata);
  const shortcut = (setter: string): Setter =>
    function (...values) {
      const state = this['~state'];
      const before = createMetadata(nestedState(state, 'metadata'));
      const after =
        (before as unknown as Record<string, Setter>)[setter]?.apply(before, values) ?? before;
      if (after['~state'] === before['~state']) return this;
      return create(state.with('metadata', after.toJSON()));
    };
  const addReferences = shortcut('withOwnerReferences');
  const setNamespace = shortcut('withNamespace');
  const withController: Setter = function (owner) {
    const own = this['~state'].get('metadata');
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

function defineBuilders(schema: Schema, resource?: Resource): Create {
  const prototype = Object.create(BaseBuilder.prototype) as Record<PropertyKey, unknown>;
  // A subclass would do the same, but one constructor that serves many classes is slow.
  const create: Create = (state) => {
    const builder = Object.create(prototype) as BaseBuilder;
    builder['~state'] = state;
    return builder;
  };
  for (const [name, field] of schema.fields?.() ?? []) {
    const exception = schema.setters && (getEntry(schema.setters, name) as string | undefined);
    prototype[exception ?? plainSetterName(name)] = setterFor(name, field, create);
  }
  const metadata = hasObjectMeta(schema) && entrySchema(schema, 'metadata');
  Object.assign(prototype, metadata && shortcuts(metadata, create), {
    schema,
    resource,
    '~create': create,
  });
  // With a tag, a builder that is nested in a literal is not copied as if it were an empty object.
  prototype[Symbol.toStringTag] = 'Builder';
  return create;
}

const creators = new WeakMap<object, Create>();

function cachedCreator(key: object, schema: Schema, resource?: Resource): Create {
  let found = creators.get(key);
  if (!found) creators.set(key, (found = defineBuilders(schema, resource)));
  return found;
}

/** Makes a type's builders. Fields that refer to one type have its `fields` in common. */
export function builderCreator(schema: Schema): Create {
  return cachedCreator(schema.fields ?? schema, schema);
}

/** A builder of a kind that holds `data`, which the caller must not change afterwards. */
export function builderFor<R extends Resource>(resource: R, data: JsonObject): BuilderOf<R> {
  return cachedCreator(resource, resource.schema, resource)(new BuilderState(data));
}
