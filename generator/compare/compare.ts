import { ValidationError } from '../../src/internal/errors.js';
import { isList, isObject } from '../../src/internal/json.js';
import {
  aBoolean,
  aFunction,
  anObject,
  checkOptions,
  required,
} from '../../src/internal/options.js';
import type { WarningHandler } from '../../src/schema/openapi/api-model.js';
import { type DynamicResource, splitApiVersion } from '../../src/schema/resource.js';
import type { Schema } from '../../src/schema/schema.js';
import { isDeprecated } from '../emit/docs.js';
import { SourceError, warningsTo } from '../errors.js';
import {
  bundledApiVersions,
  bundledKinds,
  bundledTypeNames,
  bundledVersions,
  minorVersionOf,
} from '../sources/bundled.js';
import { filterModel, filterRules, type KindFilter } from '../sources/filter.js';
import type { ClusterConnection } from '../sources/load-cluster.js';
import {
  type ApiChange,
  type ChangeLocation,
  type Difference,
  missingFrom,
  settingChange,
} from './api-change.js';
import { ChangeCollector } from './change-collector.js';

/**
 * One side of a comparison: a bundled version such as `'1.34'`, one or several sources as for
 * `generate`, `'cluster'` for the current cluster, or `{ cluster }` with the options of `connect`.
 */
export type ApiSource = string | readonly string[] | { readonly cluster: ClusterConnection };

/** What to compare. A filter's entry must match something on one of the sides. */
export interface CompareOptions extends KindFilter {
  /** Lists only the changes that break something. */
  readonly breakingOnly?: boolean | undefined;
  /** Hears about odd schemas and unavailable APIs. By default they go to standard error. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

/** How two APIs differ. */
export interface Comparison {
  /** In the order of their first locations. */
  readonly changes: readonly ApiChange[];
  /** Whether any of them breaks something. */
  readonly breaking: boolean;
}

interface Side {
  readonly resources: readonly DynamicResource[];
  readonly unavailable?: readonly string[];
  readonly typeNames?: ReadonlyMap<unknown, string>;
}

const groupOf = (apiVersion: string): string => splitApiVersion(apiVersion).group;

function checkSource(source: unknown, path: string): void {
  if (isObject(source)) checkOptions(source, { cluster: required(anObject) });
  else if (!(isList(source) ? source : [source]).every((one) => typeof one === 'string' && one)) {
    const message = 'expected a version, a source, a list of sources or { cluster }';
    throw new ValidationError('comparison', [{ path, message }]);
  }
}

function connectionOf(source: ApiSource): ClusterConnection | undefined {
  if (source === 'cluster') return {};
  return typeof source === 'object' && 'cluster' in source ? source.cluster : undefined;
}

async function loadBundled(version: string): Promise<Side> {
  if (!bundledVersions.includes(version)) {
    throw new SourceError(
      `Kubernetes ${version} is not bundled, as ${bundledVersions.join(', ')} are; give its OpenAPI document, or ./${version} for a folder`,
    );
  }
  const kinds = bundledApiVersions(version).map((apiVersion) => bundledKinds(version, apiVersion));
  return {
    resources: (await Promise.all(kinds)).flat(),
    typeNames: await bundledTypeNames(version),
  };
}

/** @param other The other side, if it is known. Against CRDs, only their groups of a cluster count. */
async function loadSide(source: ApiSource, warn: WarningHandler, other?: Side): Promise<Side> {
  const connection = connectionOf(source);
  if (connection) {
    const { connectAndLoad } = await import('../sources/load-cluster.js');
    const crds = other?.resources.every(({ custom }) => custom) ? other.resources : undefined;
    const groups = crds && [...new Set(crds.map(({ apiVersion }) => groupOf(apiVersion)))];
    const model = await connectAndLoad(connection, { groups, mayLackGroups: true, warn });
    const isWanted = ({ apiVersion }: DynamicResource): boolean =>
      groups?.includes(groupOf(apiVersion)) ?? true;
    return { ...model, resources: model.resources.filter(isWanted) };
  }
  const version = typeof source === 'string' && minorVersionOf(source);
  if (version) return loadBundled(version);
  const { loadSources } = await import('../sources/load-sources.js');
  return loadSources([source as string | readonly string[]].flat(), { warn });
}

async function loadSides(
  old: ApiSource,
  current: ApiSource,
  warn: WarningHandler,
): Promise<[Side, Side]> {
  if (connectionOf(old) && !connectionOf(current)) {
    const after = await loadSide(current, warn);
    return [await loadSide(old, warn, after), after];
  }
  const before = await loadSide(old, warn);
  return [before, await loadSide(current, warn, before)];
}

/** The OpenAPI document in Kubernetes' own repository is published with every enum left out. */
function omitsEnums({ resources }: Side): boolean {
  const pod = resources.find(({ apiVersion, kind }) => apiVersion === 'v1' && kind === 'Pod');
  const policy = pod?.schema.fields?.().get('spec')?.fields?.().get('restartPolicy');
  return policy !== undefined && !policy.enum;
}

function endpointChanges(before: DynamicResource, after: DynamicResource): Difference[] {
  const features = ({ verbs, subresources }: DynamicResource): string[] => [
    ...verbs.map((verb) => `verb ${verb}`),
    ...subresources.map((name) => `subresource ${name}`),
  ];
  const [old, current] = [features(before), features(after)];
  const feature = (name: string, change: 'added' | 'removed', breaksCode: boolean): Difference => ({
    aspect: 'endpoint',
    change,
    message: `${name} ${change}`,
    breaks: breaksCode ? ['code'] : [],
  });
  // Once a status has its own endpoint, writes of it to the main one are ignored.
  const movesStatus = (name: string): boolean =>
    name === 'subresource status' && before.schema.fields?.().has('status') === true;
  return [
    ...settingChange('endpoint', 'scope', [before.scope, after.scope], ['objects', 'code']),
    ...settingChange('endpoint', 'plural', [before.plural, after.plural], ['objects', 'code']),
    ...missingFrom(old, current).map((name) => feature(name, 'removed', true)),
    ...missingFrom(current, old).map((name) => feature(name, 'added', movesStatus(name))),
  ];
}

const kindKey = ({ apiVersion, kind }: DynamicResource): string => `${groupOf(apiVersion)} ${kind}`;
const versionKey = ({ apiVersion, kind }: DynamicResource): string => `${apiVersion} ${kind}`;

/** Tells of a kind that one side lacks whether that side has other versions of it. */
function absenceFrom(
  { resources }: Side,
  change: 'added' | 'removed',
): (resource: DynamicResource) => Difference {
  const served = new Map<string, string[]>();
  for (const resource of resources) {
    const { version } = splitApiVersion(resource.apiVersion);
    served.set(kindKey(resource), [...(served.get(kindKey(resource)) ?? []), version].sort());
  }
  return (resource) => {
    const others = served.get(kindKey(resource));
    const aspect = others ? 'version' : 'kind';
    if (change === 'added') return { aspect, change, message: `${aspect} added`, breaks: [] };
    const message = others ? `version removed; use ${others.join(' or ')}` : 'kind removed';
    return { aspect, change, message, breaks: ['objects', 'code'] };
  };
}

function collectChanges(before: Side, after: Side, filter: KindFilter): ChangeCollector['changes'] {
  const unavailable = new Set([before, after].flatMap((side) => side.unavailable ?? []));
  const all = { resources: [...before.resources, ...after.resources], definitions: [] };
  const selected = new Set(filterModel(all, filter).resources.map(versionKey));
  const byKey = ({ resources }: Side): Map<string, DynamicResource> =>
    new Map(
      resources
        .filter((one) => selected.has(versionKey(one)) && !unavailable.has(one.apiVersion))
        .map((one) => [versionKey(one), one]),
    );
  const nameOf = ({ definition, fields }: Schema): string | undefined =>
    definition?.id.slice(definition.id.lastIndexOf('.') + 1) ??
    after.typeNames?.get(fields) ??
    before.typeNames?.get(fields);

  const collector = new ChangeCollector(nameOf);
  const [old, current] = [byKey(before), byKey(after)];
  const [added, removed] = [absenceFrom(before, 'added'), absenceFrom(after, 'removed')];
  for (const [key, was] of old) if (!current.has(key)) collector.addToKind(was, removed(was));
  for (const [key, now] of current) {
    const was = old.get(key);
    if (!was) {
      collector.addToKind(now, added(now));
      continue;
    }
    if (isDeprecated(now.schema) && !isDeprecated(was.schema)) {
      collector.addToKind(now, {
        aspect: 'version',
        change: 'deprecated',
        message: 'version deprecated',
        breaks: [],
      });
    }
    for (const difference of endpointChanges(was, now)) collector.addToKind(now, difference);
    collector.compareSchemas(was, now);
  }
  return collector.changes;
}

function byLocation(left: ChangeLocation, right: ChangeLocation): number {
  const part = (['apiVersion', 'kind', 'path'] as const).find((name) => left[name] !== right[name]);
  return part === undefined ? 0 : left[part] < right[part] ? -1 : 1;
}

/**
 * Lists what changes between two APIs, and marks what breaks existing objects or code.
 *
 * @example
 * ```ts
 * const { changes, breaking } = await compare('cluster', 'config/crd');
 * if (breaking) throw new Error(changes.map(({ message }) => message).join('\n'));
 * ```
 */
export async function compare(
  old: ApiSource,
  current: ApiSource,
  options: CompareOptions = {},
): Promise<Comparison> {
  checkSource(old, 'old');
  checkSource(current, 'new');
  checkOptions(options, { ...filterRules, breakingOnly: aBoolean, onWarning: aFunction });
  if ([old, current].every((source) => [source].flat().includes('-'))) {
    throw new SourceError('standard input can be only one of the two sides');
  }
  const warn = warningsTo(options.onWarning);
  const [before, after] = await loadSides(old, current, warn);
  const skipsEnums = omitsEnums(before) !== omitsEnums(after);
  if (skipsEnums) warn('one side publishes no enums for built-in kinds, so those are not compared');
  const custom = new Set(
    after.resources.filter((one) => one.custom).map(({ apiVersion }) => apiVersion),
  );

  const changes = collectChanges(before, after, options).filter(
    ({ aspect, breaking, locations }) =>
      (breaking || !options.breakingOnly) &&
      !(skipsEnums && aspect === 'enum' && !custom.has(locations[0].apiVersion)),
  );
  for (const { locations } of changes) {
    locations.sort(
      (left, right) => left.path.length - right.path.length || byLocation(left, right),
    );
  }
  changes.sort((left, right) => byLocation(left.locations[0], right.locations[0]));
  return { changes, breaking: changes.some(({ breaking }) => breaking) };
}
