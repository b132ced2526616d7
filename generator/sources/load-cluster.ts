import {
  absentOn,
  crdRefusal,
  crdServes,
  describeApis,
  getPath,
  listApiVersions,
  listCrds,
  type ServedApi,
} from '../../src/client/discovery/served-apis.js';
import { type ConnectOptions, openSession } from '../../src/client/open-session.js';
import type { Session } from '../../src/client/session.js';
import type { ApiModel, WarningHandler } from '../../src/schema/openapi/api-model.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { readOpenApi } from '../../src/schema/openapi/read-openapi.js';
import { apiRoot, type DynamicResource } from '../../src/schema/resource.js';
import { ApiError } from '../../src/transport/errors.js';
import type { CallOptions } from '../../src/transport/request.js';
import { SourceError, sourceFailure } from '../errors.js';
import { assertGroupsMatch, inGroups, type KindFilter } from './filter.js';
import { type LoadOptions, withCustomKinds } from './load-sources.js';

/** `groups` spares the reading of other groups; `filterModel` does the exact narrowing. */
export type ClusterLoadOptions = LoadOptions &
  CallOptions &
  Pick<KindFilter, 'groups'> & {
    /** A group that the cluster lacks is then no error. */
    readonly mayLackGroups?: boolean;
  };

export interface ClusterModel extends ApiModel {
  /** The API versions that the cluster lists but did not describe. Each was warned about. */
  readonly unavailable: readonly string[];
}

/**
 * Reads all that a cluster serves: built-in and aggregated APIs from OpenAPI v3, or v2 where there
 * is no v3, and custom kinds from their CRDs, so that they match the same CRDs in files.
 */
export async function loadCluster(
  session: Session,
  options: ClusterLoadOptions = {},
): Promise<ClusterModel> {
  try {
    return await readCluster(session, options, options.warn ?? (() => undefined));
  } catch (error) {
    options.signal?.throwIfAborted();
    throw error instanceof SourceError ? error : sourceFailure('the cluster', error);
  }
}

/** Which cluster to read, as for `connect`. */
export type ClusterConnection = Omit<ConnectOptions, 'fieldManager'>;

/** `loadCluster` over a connection of its own. */
export async function connectAndLoad(
  cluster: ClusterConnection | undefined,
  options: ClusterLoadOptions,
): Promise<ClusterModel> {
  const session = await openSession({ ...cluster, fieldManager: 'kube-apply' });
  try {
    return await loadCluster(session, options);
  } finally {
    await session.close();
  }
}

async function readCluster(
  session: Session,
  options: ClusterLoadOptions,
  warn: WarningHandler,
): Promise<ClusterModel> {
  const listed = await listApiVersions(session, options);
  const custom = await readCustomKinds(session, options, warn);
  if (!options.mayLackGroups) {
    assertGroupsMatch([...listed, ...custom.map(({ apiVersion }) => apiVersion)], options);
  }

  const defined = new Set(custom.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`));
  const selected = listed.filter((apiVersion) => inGroups(apiVersion, options));
  const apis = await describeApis(session, selected, options);
  const needOpenApi = apis.filter(({ apiVersion, kinds }) =>
    kinds.some(({ kind }) => !defined.has(`${apiVersion} ${kind}`)),
  );
  const documents = await fetchOpenApi(session, needOpenApi, options);
  const model = withCustomKinds(readOpenApi(documents, warn), custom);

  const described = new Set(model.resources.map(({ apiVersion }) => apiVersion));
  const missing = apis.filter(
    ({ apiVersion, kinds, failure }) => !described.has(apiVersion) && (failure ?? kinds.length),
  );
  for (const { apiVersion, failure = 'it publishes no schema' } of missing) {
    warn(`the cluster lists ${apiVersion}, but it is unavailable (${failure})`);
  }
  return { ...model, unavailable: missing.map(({ apiVersion }) => apiVersion) };
}

async function readCustomKinds(
  session: Session,
  options: ClusterLoadOptions,
  warn: WarningHandler,
): Promise<DynamicResource[]> {
  const crds = await listCrds(
    session,
    (crd) =>
      crd.spec.versions
        .map(({ name }) => `${crd.spec.group}/${name}`)
        .some((apiVersion) => crdServes(crd, apiVersion) && inGroups(apiVersion, options)),
    options,
  ).catch(absentOn(403));
  if (!crds) {
    warn('this user may not list CRDs, so custom kinds come from OpenAPI, which says less');
  }
  return (crds ?? []).flatMap((crd) => {
    const refusal = crdRefusal(crd);
    if (refusal) warn(`the cluster does not serve ${crd.metadata.name}: ${refusal}`);
    return refusal ? [] : readCrd(crd, warn);
  });
}

async function fetchOpenApi(
  session: Session,
  apis: readonly ServedApi[],
  options: ClusterLoadOptions,
): Promise<unknown[]> {
  const documents = await Promise.all(
    apis.map(({ apiVersion }) =>
      getPath(session, `/openapi/v3/${apiRoot(apiVersion)}`, options).catch((error: unknown) => {
        if (error instanceof ApiError && (error.code === 404 || error.code >= 500))
          return undefined;
        throw error;
      }),
    ),
  );
  // Of two copies of a type the later counts. Aggregated APIs, which are listed last, bring copies
  // of ObjectMeta and the like from whichever release they were built with.
  const v3 = documents.filter((document) => document !== undefined).reverse();
  if (v3.length === apis.length) return v3;
  // Old servers have no v3, or leave groups out of it.
  return [await getPath(session, '/openapi/v2', options), ...v3];
}
