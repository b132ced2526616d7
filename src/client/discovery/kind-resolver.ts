import { KubeApplyError } from '../../internal/errors.js';
import type { DynamicResource, Resource } from '../../schema/resource.js';
import type { CallOptions } from '../../transport/request.js';
import type { Session } from '../session.js';
import type { KindReader } from './kind-reader.js';

/** The cluster serves no such kind. */
export class UnknownKindError extends KubeApplyError {
  override readonly name = 'UnknownKindError';
}

export interface KindOptions extends CallOptions {
  /** Reads the schema again, for a kind whose CustomResourceDefinition may have changed. */
  readonly refresh?: boolean | undefined;
}

/** A fake cluster publishes no schemas: it has the kinds that it was given, and no others. */
function givenKind(given: readonly Resource[], apiVersion: string, kind: string): DynamicResource {
  const resource = given.find((one) => one.apiVersion === apiVersion && one.kind === kind);
  if (resource) return resource as DynamicResource;
  throw new UnknownKindError(
    `the cluster has no kind ${JSON.stringify(kind)} in ${apiVersion}; pass it to fakeCluster`,
  );
}

/** Finds the kinds of one cluster. A kind that it does not serve is an `UnknownKindError`. */
export class KindResolver {
  readonly #session: Session;
  readonly #known = new Map<string, DynamicResource>();
  #reader: KindReader | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Reads the kind's schema on first use, and waits for a kind whose definition is new. */
  async byKind(
    apiVersion: string,
    kind: string,
    options: KindOptions = {},
  ): Promise<DynamicResource> {
    options.signal?.throwIfAborted();
    const { resources } = this.#session.rest.transport;
    if (resources) return givenKind(resources, apiVersion, kind);
    const key = `${apiVersion} ${kind}`;
    const cached = this.#known.get(key);
    if (cached && !options.refresh) return cached;
    // Most programs use generated kinds only, and never need the OpenAPI reader.
    const { KindReader } = await import('./kind-reader.js');
    this.#reader ??= new KindReader(this.#session);
    const resource = await this.#reader.read(apiVersion, kind, options);
    this.#known.set(key, resource);
    return resource;
  }

  /** Takes what kubectl takes: `sts`, `Deployment`, `deployments.apps`, `deployments.v1.apps`. */
  async byName(name: string, options: KindOptions = {}): Promise<DynamicResource> {
    const { findKindByName } = await import('./kind-names.js');
    const { apiVersion, kind } = await findKindByName(this.#session, name, options);
    return this.byKind(apiVersion, kind, options);
  }
}
