import { apiRoot, splitApiVersion } from '../../schema/resource.js';
import { ApiError, TimeoutError } from '../../transport/errors.js';
import type { ApiRequest, CallOptions, Requester } from '../../transport/request.js';

/** One entry of an API version's discovery document. */
export interface ServedResource {
  /** The plural, followed by `/status` or the like for a subresource. */
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly singularName?: string;
  readonly shortNames?: readonly string[];
  readonly verbs?: readonly string[] | null;
}

/** What an API version serves, or why it did not say. */
export interface ServedApi {
  readonly apiVersion: string;
  readonly kinds: readonly ServedResource[];
  readonly failure?: string;
}

/** The parts of a CustomResourceDefinition that say which kind it defines and whether it may. */
export interface StoredCrd {
  readonly metadata: { readonly name: string };
  readonly spec: {
    readonly group: string;
    readonly names: { readonly kind: string; readonly plural: string };
    readonly versions: readonly { readonly name: string; readonly served: boolean }[];
  };
  readonly status?: {
    readonly conditions?: readonly { type: string; status: string; message?: string }[] | null;
  };
}

interface GroupList {
  readonly groups?: readonly {
    readonly versions: readonly { readonly groupVersion: string }[];
    readonly preferredVersion?: { readonly groupVersion: string };
  }[];
}

type DiscoveryOptions = Pick<ApiRequest, 'signal' | 'timeoutMs' | 'maxRetries'>;

/** Aggregated discovery's document. Groups and versions come in the order of preference. */
interface GroupDiscoveryList {
  readonly kind?: string;
  readonly items?: readonly {
    readonly metadata?: { readonly name?: string };
    readonly versions?: readonly {
      readonly version: string;
      readonly freshness?: string;
      readonly resources?: readonly (Pick<ServedResource, 'shortNames' | 'verbs'> & {
        readonly resource: string;
        readonly responseKind?: { readonly kind: string };
        readonly scope: string;
        readonly singularResource?: string;
      })[];
    }[];
  }[];
}

const aggregatedDiscovery = [
  'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList',
  'application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList',
  'application/json',
].join();

const crdsPath = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

export function crdPath(name: string): string {
  return `${crdsPath}/${encodeURIComponent(name)}`;
}

/** The body at a path. */
export async function getPath(
  session: Requester,
  path: string,
  { signal }: CallOptions = {},
): Promise<unknown> {
  return (await session.request({ method: 'GET', target: path, signal })).body;
}

/** A rejection handler that turns the given HTTP statuses into `undefined`. */
export function absentOn(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiError && codes.includes(error.code)) return undefined;
    throw error;
  };
}

/** Whether the text has the form of an `apiVersion`, which also makes it safe in a URL's path. */
export function isApiVersion(text: string): boolean {
  return /^(?:[a-z\d][a-z\d.-]*\/)?[a-z\d][a-z\d-]*$/i.test(text);
}

/** Every `apiVersion` that the cluster lists, in the order in which kubectl prefers them. */
export async function listApiVersions(session: Requester, options: CallOptions): Promise<string[]> {
  const { groups } = ((await getPath(session, '/apis', options)) ?? {}) as GroupList;
  if (!groups) throw new Error('the answer at /apis is not that of a Kubernetes API server');
  const listed = groups.flatMap(({ preferredVersion, versions }) =>
    [preferredVersion ?? [], versions].flat().map(({ groupVersion }) => groupVersion),
  );
  return [...new Set(['v1', ...listed])].filter(isApiVersion);
}

/** The resources and subresources of an API version. */
export async function listResources(
  session: Requester,
  apiVersion: string,
  { signal, timeoutMs, maxRetries }: DiscoveryOptions = {},
): Promise<readonly ServedResource[]> {
  const target = `/${apiRoot(apiVersion)}`;
  const { body } = await session.request({ method: 'GET', target, signal, timeoutMs, maxRetries });
  return (body as { resources?: ServedResource[] | null }).resources ?? [];
}

/** The kinds of an API version; none if it is not served. */
export async function servedKinds(
  session: Requester,
  apiVersion: string,
  options: CallOptions,
): Promise<ServedResource[]> {
  if (!isApiVersion(apiVersion)) return [];
  const resources = await listResources(session, apiVersion, options).catch(absentOn(404));
  return resources?.filter((entry) => !isSubresource(entry)) ?? [];
}

export function isSubresource({ name }: ServedResource): boolean {
  return name.includes('/');
}

/** Asks each API version for its kinds. One that is down, as aggregated ones can be, says so. */
export function describeApis(
  session: Requester,
  apiVersions: readonly string[],
  options: DiscoveryOptions,
): Promise<ServedApi[]> {
  return Promise.all(
    apiVersions.map(async (apiVersion) => {
      try {
        const resources = await listResources(session, apiVersion, options);
        return { apiVersion, kinds: resources.filter((entry) => !isSubresource(entry)) };
      } catch (error) {
        if (error instanceof TimeoutError) return { apiVersion, kinds: [], failure: 'no answer' };
        if (!(error instanceof ApiError)) throw error;
        return { apiVersion, kinds: [], failure: `HTTP ${error.code}` };
      }
    }),
  );
}

function apisIn({ items = [] }: GroupDiscoveryList): ServedApi[] {
  return items.flatMap(({ metadata, versions = [] }) =>
    versions.map(({ version, freshness, resources = [] }) => ({
      apiVersion: metadata?.name ? `${metadata.name}/${version}` : version,
      kinds: resources
        .map(({ resource, responseKind, scope, singularResource = '', ...rest }) => ({
          ...rest,
          name: resource,
          kind: responseKind?.kind ?? '',
          namespaced: scope === 'Namespaced',
          singularName: singularResource,
        }))
        .filter(({ kind }) => kind),
      ...(freshness === 'Stale' && { failure: 'stale' }),
    })),
  );
}

/**
 * The kinds of each wanted API version, in the order in which kubectl prefers them. Aggregated
 * discovery answers from the server's memory, so that a group which is down causes no delay.
 */
export async function discoverApis(
  session: Requester,
  isWanted: (apiVersion: string) => boolean,
  { signal }: CallOptions,
): Promise<ServedApi[]> {
  const lists = await Promise.all(
    ['/api', '/apis'].map(async (target) => {
      const request = { method: 'GET', target, accept: aggregatedDiscovery, signal } as const;
      return (await session.request(request)).body as GroupDiscoveryList;
    }),
  );
  if (lists.every(({ kind }) => kind === 'APIGroupDiscoveryList')) {
    return lists.flatMap(apisIn).filter(({ apiVersion }) => isWanted(apiVersion));
  }
  // Before Kubernetes 1.27 each group is asked, and one that is down must not hold up the rest.
  const apiVersions = (await listApiVersions(session, { signal })).filter(isWanted);
  return describeApis(session, apiVersions, { signal, timeoutMs: 5000, maxRetries: 0 });
}

/** The cluster's CRDs that pass a test. They are large, so they are read in small pages. */
export async function listCrds(
  session: Requester,
  wanted: (crd: StoredCrd) => boolean,
  { signal }: CallOptions = {},
): Promise<StoredCrd[]> {
  const crds: StoredCrd[] = [];
  let next: string | undefined;
  do {
    const query = { limit: '50', continue: next };
    const { body } = await session.request({ method: 'GET', target: crdsPath, query, signal });
    const page = body as { items: StoredCrd[]; metadata: { continue?: string } };
    crds.push(...page.items.filter(wanted));
    next = page.metadata.continue;
  } while (next);
  return crds;
}

/** The CRDs of one group, found by name, since the whole list can run to many megabytes. */
export async function crdsOfGroup(session: Requester, group: string): Promise<StoredCrd[]> {
  const accept = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
  const { body } = await session.request({ method: 'GET', target: crdsPath, accept });
  const crds = (body as { items: Pick<StoredCrd, 'metadata'>[] | null }).items ?? [];
  const found = await Promise.all(
    crds
      .map(({ metadata }) => metadata.name)
      .filter((name) => name.slice(name.indexOf('.') + 1) === group)
      .map((name) => getPath(session, crdPath(name)).catch(absentOn(404))),
  );
  return found.filter((crd) => crd !== undefined) as StoredCrd[];
}

export function crdServes({ spec }: StoredCrd, apiVersion: string): boolean {
  const { group, version } = splitApiVersion(apiVersion);
  return (
    spec.group === group && spec.versions.some(({ name, served }) => served && name === version)
  );
}

/** Why the server will never serve a CRD that it has stored: its names clash with another's. */
export function crdRefusal({ status }: StoredCrd): string | undefined {
  const condition = (wanted: string): { status: string; message?: string } | undefined =>
    status?.conditions?.find(({ type }) => type === wanted);
  const names = condition('NamesAccepted');
  if (names?.status !== 'False' || condition('Established')?.status === 'True') return undefined;
  return names.message ?? 'its names were not accepted';
}
