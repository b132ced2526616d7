import { nearestName } from '../../internal/nearest-name.js';
import { splitApiVersion } from '../../schema/resource.js';
import type { CallOptions } from '../../transport/request.js';
import type { Session } from '../session.js';
import { UnknownKindError } from './kind-resolver.js';
import { describeApis, listApiVersions, type ServedResource } from './served-apis.js';

interface NamedKind extends ServedResource {
  readonly apiVersion: string;
}

function fullNames({ name, kind, singularName }: NamedKind): string[] {
  return [name, kind.toLowerCase(), ...(singularName ? [singularName] : [])];
}

function qualifiedName({ name, apiVersion }: NamedKind): string {
  const { group } = splitApiVersion(apiVersion);
  return group ? `${name}.${group}` : name;
}

/** Whether an `apiVersion` fits what follows a name's first dot: `apps`, `v1.apps` or `v1.`. */
function fitsQualifier(apiVersion: string, qualifier: string): boolean {
  const { group, version } = splitApiVersion(apiVersion);
  return qualifier === group || qualifier === `${version}.${group}`;
}

/** Resolves a name as kubectl does: full names before short ones, then by the cluster's order. */
export async function findKindByName(
  session: Session,
  text: string,
  options: CallOptions,
): Promise<NamedKind> {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const apiVersions = (await listApiVersions(session, options)).filter(
    (apiVersion) => rest.length === 0 || fitsQualifier(apiVersion, rest.join('.')),
  );
  const apis = await describeApis(session, apiVersions, options);
  const kinds = apis.flatMap(({ apiVersion, kinds }) =>
    kinds.map((kind) => ({ ...kind, apiVersion })),
  );

  const byFullName = kinds.filter((kind) => fullNames(kind).includes(name));
  const matches = byFullName.length
    ? byFullName
    : kinds.filter(({ shortNames }) => shortNames?.includes(name));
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
  const down = apis.filter(({ failure }) => failure).map(({ apiVersion }) => apiVersion);
  throw new UnknownKindError(
    `the cluster has no resource type ${JSON.stringify(text)}` +
      (down.length ? ` (unavailable: ${down.join(', ')})` : '') +
      (nearest ? `; did you mean "${nearest}"?` : ''),
  );
}
