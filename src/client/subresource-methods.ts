import { lazy } from '../internal/lazy.js';
import type { ApplyOf, Ref, Resource, ResourceWith, Stored } from '../schema/resource.js';
import type { LogOptions } from './logs.js';
import type { RawRequest, RawResponse } from './raw-request.js';
import type { Session, WriteOptions } from './session.js';
import type {
  Binding,
  CertificateDecision,
  Eviction,
  IssuedToken,
  OrBuilder,
  TokenRequest,
} from './subresources.js';

/** The items of a list in the `spec` of a kind's apply configuration. */
type SpecItem<R extends Resource, Field extends string> =
  NonNullable<(ApplyOf<R> & { spec?: unknown })['spec']> extends Partial<
    Record<Field, readonly (infer Item)[] | null | undefined>
  >
    ? unknown extends Item
      ? Record<string, unknown>
      : Item
    : Record<string, unknown>;

/** The calls of a client on subresources other than `status` and `scale`, and on any path. */
export interface SubresourceMethods {
  /**
   * Deletes a Pod if its disruption budgets allow that.
   *
   * @throws `ApiError` 429 at once if one does not.
   * @example
   * await client.evict(Pod, { name: 'db-0' }, { deleteOptions: { gracePeriodSeconds: 30 } });
   */
  evict<R extends ResourceWith<'eviction'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    eviction?: OrBuilder<Eviction>,
    options?: WriteOptions,
  ): Promise<void>;

  /**
   * Issues a token for a ServiceAccount.
   *
   * @example
   * const { status } = await client.createToken(ServiceAccount, ref, { spec: { expirationSeconds: 600 } });
   */
  createToken<R extends ResourceWith<'token'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    request?: OrBuilder<TokenRequest>,
    options?: WriteOptions,
  ): Promise<IssuedToken>;

  /**
   * Assigns a Pod to a Node, as a scheduler does.
   *
   * @example
   * await client.bind(Pod, { name: 'db-0' }, { target: { name: 'node-1' } });
   */
  bind<R extends ResourceWith<'binding'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    binding: OrBuilder<Binding>,
    options?: WriteOptions,
  ): Promise<void>;

  /**
   * Changes the resources of one container of a running Pod.
   *
   * @example
   * await client.resize(Pod, ref, { name: 'db', resources: { requests: { cpu: '2' } } });
   */
  resize<R extends ResourceWith<'resize'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    container: { name: string } & Pick<
      SpecItem<NoInfer<R>, 'containers'>,
      keyof SpecItem<NoInfer<R>, 'containers'> & ('resources' | 'resizePolicy')
    >,
    options?: WriteOptions,
  ): Promise<Stored<R>>;

  /** Adds a container for debugging to a Pod. It can never be changed or removed. */
  addEphemeralContainer<R extends ResourceWith<'ephemeralcontainers'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    container: OrBuilder<SpecItem<NoInfer<R>, 'ephemeralContainers'>>,
    options?: WriteOptions,
  ): Promise<Stored<R>>;

  /** Approves a CertificateSigningRequest. With a `uid` in `ref`, no later one of its name is. */
  approve<R extends ResourceWith<'approval'>>(
    resource: R,
    ref: Ref<NoInfer<R>> & { readonly uid?: string },
    decision: CertificateDecision,
    options?: WriteOptions,
  ): Promise<Stored<R>>;

  /** Denies a CertificateSigningRequest. */
  deny: SubresourceMethods['approve'];

  /** The log of a Pod's container so far. */
  logs<R extends ResourceWith<'log'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    options?: LogOptions,
  ): Promise<string>;

  /**
   * The lines of a container's log as they are written, until it ends or you leave the loop.
   *
   * @example
   * for await (const line of client.followLogs(Pod, ref, { tailLines: 10 })) console.log(line);
   */
  followLogs<R extends ResourceWith<'log'>>(
    resource: R,
    ref: Ref<NoInfer<R>>,
    options?: LogOptions,
  ): AsyncIterable<string>;

  /**
   * Sends a request to any path on the server, with the client's credentials, retries and errors.
   * Nothing in it is validated.
   *
   * @example
   * const { body } = await client.request({ path: '/version' });
   */
  request(request: RawRequest): Promise<RawResponse>;
}

const load = /* @__PURE__ */ lazy(() => import('./subresources.js'));

export function subresourceMethods(session: Session): SubresourceMethods {
  type Call = [Resource, Ref<Resource>, unknown, WriteOptions?];
  const methods = {
    evict: async (...call: Call) => (await load()).evict(session, ...call),
    createToken: async (...call: Call) => (await load()).createToken(session, ...call),
    bind: async (...call: Call) => (await load()).bind(session, ...call),
    resize: async (...call: Call) => (await load()).resize(session, ...call),
    addEphemeralContainer: async (...call: Call) =>
      (await load()).addEphemeralContainer(session, ...call),
    approve: async (...call: Call) => (await load()).decide('Approved', session, ...call),
    deny: async (...call: Call) => (await load()).decide('Denied', session, ...call),
    logs: async (resource: Resource, ref: Ref<Resource>, options?: LogOptions) =>
      (await import('./logs.js')).readLog(session, resource, ref, options),
    async *followLogs(resource: Resource, ref: Ref<Resource>, options?: LogOptions) {
      yield* (await import('./logs.js')).followLog(session, resource, ref, options);
    },
    request: async (request: RawRequest) =>
      (await import('./raw-request.js')).sendRaw(session, request),
  };
  return methods as SubresourceMethods;
}
