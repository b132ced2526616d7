import { builderFor } from '../builder/builder.js';
import { setOrigin } from '../builder/origin.js';
import { groupItems, itemKey } from '../fieldpath/element.js';
import { FieldSet, readFieldsV1 } from '../fieldpath/field-set.js';
import { formatPath } from '../fieldpath/path.js';
import {
  cloneJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { stderrLogger } from '../internal/logger.js';
import { aFunction, checkOptions, oneOf } from '../internal/options.js';
import { isPartial } from '../internal/partial-objects.js';
import { isSecret } from '../internal/secrets.js';
import { currentScope } from '../internal/work-scope.js';
import { applyConfiguration } from '../merge/apply.js';
import { compareValues } from '../merge/compare.js';
import { isGranularList, isGranularObject } from '../merge/field-set-of.js';
import { readManagers } from '../merge/managers.js';
import { ignoredFields } from '../merge/write.js';
import {
  type BuilderOf,
  describeObject,
  type FeatureOf,
  type FullOf,
  type KubeObject,
  type Resource,
} from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { rulesOf } from '../schema/server-rules.js';
import {
  type Applier,
  checkKind,
  entryOf,
  fieldsOf,
  otherEntries,
  OwnershipError,
} from './applier.js';

/** A value in an object, and who owns what in it. */
interface Ownership {
  readonly schema: Schema;
  /** What the manager owns there, and what everyone else does. */
  readonly own: FieldSet;
  readonly others: FieldSet;
  /** Go types hold it, as they do built-in kinds and the metadata of any resource. */
  readonly isGoTyped: boolean;
}

/**
 * The server drops empty values, yet they stay owned. For a scalar or a struct only null is sure to
 * be dropped again: `false` or `0` would be stored if the field is a pointer.
 */
function droppedValue({ schema, own, others, isGoTyped }: Ownership): unknown {
  // Sending the field counts as adding it, which would conflict with its other owners.
  if (own.children.size > 0 || !others.isEmpty) return undefined;
  if (!isGoTyped) return schema.type === 'any' && !schema.nullable ? null : undefined;
  if (schema.type === 'list' && !schema.listType) return [];
  return schema.values ? {} : null;
}

function ownedValue(ownership: Ownership, live: unknown): unknown {
  if (live === undefined) return droppedValue(ownership);
  if (isGranularList(ownership.schema, live)) return ownedItems(ownership, live);
  if (!isGranularObject(ownership.schema, live)) return live;
  const owned = ownedEntries(ownership, live);
  return ownership.own.member || Object.keys(owned).length > 0 ? owned : undefined;
}

function ownedEntries(parent: Ownership, live: JsonObject): JsonObject {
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

function ownedItems(
  { schema: list, own, others, isGoTyped }: Ownership,
  live: unknown[],
): unknown[] {
  const owned: unknown[] = [];
  for (const [element, [item, ...duplicates]] of groupItems(list, live)) {
    const below = own.child(element);
    if (below.isEmpty) continue;
    const key = itemKey(list, item);
    if (key && duplicates.length > 0) {
      const where = formatPath([{ key }]);
      throw new OwnershipError(`The object has several items ${where}, which no apply can hold.`);
    }
    const ownership = {
      schema: itemSchema(list),
      own: below.asMember(),
      others: others.child(element),
      isGoTyped,
    };
    const part = ownedValue(ownership, item);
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
  /** Hears of owned fields that cannot be read back. The default is a reconcile's logger, else stderr. */
  readonly onWarning?: (message: string) => void;
}

/** The fields that can have an owner although an apply never stores them. */
function unstoredFields(resource: Resource, { subresource }: Applier): FieldSet {
  const paths = [
    ...(subresource && rulesOf(resource).statusTracksDropped ? [['metadata']] : []),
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
  return compareValues(resource.schema, before.object, after.object).removed.outside(
    unstoredFields(resource, applier),
  );
}

/** What an applier owns in an object, as a configuration that gives it the same ownership. */
export function ownedConfiguration(
  resource: Resource,
  live: KubeObject,
  applier: Applier,
): JsonObject {
  const { apiVersion, kind } = resource;
  const { name, namespace, uid } = live.metadata;
  const root = {
    schema: { ...resource.schema, embedded: true },
    own: fieldsOf(live, applier).outside(unstoredFields(resource, applier)),
    others: FieldSet.unionOf(
      otherEntries(live, applier).map(({ fieldsV1 }) => readFieldsV1(fieldsV1)),
    ),
    isGoTyped: !resource.custom,
  };
  const { metadata, ...rest } = ownedEntries(root, { ...live });
  return cloneJson({
    apiVersion,
    kind,
    metadata: { name, namespace, uid, ...(metadata as JsonObject | undefined) },
    ...rest,
  });
}

/** Field names differ between versions, so an entry can be read only at its own. */
function otherVersion(
  resource: Resource,
  live: KubeObject,
  manager: string,
  version: string,
): string {
  // The server keeps the old entries if even one still names a version that it cannot convert to.
  const repair = (live.metadata.managedFields ?? []).flatMap(({ apiVersion }, index) => {
    const path = `/metadata/managedFields/${index}/apiVersion`;
    return apiVersion === version
      ? [
          { op: 'test', path, value: version },
          { op: 'replace', path, value: resource.apiVersion },
        ]
      : [];
  });
  return (
    `"${manager}" applied ${describeObject(resource, live)} as ${version}, whose fields may differ ` +
    `from those of ${resource.apiVersion}. If the cluster still serves ${version}, read it and ` +
    `extract at that version. If not, apply the whole configuration once as ${resource.apiVersion}, ` +
    `or, where the two have the same fields, send this JSON Patch: ${JSON.stringify(repair)}`
  );
}

/** Throws unless an object shows what an applier owns in it. */
function checkExtractable(resource: Resource, live: KubeObject, applier: Applier): void {
  const { manager } = applier;
  checkKind(resource, live);
  if (!manager) throw new OwnershipError('Name the field manager whose fields to extract.');
  const subject = describeObject(resource, live);
  if (!live.metadata.managedFields?.length) {
    throw new OwnershipError(
      `${subject} has no managedFields, so what "${manager}" owns is unknown. ` +
        'Pass the object as the server returns it.',
    );
  }
  const entry = entryOf(live, applier);
  if (entry && entry.apiVersion !== resource.apiVersion) {
    throw new OwnershipError(otherVersion(resource, live, manager, entry.apiVersion ?? ''));
  }
  // The server drops only empty values, so a copy that lacks such a part altogether was cut down.
  const own = fieldsOf(live, applier).outside(unstoredFields(resource, applier));
  const isCut = ['spec', 'data', 'status'].some(
    (name) => !(name in live) && own.at([name]).children.size > 0,
  );
  if (isCut || isPartial(live)) {
    throw new OwnershipError(
      `${subject} lacks some of its fields, as objects do under metadataOnly or transform, and ` +
        'applying an extraction would delete those. Read the whole object with client.get.',
    );
  }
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
  checkOptions(options, { subresource: oneOf('status', 'scale'), onWarning: aFunction });
  const applier = { manager, subresource: options.subresource };
  checkExtractable(resource, live, applier);
  const subject = describeObject(resource, live);
  if (isSecret(resource) && entryOf(live, applier)?.fieldsV1?.['f:stringData']) {
    const message = `"${manager}" applied stringData to ${subject}, which cannot be recovered; apply data.`;
    if (options.onWarning) options.onWarning(message);
    else (currentScope()?.logger ?? stderrLogger).warn({}, message);
  }
  const config = ownedConfiguration(resource, live, applier);
  const [lost] = lostFields(resource, live, applier, config).paths();
  if (lost) {
    throw new OwnershipError(
      `Applying what "${manager}" owns in ${subject} would delete ${formatPath(lost)}: ` +
        'no configuration can say what the manager owns there.',
    );
  }
  const builder = builderFor(resource, config);
  setOrigin(builder as object, Object.isFrozen(live) ? live : cloneJson(live));
  return builder;
}
