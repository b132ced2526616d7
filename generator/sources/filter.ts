import { nearestName } from '../../src/internal/nearest-name.js';
import { aString, listOf, type OptionRules } from '../../src/internal/options.js';
import type { ApiModel } from '../../src/schema/openapi/api-model.js';
import { type DynamicResource, modulePath, splitApiVersion } from '../../src/schema/resource.js';
import { SourceError } from '../errors.js';

/** Narrows a model to some kinds. With both lists, a kind must be in both. */
export interface KindFilter {
  /** API groups (`apps`, `core`), or single versions of them (`apps/v1`). */
  readonly groups?: readonly string[] | undefined;
  /** Kinds (`Deployment`), optionally with their group (`Event.events.k8s.io`), in any case. */
  readonly kinds?: readonly string[] | undefined;
}

export const filterRules: OptionRules = { groups: listOf(aString), kinds: listOf(aString) };

function groupName(apiVersion: string): string {
  return splitApiVersion(modulePath(apiVersion)).group;
}

/** Whether an entry of a group filter selects an API version. */
export function inGroup(apiVersion: string, group: string): boolean {
  const own = splitApiVersion(apiVersion).group;
  return [own, groupName(apiVersion), apiVersion, modulePath(apiVersion)].includes(group);
}

export function inGroups(apiVersion: string, { groups }: KindFilter): boolean {
  return !groups?.length || groups.some((group) => inGroup(apiVersion, group));
}

function isKind({ apiVersion, kind }: DynamicResource, name: string): boolean {
  const own = kind.toLowerCase();
  return [own, `${own}.${groupName(apiVersion)}`].includes(name.toLowerCase());
}

function noMatch(what: string, name: string, known: string[], context = ''): SourceError {
  const nearest = nearestName(name, [...new Set(known)]);
  const hint = nearest && nearest !== name ? `; did you mean "${nearest}"?` : '';
  return new SourceError(`the ${what} ${JSON.stringify(name)} matches nothing${context}${hint}`);
}

/** Throws unless each entry of a group filter selects one of the API versions. */
export function assertGroupsMatch(apiVersions: readonly string[], { groups }: KindFilter): void {
  const unused = groups?.find((group) => !apiVersions.some((one) => inGroup(one, group)));
  if (unused !== undefined) throw noMatch('group', unused, apiVersions.map(groupName));
}

/** The kinds that pass a filter. Each entry of the filter must match some of them. */
export function filterModel(model: ApiModel, filter: KindFilter): ApiModel {
  const { groups = [], kinds = [] } = filter;
  if (groups.length + kinds.length === 0) return model;
  const apiVersionsOf = (list: readonly DynamicResource[]): string[] =>
    list.map(({ apiVersion }) => apiVersion);
  assertGroupsMatch(apiVersionsOf(model.resources), filter);

  const candidates = model.resources.filter(({ apiVersion }) => inGroups(apiVersion, filter));
  const unused = kinds.find((name) => !candidates.some((resource) => isKind(resource, name)));
  if (unused !== undefined) {
    const known = candidates.map(({ kind }) => kind);
    throw noMatch('kind', unused, known, groups.length ? ` in ${groups.join(', ')}` : '');
  }
  const resources = candidates.filter(
    (resource) => kinds.length === 0 || kinds.some((name) => isKind(resource, name)),
  );
  const idle = groups.find((group) => !resources.some((one) => inGroup(one.apiVersion, group)));
  if (idle !== undefined) throw noMatch('group', idle, [], ` among ${kinds.join(', ')}`);
  return { resources, definitions: [] };
}
