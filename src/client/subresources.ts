import { ValidationError } from '../internal/errors.js';
import { isList, isObject, type JsonObject } from '../internal/json.js';
import { anObject, anyValue, aString, checkOptions, required } from '../internal/options.js';
import type { Ref, Resource } from '../schema/resource.js';
import { type Time, toTime } from '../schema/time.js';
import { ApiError } from '../transport/errors.js';
import { type ApiRequest, describeTarget, type Target } from '../transport/request.js';
import { patchAsRead, replacedError } from './edits.js';
import { sharedRules, writeQuery } from './options.js';
import { patchTarget } from './patch.js';
import { getObject, type LiveObject, readThenWrite } from './read.js';
import type { Session, WriteOptions } from './session.js';

// The library imports no generated code, so these types describe what the generated ones hold.

/** A literal, or the generated builder of one. */
export type OrBuilder<Data> = Data | { build(): Data };

type Optional<Fields> = { readonly [Name in keyof Fields]?: Fields[Name] | null | undefined };

/** How to evict a Pod. `ApplyEviction` fits. */
export type Eviction = Optional<{
  deleteOptions: Optional<{
    gracePeriodSeconds: number;
    preconditions: Optional<{ uid: string; resourceVersion: string }>;
    propagationPolicy: string;
  }>;
}>;

/** What token to issue. `ApplyTokenRequest` fits. */
export type TokenRequest = Optional<{
  spec: Optional<{
    audiences: readonly string[];
    expirationSeconds: number;
    boundObjectRef: Optional<{ apiVersion: string; kind: string; name: string; uid: string }>;
  }>;
}>;

/** A TokenRequest as the server answers it. */
export interface IssuedToken {
  readonly spec: { readonly audiences: string[]; readonly expirationSeconds: number };
  readonly status: { readonly token: string; readonly expirationTimestamp: Time };
}

/** Where to run a Pod. `ApplyBinding` fits. With a `uid`, no later Pod of the same name is bound. */
export type Binding = Optional<{
  metadata: Optional<{ uid: string; annotations: Readonly<Record<string, string | undefined>> }>;
  target: Optional<{ kind: string; name: string }>;
}>;

/** Why a CertificateSigningRequest is approved or denied. */
export interface CertificateDecision {
  /** One word in CamelCase. */
  readonly reason: string;
  readonly message?: string | undefined;
}

function dataOf(given: unknown): unknown {
  return isObject(given) && typeof given.build === 'function'
    ? (given as { build(): unknown }).build()
    : given;
}

function addressed(
  session: Session,
  resource: Resource,
  ref: Ref<Resource>,
  subresource: string,
  options: WriteOptions,
): Target {
  checkOptions(options, sharedRules);
  return session.target(resource, 'get', ref, subresource);
}

/** A POST of a body with one field of its own. The server refuses unknown fields inside that. */
function post(
  session: Session,
  target: Target,
  [apiVersion, kind, field]: readonly [string, string, string],
  given: unknown,
  options: WriteOptions,
): ApiRequest & { body: JsonObject } {
  const data = dataOf(given) as JsonObject | undefined;
  checkOptions(data, { [field]: anyValue, apiVersion: aString, kind: aString, metadata: anObject });
  const metadata = { name: target.name, ...(data?.metadata as JsonObject | undefined) };
  const body = { apiVersion, kind, ...data, metadata };
  return {
    method: 'POST',
    target,
    query: writeQuery(session, options),
    body,
    signal: options.signal,
  };
}

/** A disruption budget answers 429 as throttling does, but may go on doing so for hours. */
function isBlockedByBudget(error: unknown): boolean {
  return (
    error instanceof ApiError && error.code === 429 && /disruption budget/i.test(error.message)
  );
}

export async function evict(
  session: Session,
  resource: Resource,
  ref: Ref<Resource>,
  eviction: unknown,
  options: WriteOptions = {},
): Promise<void> {
  const target = addressed(session, resource, ref, 'eviction', options);
  const request = post(
    session,
    target,
    ['policy/v1', 'Eviction', 'deleteOptions'],
    eviction,
    options,
  );
  await session.request({ ...request, isFinal: isBlockedByBudget });
}

export async function createToken(
  session: Session,
  resource: Resource,
  ref: Ref<Resource>,
  tokenRequest: unknown,
  options: WriteOptions = {},
): Promise<IssuedToken> {
  const target = addressed(session, resource, ref, 'token', options);
  const type = ['authentication.k8s.io/v1', 'TokenRequest', 'spec'] as const;
  // The server stores nothing, so a second try does no harm.
  const request = { ...post(session, target, type, tokenRequest, options), idempotent: true };
  return (await session.request(request)).body as IssuedToken;
}

export async function bind(
  session: Session,
  resource: Resource,
  ref: Ref<Resource>,
  binding: unknown,
  options: WriteOptions = {},
): Promise<void> {
  const target = addressed(session, resource, ref, 'binding', options);
  await session.request(post(session, target, ['v1', 'Binding', 'target'], binding, options));
}

function itemsOf(part: unknown, list: string): JsonObject[] {
  const items = isObject(part) ? part[list] : undefined;
  return isList(items) ? items.filter(isObject) : [];
}

export async function resize(
  session: Session,
  resource: Resource,
  ref: Ref<Resource>,
  container: unknown,
  options: WriteOptions = {},
): Promise<unknown> {
  const target = addressed(session, resource, ref, 'resize', options);
  checkOptions(container, { name: required(aString), resources: anObject, resizePolicy: anyValue });
  const { name } = container as { name: string };
  // The patch must name the right list, and the server's refusal of a wrong name hides the cause.
  const { spec } = await getObject(session, target, options);
  const list = ['containers', 'initContainers'].find((list) =>
    itemsOf(spec, list).some((other) => other.name === name),
  );
  if (list)
    return patchTarget(session, target, { strategic: { spec: { [list]: [container] } } }, options);
  const message = `the Pod has no container ${JSON.stringify(name)}`;
  throw new ValidationError(`resize of ${describeTarget(target)}`, [{ path: 'name', message }]);
}

export function addEphemeralContainer(
  session: Session,
  resource: Resource,
  ref: Ref<Resource>,
  container: unknown,
  options: WriteOptions = {},
): Promise<unknown> {
  const target = addressed(session, resource, ref, 'ephemeralcontainers', options);
  const strategic = { spec: { ephemeralContainers: [dataOf(container)] } };
  return patchTarget(session, target, { strategic }, options);
}

/** `approve` and `deny`. No patch merges these conditions, so the others are read and sent along. */
export function decide(
  type: 'Approved' | 'Denied',
  session: Session,
  resource: Resource,
  ref: Ref<Resource> & { readonly uid?: string },
  decision: unknown,
  options: WriteOptions = {},
): Promise<unknown> {
  const target = addressed(session, resource, ref, 'approval', options);
  checkOptions(decision, { reason: required(aString), message: aString });
  const prepare = (live: LiveObject) => (): unknown => {
    if (ref.uid && ref.uid !== live.metadata.uid) throw replacedError(target);
    const before = itemsOf(live.status, 'conditions');
    if (before.some((condition) => condition.type === type)) return live;
    const added = {
      type,
      status: 'True',
      lastUpdateTime: toTime(new Date()),
      ...(decision as object),
    };
    return patchAsRead(
      session,
      target,
      live,
      { status: { conditions: [...before, added] } },
      options,
    );
  };
  return readThenWrite(session, { ...target, subresource: undefined }, prepare, options);
}
