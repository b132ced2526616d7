import { equalJson } from '../internal/json.js';
import { type OwnerReference, splitApiVersion } from '../schema/resource.js';
import { type ClusterState, findObject } from './cluster-state.js';
import { objectsIn, partOf } from './object-parts.js';
import type { RequestInfo, Route } from './route.js';
import type { AnyObject } from './store.js';

/** A rule of a Role or a ClusterRole. */
export interface PolicyRule {
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  nonResourceURLs?: string[];
  verbs: string[];
}

/** Rules by where they must be granted. */
export interface ScopedRules {
  /** For a ClusterRole: cluster-scoped kinds, and requests across all namespaces. */
  readonly cluster: PolicyRule[];
  /** For a Role in each namespace. */
  readonly namespaces: Record<string, PolicyRule[]>;
}

/** A rule that is needed in one namespace, or in the whole cluster. */
export interface Permission {
  readonly namespace: string | undefined;
  readonly rule: PolicyRule;
}

const rbacGroup = 'rbac.authorization.k8s.io';

/** What one client's requests would have needed on a cluster that enforces RBAC. */
export class Permissions {
  readonly #needed = new Map<string, Permission>();

  get all(): Permission[] {
    return [...this.#needed.values()];
  }

  /** The server authorizes a request before it looks for its kind or its object. */
  addRequest(request: RequestInfo): void {
    const { verb } = request;
    this.#addVerb(request, verb === 'apply' ? 'patch' : verb);
    // A server without streaming lists makes the client fall back on a plain one.
    if (request.query.sendInitialEvents) this.#addVerb(request, 'list');
  }

  /** What the server asks for besides the verb. There is no `written` object if the write failed. */
  addWrite(state: ClusterState, route: Route, live?: AnyObject, written?: AnyObject): void {
    const mayCreate = route.verb === 'apply' || (route.verb === 'update' && written);
    if (mayCreate && !live && !route.subresource) this.#addVerb(route, 'create');
    if (written?.kind !== route.kind) return;
    this.#addOwnerReferences(state, route, live, written);
    const { group } = splitApiVersion(route.apiVersion);
    if (group === rbacGroup) this.#addGranted(state, written);
    // A short test ends before the first renewal.
    if (group === 'coordination.k8s.io' && partOf(written, 'spec').holderIdentity && !live) {
      this.#addVerb(route, 'update');
    }
    if (group === 'certificates.k8s.io' && live) this.#addSigning(route, live, written);
  }

  /** As the admission plugin `OwnerReferencesPermissionEnforcement` checks, which OpenShift runs. */
  #addOwnerReferences(
    { kinds }: ClusterState,
    route: Route,
    live: AnyObject | undefined,
    written: AnyObject,
  ): void {
    const [before = [], after = []] = [live, written].map((one) => one?.metadata.ownerReferences);
    if (equalJson(before, after)) return;
    if (live) this.#addVerb(route, 'delete');
    const blocked = ({ uid }: OwnerReference): boolean =>
      before.some((old) => old.uid === uid && old.blockOwnerDeletion);
    for (const reference of after) {
      if (!reference.blockOwnerDeletion || blocked(reference)) continue;
      const owner = kinds.find(reference);
      const plural = owner?.plural ?? guessPlural(reference.kind);
      const namespace = owner?.scope === 'Cluster' ? undefined : route.namespace;
      const { apiVersion } = reference;
      this.#addVerb({ apiVersion, plural, namespace, subresource: 'finalizers' }, 'update');
    }
  }

  /** Whoever writes a role or a binding must hold what it grants. */
  #addGranted(state: ClusterState, written: AnyObject): void {
    const { namespace } = written.metadata;
    const { kind, name } = partOf(written, 'roleRef');
    const roleRule = (verb: string, roleKind: string): PolicyRule => ({
      apiGroups: [rbacGroup],
      resources: [guessPlural(roleKind)],
      verbs: [verb],
    });
    let role: AnyObject | undefined = written;
    if (typeof kind === 'string' && typeof name === 'string') {
      const resource = state.kinds.find({ apiVersion: written.apiVersion, kind });
      const location = { name, namespace: kind === 'Role' ? namespace : undefined };
      role = resource && findObject(state, { resource, ...location });
      if (!role) this.#add(namespace, { ...roleRule('bind', kind), resourceNames: [name] });
    } else if (written.aggregationRule) this.#add(namespace, roleRule('escalate', written.kind));
    for (const rule of objectsIn(role?.rules)) this.#add(namespace, rule as unknown as PolicyRule);
  }

  #addSigning({ subresource }: Route, live: AnyObject, written: AnyObject): void {
    const { signerName } = partOf(live, 'spec');
    const isSigned = partOf(live, 'status').certificate !== partOf(written, 'status').certificate;
    if (typeof signerName !== 'string' || !(subresource === 'approval' || isSigned)) return;
    this.#add(undefined, {
      apiGroups: ['certificates.k8s.io'],
      resources: ['signers'],
      resourceNames: [signerName],
      verbs: [isSigned ? 'sign' : 'approve'],
    });
  }

  #addVerb(
    target: Pick<RequestInfo, 'apiVersion' | 'plural' | 'namespace' | 'subresource'>,
    verb: string,
  ): void {
    const { apiVersion, plural, namespace, subresource } = target;
    this.#add(namespace, {
      apiGroups: [splitApiVersion(apiVersion).group],
      resources: [subresource ? `${plural}/${subresource}` : plural],
      verbs: [verb],
    });
  }

  #add(namespace: string | undefined, rule: PolicyRule): void {
    this.#needed.set(JSON.stringify([namespace, rule]), { namespace, rule });
  }
}

/** The plural that client-go guesses for a kind that it does not know. */
function guessPlural(kind: string): string {
  const singular = kind.toLowerCase();
  if (singular.endsWith('s')) return `${singular}es`;
  return singular.endsWith('y') ? `${singular.slice(0, -1)}ies` : `${singular}s`;
}

/** Joins the rules that differ only in one field. */
function joinBy(field: 'verbs' | 'resources', rules: readonly PolicyRule[]): PolicyRule[] {
  const joined = new Map<string, PolicyRule>();
  for (const rule of rules) {
    const rest = { ...rule, [field]: undefined };
    const key = JSON.stringify(rest, [
      'apiGroups',
      'resources',
      'resourceNames',
      'nonResourceURLs',
      'verbs',
    ]);
    const values = new Set([...(joined.get(key)?.[field] ?? []), ...(rule[field] ?? [])]);
    joined.set(key, values.size > 0 ? { ...rule, [field]: [...values].sort() } : rule);
  }
  return [...joined.values()];
}

/** Few rules that grant exactly these permissions, in an order that the requests do not affect. */
export function toRules(permissions: readonly Permission[]): PolicyRule[] {
  const given = permissions.map(({ rule }) => structuredClone(rule));
  const rules = joinBy('resources', joinBy('verbs', given));
  const order = ({
    apiGroups,
    resources,
    resourceNames,
    nonResourceURLs,
    verbs,
  }: PolicyRule): string => [apiGroups, resources, resourceNames, nonResourceURLs, verbs].join(' ');
  return rules.sort((left, right) => (order(left) < order(right) ? -1 : 1));
}

/** Like `toRules`, for each namespace and for the cluster apart. */
export function toScopedRules(permissions: readonly Permission[]): ScopedRules {
  const rulesIn = (name?: string): PolicyRule[] =>
    toRules(permissions.filter(({ namespace }) => namespace === name));
  const names = [...new Set(permissions.flatMap(({ namespace }) => namespace ?? []))].sort();
  return {
    cluster: rulesIn(),
    namespaces: Object.fromEntries(names.map((name) => [name, rulesIn(name)])),
  };
}
