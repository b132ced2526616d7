import type { DynamicResource, Resource } from '../../schema/resource.js';
import type { CallOptions, Session } from '../../transport/session.js';
import type { KindReader } from './kind-reader.js';

/** The cluster serves no such kind. */
export class UnknownKindError extends Error {
  override readonly name = 'UnknownKindError';
}

export interface KindOptions extends CallOptions {
  /** Reads the schema again, for a kind whose CustomResourceDefinition may have changed. */
  readonly refresh?: boolean | undefined;
}

/** Finds the kinds of one cluster. A kind that it does not serve is an `UnknownKindError`. */
export interface KindResolver {
  /** Reads the kind's schema on first use, and waits for a kind whose definition is new. */
  byKind(apiVersion: string, kind: string, options?: KindOptions): Promise<DynamicResource>;
  /** Takes what kubectl takes: `sts`, `Deployment`, `deployments.apps`, `deployments.v1.apps`. */
  byName(name: string, options?: KindOptions): Promise<DynamicResource>;
}

const resolvers = new WeakMap<Session, KindResolver>();

/** The session's one resolver, so that all of a client's methods share what it has read. */
export function kindResolver(session: Session): KindResolver {
  const resolver = resolvers.get(session) ?? createResolver(session);
  resolvers.set(session, resolver);
  return resolver;
}

/** A fake cluster publishes no schemas: it has the kinds that it was given, and no others. */
function givenKind(given: readonly Resource[], apiVersion: string, kind: string): DynamicResource {
  const resource = given.find((one) => one.apiVersion === apiVersion && one.kind === kind);
  if (resource) return resource as DynamicResource;
  throw new UnknownKindError(
    `the cluster has no kind ${JSON.stringify(kind)} in ${apiVersion}; pass it to fakeCluster`,
  );
}

function createResolver(session: Session): KindResolver {
  const known = new Map<string, DynamicResource>();
  let reader: KindReader | undefined;

  const byKind: KindResolver['byKind'] = async (apiVersion, kind, options = {}) => {
    options.signal?.throwIfAborted();
    if (session.resources) return givenKind(session.resources, apiVersion, kind);
    const key = `${apiVersion} ${kind}`;
    const cached = known.get(key);
    if (cached && !options.refresh) return cached;
    // Most programs use generated kinds only, and never need the OpenAPI reader.
    const { KindReader } = await import('./kind-reader.js');
    reader ??= new KindReader(session);
    const resource = await reader.read(apiVersion, kind, options);
    known.set(key, resource);
    return resource;
  };

  return {
    byKind,
    async byName(name, options = {}) {
      const { findKindByName } = await import('./kind-names.js');
      const { apiVersion, kind } = await findKindByName(session, name, options);
      return byKind(apiVersion, kind, options);
    },
  };
}
