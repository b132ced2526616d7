import { builderFor } from '../builder/builder.js';
import { groupItems } from '../fieldpath/element.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { readFieldsV1 } from '../fieldpath/fields-v1.js';
import { itemKey } from '../fieldpath/list-item.js';
import { formatPath } from '../fieldpath/path.js';
import {
  cloneJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { checkOptions } from '../internal/options.js';
import { applyConfiguration } from '../merge/apply.js';
import { compareValues } from '../merge/compare.js';
import { isGranularList, isGranularObject } from '../merge/field-set-of.js';
import { readManagers } from '../merge/managers.js';
import { ignoredFields, statusStoresMetadata } from '../merge/untracked.js';
import {
  type BuilderOf,
  describeObject,
  type FeatureOf,
  type FullOf,
  type KubeObject,
  type Resource,
} from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { isSecret } from '../validate/secrets.js';
import { type Applier, checkKind, entryOf, otherEntries, OwnershipError } from './applier.js';

/** One place in an object. */
interface Place {
  readonly schema: Schema;
  /** What the manager owns there, and what everyone else does. */
  readonly own: FieldSet;
  readonly others: FieldSet;
  /** Go types hold it, as they do built-in kinds and the metadata of any resource. */
  readonly isGoTyped: boolean;
}

/** The part of an object that a manager owns, such that applying it gives the same ownership. */
export function ownedPart(
  resource: Resource,
  live: KubeObject,
  own: FieldSet,
  others: FieldSet,
): JsonObject {
  const schema = { ...resource.schema, embedded: true };
  return ownedEntries({ schema, own, others, isGoTyped: !resource.custom }, { ...live });
}

/**
 * The server drops empty values, yet they stay owned. For a scalar or a struct only null is sure to
 * be dropped again: `false` or `0` would be stored if the field is a pointer.
 */
function droppedValue({ schema, own, others, isGoTyped }: Place): unknown {
  // Sending the field counts as adding it, which would conflict with its other owners.
  if (own.children.size > 0 || !others.isEmpty) return undefined;
  if (!isGoTyped) return schema.type === 'any' && !schema.nullable ? null : undefined;
  if (schema.type === 'list' && !schema.listType) return [];
  return schema.values ? {} : null;
}

function ownedValue(place: Place, live: unknown): unknown {
  if (live === undefined) return droppedValue(place);
  if (isGranularList(place.schema, live)) return ownedItems(place, live);
  if (!isGranularObject(place.schema, live)) return live;
  const owned = ownedEntries(place, live);
  return place.own.member || Object.keys(owned).length > 0 ? owned : undefined;
}

function ownedEntries(parent: Place, live: JsonObject): JsonObject {
  const owned: JsonObject = {};
  for (const [element, own] of parent.own.children) {
    if (!element.startsWith('f:')) continue;
    const name = element.slice(2);
    const schema = entrySchema(parent.schema, name) ?? anySchema;
    const isGoTyped = parent.isGoTyped || (name === 'metadata' && parent.schema.embedded === true);
    const stored = getEntry(live, name);
    let value = ownedValue(
      { schema, own, others: parent.others.child(element), isGoTyped },
      stored,
    );
    // In a declared field an empty list owns nothing. Null owns the list, and leaves its items.
    const ownsListAlone = schema.listType && own.children.size === 0 && isList(stored);
    if (ownsListAlone && stored.length > 0 && parent.schema.fields?.().has(name)) value = null;
    if (value !== undefined) setEntry(owned, name, value);
  }
  return owned;
}

function ownedItems({ schema: list, own, others, isGoTyped }: Place, live: unknown[]): unknown[] {
  const owned: unknown[] = [];
  for (const [element, [item, ...duplicates]] of groupItems(list, live)) {
    const below = own.child(element);
    if (below.isEmpty) continue;
    const key = itemKey(list, item);
    if (key && duplicates.length > 0) {
      const where = formatPath([{ key }]);
      throw new OwnershipError(`The object has several items ${where}, which no apply can hold.`);
    }
    const place = {
      schema: itemSchema(list),
      own: below.asMember(),
      others: others.child(element),
      isGoTyped,
    };
    const part = ownedValue(place, item);
    // Naming an item that holds nothing of the manager's would claim it.
    if (!below.member && isObject(part) && Object.keys(part).length === 0) continue;
    owned.push(key && isObject(part) ? { ...neededKey(list, key), ...part } : part);
  }
  return owned;
}

/** A key field that has its default is implied, and naming it would claim it. */
function neededKey({ keyDefaults = {} }: Schema, key: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(key).filter(([name, value]) => value !== getEntry(keyDefaults, name)),
  );
}

/** Options of `extract`. */
export interface ExtractOptions<R extends Resource = Resource> {
  /** Extracts what the manager applied to this subresource, rather than to the main resource. */
  readonly subresource?: Extract<FeatureOf<R>, 'status' | 'scale'>;
  /** Hears of owned fields that cannot be read back. The default is `process.emitWarning`. */
  readonly onWarning?: (message: string) => void;
}

/** The fields that can have an owner although an apply never stores them. */
function unstoredFields(resource: Resource, { subresource }: Applier): FieldSet {
  const paths = [
    ...(subresource && !statusStoresMetadata(resource) ? [['metadata']] : []),
    ...(isSecret(resource) ? [['stringData']] : []),
  ];
  return ignoredFields(resource, subresource).union(FieldSet.of(...paths));
}

/** What applying a configuration would remove. Ownership of some empty values cannot be restated. */
function lostFields(
  resource: Resource,
  live: KubeObject,
  applier: Applier,
  config: JsonObject,
): FieldSet {
  const { managedFields, ...metadata } = live.metadata;
  const before = { object: { ...live, metadata }, managers: readManagers(managedFields) };
  const write = { resource, manager: applier.manager, subresource: applier.subresource ?? '' };
  const after = applyConfiguration(before, config, write);
  return compareValues(resource.schema, before.object, after.object).removed;
}

/** The configuration that an applier last applied, as far as the object shows it. */
function extractData(resource: Resource, live: KubeObject, applier: Applier): JsonObject {
  const { apiVersion, kind } = resource;
  const { name, namespace, uid } = live.metadata;
  const entry = entryOf(live, applier);
  if (entry && entry.apiVersion !== apiVersion) {
    throw new OwnershipError(
      `"${applier.manager}" applied ${describeObject(resource, live)} as ${entry.apiVersion ?? ''}, whose ` +
        `fields may differ from those of ${apiVersion}. Read it and extract at that version.`,
    );
  }
  const unstored = unstoredFields(resource, applier);
  const own = readFieldsV1(entry?.fieldsV1).outside(unstored);
  const others = otherEntries(live, applier).map(({ fieldsV1 }) => readFieldsV1(fieldsV1));
  const { metadata, ...rest } = ownedPart(resource, live, own, FieldSet.unionOf(others));
  const config = cloneJson({
    apiVersion,
    kind,
    metadata: { name, namespace, uid, ...(metadata as JsonObject | undefined) },
    ...rest,
  });
  const [lost] = lostFields(resource, live, applier, config).outside(unstored).paths();
  if (!lost) return config;
  throw new OwnershipError(
    `Applying what "${applier.manager}" owns in ${describeObject(resource, live)} would delete ` +
      `${formatPath(lost)}: no configuration can say what the manager owns there.`,
  );
}

/**
 * A builder that holds only what one manager has applied to an object. Applying it unchanged changes
 * nothing. It carries the object's `uid`, so it cannot bring a deleted object back.
 *
 * @throws `OwnershipError` if the object has no `managedFields`, or the manager applied it at another
 * API version.
 * @example
 * ```ts
 * await client.apply(extract(StatefulSet, live, 'db-operator').withLabels({ tier: 'gold' }));
 * ```
 */
export function extract<R extends Resource>(
  resource: R,
  live: FullOf<NoInfer<R>>,
  manager: string,
  options: ExtractOptions<NoInfer<R>> = {},
): BuilderOf<R> {
  checkOptions(options, ['subresource', 'onWarning']);
  checkKind(resource, live);
  const subject = describeObject(resource, live);
  if (!manager) throw new OwnershipError('Name the field manager whose fields to extract.');
  if (!live.metadata.managedFields?.length) {
    throw new OwnershipError(
      `${subject} has no managedFields, so what "${manager}" owns is unknown. ` +
        'Pass the object as the server returns it.',
    );
  }
  const applier = { manager, subresource: options.subresource };
  if (isSecret(resource) && entryOf(live, applier)?.fieldsV1?.['f:stringData']) {
    const warn = options.onWarning ?? ((message: string) => process.emitWarning(message));
    warn(`"${manager}" applied stringData to ${subject}, which cannot be recovered; apply data.`);
  }
  return builderFor(resource, extractData(resource, live, applier));
}
