import { abortable, sleep } from '../../internal/abort.js';
import { nearestName } from '../../internal/nearest-name.js';
import type { ApiModel } from '../../schema/openapi/api-model.js';
import { objectMetaSchema } from '../../schema/openapi/object-meta.js';
import { readCrd } from '../../schema/openapi/read-crd.js';
import { readOpenApi } from '../../schema/openapi/read-openapi.js';
import {
  apiRoot,
  type DynamicResource,
  splitApiVersion,
  type Verb,
} from '../../schema/resource.js';
import type { Schema } from '../../schema/schema.js';
import { UnknownKindError } from '../../transport/errors.js';
import type { CallOptions, Requester } from '../../transport/request.js';
import {
  absentOn,
  crdPath,
  crdRefusal,
  crdServes,
  crdsOfGroup,
  getPath,
  isApiVersion,
  isSubresource,
  listResources,
  type ServedResource,
} from './served-apis.js';

export interface KindOptions extends CallOptions {
  /** Reads the schema again, for a kind whose CustomResourceDefinition may have changed. */
  readonly refresh?: boolean | undefined;
  /** With `false`, discovery alone describes the kind, and only its metadata is checked. */
  readonly schema?: boolean | undefined;
}

/** How long to wait for discovery and OpenAPI to catch up with a new CRD. */
export interface CrdWaits {
  /** When the kind is known to be on its way. */
  readonly expectedMs: number;
  /** When the user may not read CRDs, so that a new kind looks the same as a misspelt one. */
  readonly unknownMs: number;
}

const pollInterval = 100;

interface Wanted extends KindOptions {
  readonly apiVersion: string;
  readonly kind: string;
}

/**
 * Reads kinds from a cluster. OpenAPI comes first, since every user may read it. A CRD itself is
 * read where OpenAPI lags behind it or, as v2 does, loses parts of it.
 */
export class KindReader {
  readonly #session: Requester;
  readonly #waits: CrdWaits;
  /** Requests in flight, by what they ask for. */
  readonly #inFlight = new Map<string, Promise<unknown>>();
  /** By the path of their document. */
  readonly #models = new Map<string, ApiModel>();

  constructor(session: Requester, waits: CrdWaits = { expectedMs: 30_000, unknownMs: 2000 }) {
    this.#session = session;
    this.#waits = waits;
  }

  async read(apiVersion: string, kind: string, options: KindOptions): Promise<DynamicResource> {
    if (!isApiVersion(apiVersion)) {
      throw new UnknownKindError(`${JSON.stringify(apiVersion)} is not an apiVersion`);
    }
    const wanted = { ...options, apiVersion, kind };
    if (options.schema === false) {
      const { entry, siblings } = await this.#untilServed(wanted);
      return withoutSchema(apiVersion, entry, siblings);
    }
    const v3 = `/openapi/v3/${apiRoot(apiVersion)}`;
    const published = options.refresh ? undefined : await this.#fromOpenApi(v3, wanted);
    if (published) return published;

    const { entry, siblings } = await this.#untilServed(wanted);
    const crd = await this.#crd(entry.name, wanted);
    const defined = findKind(crd ? readCrd(crd) : [], wanted);
    if (defined) return defined;

    // A user who may not read CRDs has to wait for OpenAPI to catch up with discovery.
    const waitMs = crd === undefined ? this.#waits.expectedMs : 0;
    const hasV3 = await this.#get('/openapi/v3', wanted);
    const described =
      (hasV3 ? await this.#untilPublished(v3, waitMs, wanted) : undefined) ??
      (await this.#untilPublished('/openapi/v2', hasV3 ? 0 : waitMs, wanted));
    if (described) return described;
    this.#session.warn(
      `the cluster publishes no schema for ${apiVersion} ${kind}, so only its metadata is checked`,
    );
    return withoutSchema(apiVersion, entry, siblings);
  }

  /** Joins the request with this key, or starts it. A signal releases only its own caller. */
  #share<Result>(key: string, start: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const request = this.#inFlight.get(key) ?? start().finally(() => this.#inFlight.delete(key));
    this.#inFlight.set(key, request);
    return abortable(request as Promise<Result>, signal);
  }

  #get(path: string, { signal }: CallOptions): Promise<unknown> {
    // An aggregated API that is down answers 503, which discovery then reports by name.
    const fetch = (): Promise<unknown> => getPath(this.#session, path).catch(absentOn(404, 503));
    return this.#share(path, fetch, signal);
  }

  async #fromOpenApi(path: string, wanted: Wanted): Promise<DynamicResource | undefined> {
    const earlier = wanted.refresh ? undefined : this.#models.get(path);
    const known = findKind(earlier?.resources ?? [], wanted);
    if (known) return known;
    const load = async (): Promise<ApiModel | undefined> => {
      const document = await this.#get(path, {});
      if (!document) return undefined;
      const model = readOpenApi([document]);
      this.#models.set(path, model);
      return model;
    };
    const model = await this.#share(`model of ${path}`, load, wanted.signal);
    return findKind(model?.resources ?? [], wanted);
  }

  async #untilPublished(
    path: string,
    waitMs: number,
    wanted: Wanted,
  ): Promise<DynamicResource | undefined> {
    const deadline = Date.now() + waitMs;
    for (let pause = pollInterval; ; pause *= 2) {
      const resource = await this.#fromOpenApi(path, wanted);
      const left = deadline - Date.now();
      if (resource || left <= 0) return resource;
      await sleep(Math.min(pause, left), wanted.signal, this.#session.closed);
    }
  }

  /** A kind's CRD: `null` if it has none, and `undefined` if the user may not look. */
  async #crd(plural: string, wanted: Wanted): Promise<unknown> {
    const { group } = splitApiVersion(wanted.apiVersion);
    if (!group.includes('.')) return null;
    const path = crdPath(`${plural}.${group}`);
    return this.#get(path, wanted).then((crd) => crd ?? null, absentOn(403));
  }

  /** Waits until discovery lists the kind, for as long as there is reason to think it will. */
  async #untilServed(
    wanted: Wanted,
  ): Promise<{ entry: ServedResource; siblings: readonly ServedResource[] }> {
    const { apiVersion, kind, signal } = wanted;
    const list = (): Promise<readonly ServedResource[] | undefined> =>
      listResources(this.#session, apiVersion).catch(absentOn(404));
    let deadline: number | undefined;
    for (;;) {
      const siblings = await this.#share(apiVersion, list, signal);
      const kinds = siblings?.filter((other) => !isSubresource(other));
      const entry = kinds?.find((other) => other.kind === kind);
      if (siblings && entry) return { entry, siblings };
      deadline ??= await this.#deadlineFor(wanted);
      if (Date.now() >= deadline) throw unknownKind(wanted, kinds);
      await sleep(pollInterval, wanted.signal, this.#session.closed);
    }
  }

  async #deadlineFor({ apiVersion, kind, signal }: Wanted): Promise<number> {
    const { group } = splitApiVersion(apiVersion);
    // The group of a CRD always has a dot.
    if (!group.includes('.')) return 0;
    const isComing = async (): Promise<boolean> => {
      const crds = await crdsOfGroup(this.#session, group);
      return crds.some(
        (crd) => crd.spec.names.kind === kind && crdServes(crd, apiVersion) && !crdRefusal(crd),
      );
    };
    const coming = await this.#share(`${apiVersion} ${kind}`, isComing, signal).catch(
      absentOn(403, 404),
    );
    if (coming === false) return 0;
    return Date.now() + (coming ? this.#waits.expectedMs : this.#waits.unknownMs);
  }
}

function findKind(
  resources: readonly DynamicResource[],
  { apiVersion, kind }: Wanted,
): DynamicResource | undefined {
  return resources.find((resource) => resource.apiVersion === apiVersion && resource.kind === kind);
}

function unknownKind(
  { apiVersion, kind }: Wanted,
  served: readonly ServedResource[] | undefined,
): UnknownKindError {
  const nearest = nearestName(kind, served?.map((entry) => entry.kind) ?? []);
  const hint = served
    ? nearest && `did you mean "${nearest}"?`
    : 'it does not serve that apiVersion; check it, or install the CRD first';
  return new UnknownKindError(
    `the cluster has no kind ${JSON.stringify(kind)} in ${apiVersion}${hint ? `; ${hint}` : ''}`,
  );
}

/** A kind as discovery alone describes it. Aggregated APIs need not publish a schema. */
function withoutSchema(
  apiVersion: string,
  { kind, name, namespaced, verbs }: ServedResource,
  siblings: readonly ServedResource[],
): DynamicResource {
  const fields = new Map<string, Schema>([
    ['apiVersion', { type: 'string' }],
    ['kind', { type: 'string' }],
    ['metadata', objectMetaSchema],
  ]);
  return {
    apiVersion,
    kind,
    plural: name,
    scope: namespaced ? 'Namespaced' : 'Cluster',
    verbs: (verbs ?? []) as Verb[],
    subresources: siblings
      .filter((other) => other.name.startsWith(`${name}/`))
      .map((other) => other.name.slice(name.length + 1)),
    custom: false,
    schema: { type: 'object', open: true, fields: () => fields },
  };
}
