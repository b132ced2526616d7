import { nearestName } from '../../internal/nearest-name.js';
import { type Resource, splitApiVersion } from '../../schema/resource.js';
import { ApiError, UnknownKindError } from '../../transport/errors.js';
import type { CallOptions, Requester } from '../../transport/request.js';
import { discoverApis, type ServedApi, type ServedResource } from './served-apis.js';

interface NamedKind extends ServedResource {
  readonly apiVersion: string;
}

type KindNames = Omit<NamedKind, 'namespaced'>;

function fullNames({ name, kind, singularName }: KindNames): string[] {
  return [name, kind.toLowerCase(), ...(singularName ? [singularName] : [])];
}

function qualifiedName({ name, apiVersion }: NamedKind): string {
  const { group } = splitApiVersion(apiVersion);
  return group ? `${name}.${group}` : name;
}

/**
 * Whether an `apiVersion` fits what follows a name's first dot: `apps`, `v1.apps`, `v1.`, or with
 * `byPrefix` the start of a group, as in `role.rbac`.
 */
function fitsQualifier(
  apiVersion: string,
  qualifier: string | undefined,
  byPrefix: boolean,
): boolean {
  if (qualifier === undefined) return true;
  const { group, version } = splitApiVersion(apiVersion);
  return [group, `${version}.${group}`].some((whole) =>
    byPrefix ? whole.startsWith(qualifier) : whole === qualifier,
  );
}

function splitName(text: string): { name: string; qualifier: string | undefined } {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  return { name, qualifier: rest.length > 0 ? rest.join('.') : undefined };
}

/** The kinds that a name can mean for kubectl: a whole group before a prefix, full names before short. */
export function matchKinds<Kind extends KindNames>(text: string, kinds: readonly Kind[]): Kind[] {
  const { name, qualifier } = splitName(text);
  const tiers = [false, true].flatMap((byPrefix) => {
    const inGroup = kinds.filter(({ apiVersion }) =>
      fitsQualifier(apiVersion, qualifier, byPrefix),
    );
    return [
      inGroup.filter((kind) => fullNames(kind).includes(name)),
      inGroup.filter(({ shortNames }) => shortNames?.includes(name)),
    ];
  });
  return tiers.find((found) => found.length > 0) ?? [];
}

function asServedApi({ apiVersion, kind, plural, scope }: Resource): ServedApi {
  return { apiVersion, kinds: [{ name: plural, kind, namespaced: scope === 'Namespaced' }] };
}

/** The kinds of the wanted API versions in the order of preference, and the versions that are down. */
async function listKinds(
  session: Requester,
  isWanted: (apiVersion: string) => boolean,
  options: CallOptions,
  inMemory: readonly Resource[] | undefined,
): Promise<{ kinds: NamedKind[]; down: string[] }> {
  const apis =
    inMemory?.map(asServedApi).filter(({ apiVersion }) => isWanted(apiVersion)) ??
    (await discoverApis(session, isWanted, options));
  return {
    kinds: apis.flatMap(({ apiVersion, kinds }) => kinds.map((kind) => ({ ...kind, apiVersion }))),
    down: apis.filter(({ failure }) => failure).map(({ apiVersion }) => apiVersion),
  };
}

export async function findKindInGroup(
  session: Requester,
  group: string,
  kind: string,
  options: CallOptions,
  inMemory: readonly Resource[] | undefined,
): Promise<NamedKind | undefined> {
  const isWanted = (apiVersion: string): boolean => splitApiVersion(apiVersion).group === group;
  const { kinds, down } = await listKinds(session, isWanted, options, inMemory);
  const found = kinds.find((served) => served.kind === kind);
  if (found || down.length === 0) return found;
  const message = `cannot tell whether ${kind} is served, since ${down.join(', ')} is unavailable`;
  throw new ApiError({ code: 503, reason: 'ServiceUnavailable', message });
}

/** Resolves a name as kubectl does. Among equal matches, the cluster's order decides. */
export async function findKindByName(
  session: Requester,
  text: string,
  options: CallOptions,
  inMemory: readonly Resource[] | undefined,
): Promise<NamedKind> {
  const { name, qualifier } = splitName(text);
  const isWanted = (apiVersion: string): boolean => fitsQualifier(apiVersion, qualifier, true);
  const { kinds, down } = await listKinds(session, isWanted, options, inMemory);

  const matches = matchKinds(text, kinds);
  const [chosen] = matches;
  if (chosen) {
    const [first, ...others] = new Set(matches.map(qualifiedName));
    // Events are served by two groups, and a core name is never in doubt.
    if (others.length && chosen.apiVersion !== 'v1') {
      session.warn(`"${text}" is taken as ${first ?? ''}; it also matches ${others.join(', ')}`);
    }
    return chosen;
  }

  const nearest = nearestName(name, kinds.flatMap(fullNames));
  throw new UnknownKindError(
    `the cluster has no resource type ${JSON.stringify(text)}` +
      (down.length ? ` (unavailable: ${down.join(', ')})` : '') +
      (nearest ? `; did you mean "${nearest}"?` : ''),
  );
}
