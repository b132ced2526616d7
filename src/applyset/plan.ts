import { bodyOf, prepareApply, type PreparedApply } from '../client/apply-body.js';
import type { KindName } from '../client/discovery/kind-resolver.js';
import { manifestIssues, withoutLeftovers } from '../client/manifest-body.js';
import type { LiveObject } from '../client/read.js';
import type { Session } from '../client/session.js';
import { formatIssue, type Issue, ValidationError } from '../internal/errors.js';
import { equalJson, isList, isObject, type JsonObject } from '../internal/json.js';
import { listItems, typeIssues } from '../manifest/list-items.js';
import { type Configuration, describeObject, isCrd, type Resource } from '../schema/resource.js';
import { ApiError, UnknownKindError } from '../transport/errors.js';
import type { CallOptions } from '../transport/request.js';
import { type PathIssue, toIssue } from '../validate/find-issues.js';
import {
  crdKind,
  crdName,
  groupBy,
  groupKind,
  inParallel,
  objectKey,
  type ObjectTarget,
} from './stages.js';
import { type SetIssue, SetValidationError } from './types.js';

/** One object to apply. */
export interface Member extends PreparedApply {
  readonly target: ObjectTarget;
  readonly body: LiveObject;
  /** The builder or manifest that was given, and its first place in the input. */
  readonly input: unknown;
  readonly index: number;
  /** The members that define its kind and its namespace. */
  crd?: Member | undefined;
  namespace?: Member | undefined;
}

export interface PlanOptions extends CallOptions {
  /** The namespace of objects that name none, in place of the client's. */
  readonly namespace?: string | undefined;
  /** Without `namespace`, refuses a namespaced object that names none. */
  readonly requireNamespace?: boolean;
  readonly enforceNamespace?: boolean | undefined;
  readonly validate?: boolean | undefined;
  /** Passes over `false`, `null` and `undefined`, which then have no member. */
  readonly allowGaps?: boolean;
  /** Kinds that need not be looked for in the cluster. */
  readonly resources?: readonly Resource[];
  /** Is told where the objects go before they are validated, which may take long. */
  readonly onAddressed?: ((targets: ObjectTarget[]) => Promise<void>) | undefined;
  /** Marks a valid object as belonging to the set, or says why it cannot. */
  readonly enrol?: ((member: Member) => PathIssue[]) | undefined;
}

type Manifest = JsonObject & KindName;

const kindKey = ({ apiVersion, kind }: KindName): string => `${apiVersion} ${kind}`;

function isBuilder(input: unknown): input is Configuration {
  return isObject(input) && typeof input.toJSON === 'function' && isObject(input.resource);
}

/** What `condition && child` leaves in a list. */
export type Gap = false | null | undefined;

export function isGap(input: unknown): input is Gap {
  return (input ?? false) === false;
}

function shapeIssues(input: unknown): PathIssue[] {
  if (!listItems(input)) return typeIssues(input);
  return [{ path: [], message: 'expected one object, got a List; pass its items' }];
}

/** The kind that a CRD defines, without its version. */
function definedKind({ spec }: JsonObject): string | undefined {
  if (!isObject(spec) || !isObject(spec.names)) return undefined;
  return `${String(spec.names.kind)}.${String(spec.group)}`;
}

/** The kinds of some manifests that CRDs among the inputs define. Other CRDs are not read. */
async function kindsFromCrds(inputs: readonly unknown[], used: Manifest[]): Promise<Resource[]> {
  const wanted = new Set<unknown>(used.map(groupKind));
  const crds = inputs
    .map((input) => (isBuilder(input) && isCrd(input.resource) ? input.build() : input))
    .filter((input) => isCrd(input) && wanted.has(definedKind(input as JsonObject)));
  if (crds.length === 0) return [];
  const { readCrd } = await import('../schema/openapi/read-crd.js');
  return crds.flatMap((crd) => {
    try {
      return readCrd(crd);
    } catch {
      // A broken CRD defines nothing. Its own check reports it.
      return [];
    }
  });
}

/** Finds the kinds of manifests, and checks the manifests against them. */
class ManifestChecker {
  readonly #session: Session;
  readonly #options: PlanOptions;
  readonly #kinds = new Map<string, Resource | UnknownKindError>();
  /** The kinds whose schema is not worth reading again. */
  readonly #fresh = new Set<string>();

  constructor(session: Session, options: PlanOptions) {
    this.#session = session;
    this.#options = options;
  }

  async load(inputs: readonly unknown[]): Promise<void> {
    const manifests = inputs.filter(
      (input): input is Manifest => !isBuilder(input) && shapeIssues(input).length === 0,
    );
    if (manifests.length === 0) return;
    const { resources = [] } = this.#options;
    for (const resource of [...resources, ...(await kindsFromCrds(inputs, manifests))]) {
      this.#kinds.set(kindKey(resource), resource);
      this.#fresh.add(kindKey(resource));
    }
    const unknown = manifests.filter((manifest) => !this.#kinds.has(kindKey(manifest)));
    await inParallel([...groupBy(unknown, kindKey).values()], this.#options, ([first]) =>
      this.#read(first, false),
    );
  }

  /** The kind that `load` has found for a manifest, or why there is none. */
  kindOf(input: unknown): Resource | UnknownKindError | undefined {
    return isObject(input) ? this.#kinds.get(kindKey(input as Manifest)) : undefined;
  }

  async #read({ apiVersion, kind }: KindName, refresh: boolean): Promise<void> {
    const { signal, validate = true } = this.#options;
    const options = { signal, refresh, schema: validate };
    const found = await this.#session.kinds
      .byKind(apiVersion, kind, options)
      .catch((error: unknown) => {
        if (error instanceof UnknownKindError) return error;
        if (!validate || !(error instanceof ApiError && error.code === 403)) throw error;
        const advice = 'to apply without schemas, give validate: false or --validate=false';
        throw new ApiError(error.status, `${error.message}; ${advice}`);
      });
    this.#kinds.set(kindKey({ apiVersion, kind }), found);
  }

  /** A manifest's kind, or what is wrong with the manifest. */
  async check(input: unknown): Promise<Resource | PathIssue[]> {
    const resource = this.kindOf(input);
    if (!resource) return shapeIssues(input);
    if (resource instanceof Error) return [{ path: ['kind'], message: resource.message }];
    const issues = manifestIssues(resource, input);
    if (issues.length === 0) return resource;
    const key = kindKey(resource);
    if (!resource.custom || this.#fresh.has(key)) return issues;
    // What the cluster publishes lags behind a CRD that was changed a moment ago.
    this.#fresh.add(key);
    await this.#read(resource, true);
    return this.check(input);
  }
}

/** The issues of a `ValidationError`. Their paths are text, which only plain names can be read from. */
function stepsOf(issue: Issue): PathIssue {
  return /^[\w.]+$/.test(issue.path)
    ? { path: issue.path.split('.'), message: issue.message }
    : { path: [], message: formatIssue(issue) };
}

function targetOf(
  session: Session,
  resource: Resource,
  object: unknown,
  options: PlanOptions,
): ObjectTarget {
  const { name, namespace } = isObject(object) && isObject(object.metadata) ? object.metadata : {};
  const place = resource.scope === 'Cluster' ? undefined : namespace || options.namespace;
  return session.target(resource, 'patch', { name, namespace: place });
}

/** Where each input goes, or `undefined` if one has a fault, which validation will then name. */
function targetsOf(
  session: Session,
  inputs: readonly unknown[],
  checker: ManifestChecker,
  options: PlanOptions,
): ObjectTarget[] | undefined {
  const targets: ObjectTarget[] = [];
  for (const input of inputs) {
    const [resource, object] = isBuilder(input)
      ? [input.resource, input.toJSON()]
      : [checker.kindOf(input), input];
    if (!resource || resource instanceof Error) return undefined;
    try {
      targets.push(targetOf(session, resource, object, options));
    } catch {
      return undefined;
    }
  }
  return targets;
}

function memberOf(
  session: Session,
  resource: Resource,
  input: unknown,
  index: number,
  options: PlanOptions,
): Member | PathIssue[] {
  try {
    const body = isBuilder(input)
      ? prepareApply(session, resource, input.toJSON()).body
      : bodyOf(resource, withoutLeftovers(resource, input) as JsonObject);
    const metadata = body.metadata as JsonObject;
    const target = targetOf(session, resource, body, options);
    if (options.requireNamespace && target.namespace && !metadata.namespace && !options.namespace) {
      return [
        { path: ['metadata', 'namespace'], message: 'is required, since the owner has none' },
      ];
    }
    const home = options.namespace ?? session.namespace;
    if (options.enforceNamespace && target.namespace && target.namespace !== home) {
      const [written, wanted] = [JSON.stringify(target.namespace), JSON.stringify(home)];
      const message = `is ${written}, but the namespace given for all objects is ${wanted}`;
      return [{ path: ['metadata', 'namespace'], message }];
    }
    if (target.namespace) metadata.namespace = target.namespace;
    const member = { target, body: body as LiveObject, index, input };
    const issues = options.enrol?.(member) ?? [];
    return issues.length > 0 ? issues : member;
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    return error.issues.map(stepsOf);
  }
}

function linkPrerequisites(members: ReadonlyMap<string, Member>): void {
  for (const member of members.values()) {
    const { resource, namespace } = member.target;
    member.crd = members.get(`${crdKind}//${crdName(resource)}`);
    member.namespace = members.get(`Namespace//${namespace ?? ''}`);
  }
}

function setIssue(index: number, issue: PathIssue): SetIssue {
  return { ...toIssue({ ...issue, path: [index, ...issue.path] }), index, steps: issue.path };
}

function refuse(inputs: readonly unknown[], issues: readonly SetIssue[]): never {
  const indexes = [...new Set(issues.map(({ index }) => index))];
  const names = indexes.slice(0, 5).map((index) => {
    const input = inputs[index];
    const kind = isBuilder(input) ? input.resource.kind : isObject(input) && input.kind;
    const object = isBuilder(input) ? input.toJSON() : input;
    const name = describeObject({ kind: typeof kind === 'string' ? kind : 'value' }, object);
    return indexes.length > 1 ? `[${index}] ${name}` : name;
  });
  throw new SetValidationError(names.join(', '), issues);
}

/**
 * Validates builders and manifests without writing anything, and gives a member for each. An object
 * that is given twice has the same member both times.
 */
export async function planSet(
  session: Session,
  inputs: readonly unknown[],
  options: PlanOptions,
): Promise<Member[]> {
  const checker = new ManifestChecker(session, options);
  await checker.load(inputs);
  const targets = options.onAddressed && targetsOf(session, inputs, checker, options);
  if (targets) await options.onAddressed(targets);
  const distinct = new Map<string, Member>();
  const members: Member[] = [];
  const issues: SetIssue[] = [];
  for (const [index, input] of inputs.entries()) {
    if (options.allowGaps && isGap(input)) continue;
    const resource = isBuilder(input) ? input.resource : await checker.check(input);
    const member = isList(resource) ? resource : memberOf(session, resource, input, index, options);
    if (isList(member)) {
      for (const issue of member) issues.push(setIssue(index, issue));
      continue;
    }
    const key = objectKey(member.target);
    const first = distinct.get(key) ?? member;
    distinct.set(key, first);
    members.push(first);
    if (equalJson(first.body, member.body)) continue;
    // One manager applies both, so the second would remove what only the first sets.
    const message = `the same object is given differently at [${first.index}]; join the two`;
    issues.push({ ...setIssue(index, { path: [], message }), duplicateOf: first.index });
  }
  if (issues.length > 0) refuse(inputs, issues);
  linkPrerequisites(distinct);
  return members;
}
