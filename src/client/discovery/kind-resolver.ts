import type { DynamicResource, Resource } from '../../schema/resource.js';
import { UnknownKindError } from '../../transport/errors.js';
import type { CallOptions, Requester } from '../../transport/request.js';
import type { Transport } from '../../transport/transport.js';
import type { KindOptions, KindReader } from './kind-reader.js';

/** Finds the kinds of one cluster. A kind that it does not serve is an `UnknownKindError`. */
export class KindResolver {
  readonly #session: Requester;
  /** A fake cluster publishes no schemas; its transport lists its kinds. */
  readonly #transport: Pick<Transport, 'resources'>;
  readonly #known = new Map<string, DynamicResource>();
  #reader: KindReader | undefined;

  constructor(session: Requester, transport: Pick<Transport, 'resources'>) {
    this.#session = session;
    this.#transport = transport;
  }

  /** Reads the kind's schema on first use, and waits for a kind whose definition is new. */
  async byKind(
    apiVersion: string,
    kind: string,
    options: KindOptions = {},
  ): Promise<DynamicResource> {
    options.signal?.throwIfAborted();
    if (this.#transport.resources) {
      const resource = this.#inMemory({ apiVersion, kind });
      if (resource) return resource as DynamicResource;
      throw new UnknownKindError(
        `the cluster has no kind ${JSON.stringify(kind)} in ${apiVersion}; pass it to fakeCluster`,
      );
    }
    const key = `${apiVersion} ${kind} ${String(options.schema ?? true)}`;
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
    const { resources } = this.#transport;
    const { apiVersion, kind } = await findKindByName(this.#session, name, options, resources);
    return this.byKind(apiVersion, kind, options);
  }

  /**
   * A kind at its preferred version, from discovery alone, or `undefined` if it is not served. It
   * rejects if the group is down, which must not pass for "nothing there".
   */
  async byGroupKind(
    group: string,
    kind: string,
    options: CallOptions = {},
  ): Promise<DynamicResource | undefined> {
    const { findKindInGroup } = await import('./kind-names.js');
    const found = await findKindInGroup(
      this.#session,
      group,
      kind,
      options,
      this.#transport.resources,
    );
    return found && this.byKind(found.apiVersion, kind, { ...options, schema: false });
  }

  /** Whether the cluster serves a kind now. */
  async serves(type: KindName, options: CallOptions = {}): Promise<boolean> {
    options.signal?.throwIfAborted();
    if (this.#transport.resources) return this.#inMemory(type) !== undefined;
    const { servedKinds } = await import('./served-apis.js');
    const kinds = await servedKinds(this.#session, type.apiVersion, options);
    return kinds.some(({ kind }) => kind === type.kind);
  }

  #inMemory({ apiVersion, kind }: KindName): Resource | undefined {
    return this.#transport.resources?.find(
      (resource) => resource.apiVersion === apiVersion && resource.kind === kind,
    );
  }
}

/** What names a kind. A generated kind, an object and a manifest all do. */
export type KindName = Pick<Resource, 'apiVersion' | 'kind'>;
