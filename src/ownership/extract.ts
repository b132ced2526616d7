import { builderFor } from '../builder/builder.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { readFieldsV1 } from '../fieldpath/fields-v1.js';
import { formatPath } from '../fieldpath/path.js';
import { cloneJson, type JsonObject } from '../internal/json.js';
import { checkOptions } from '../internal/options.js';
import { applyConfiguration } from '../merge/apply.js';
import { compareValues } from '../merge/compare.js';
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
import { isSecret } from '../validate/secrets.js';
import { type Applier, entryOf, otherEntries } from './applier.js';
import { checkKind } from './check-kind.js';
import { ownedPart } from './owned-part.js';
import { OwnershipError } from './ownership-error.js';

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
