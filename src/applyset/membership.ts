import { createHash } from 'node:crypto';
import { sendApply } from '../client/apply-request.js';
import { findObject, isStaleVersion } from '../client/read.js';
import type { Session } from '../client/session.js';
import { deleteObject } from '../client/write.js';
import { ValidationError } from '../internal/errors.js';
import { managersOf, OwnershipError } from '../ownership/applier.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { describeTarget } from '../transport/request.js';
import type { PathIssue } from '../validate/find-issues.js';
import { listMetadata } from './live.js';
import type { Member } from './plan.js';
import type { Existing } from './prune.js';
import { groupKind, inParallel, objectKey, type ObjectTarget } from './stages.js';
import type { BatchOptions } from './types.js';

// The ApplySet standard, KEP 3659. The format is documented, and later releases must read it.
const partOfLabel = 'applyset.kubernetes.io/part-of';
const idLabel = 'applyset.kubernetes.io/id';
const toolingAnnotation = 'applyset.kubernetes.io/tooling';
const kindsAnnotation = 'applyset.kubernetes.io/contains-group-kinds';
const namespacesAnnotation = 'applyset.kubernetes.io/additional-namespaces';
/** Ours, beside the standard's: which objects the last run that prunes was given. */
const inputAnnotation = 'kube-apply/input';
const tool = 'kube-apply';
/** The release that defined the format. */
const tooling = `${tool}/v0.2.0`;

/** Where members may be: each of these kinds, in each of these namespaces and the parent's. */
interface Reach {
  readonly kinds: readonly string[];
  readonly namespaces: readonly string[];
}

const sorted = (names: readonly string[]): string[] => [...new Set(names)].filter(Boolean).sort();

const hashOf = (text: string): string => createHash('sha256').update(text).digest('base64url');

/** The parent is addressed without discovery, since every cluster has both kinds. */
function parentKind(kind: string): Resource {
  return {
    apiVersion: 'v1',
    kind,
    plural: `${kind.toLowerCase()}s`,
    scope: 'Namespaced',
    verbs: ['get', 'patch', 'delete'],
    subresources: [],
    custom: false,
    schema: { type: 'object', open: true },
  };
}

/** Reads `shop`, `secrets/shop` or `configmaps/shop`, as kubectl's `--applyset` does. */
function parentTarget(text: string, namespace: string): ObjectTarget {
  const [, prefix = 'secret', name] =
    /^(?:(secret|configmap)s?\/)?([a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?)$/.exec(text) ?? [];
  if (!name) {
    const message = 'expected NAME or configmaps/NAME, of lower-case letters, digits, "-" and "."';
    throw new ValidationError('name of the set', [{ path: '', message }]);
  }
  return { resource: parentKind(prefix === 'secret' ? 'Secret' : 'ConfigMap'), name, namespace };
}

function appliers(object: KubeObject, label: string): string[] {
  return managersOf(object, 'Apply', ['metadata', 'labels', label]);
}

export interface MembershipOptions extends BatchOptions {
  readonly namespace: string;
  readonly fieldManager: string;
  readonly prune?: boolean | undefined;
}

/** A named set: its parent object, which records where members may be, and the members' label. */
export class Membership {
  readonly parent: ObjectTarget;
  readonly #id: string;
  readonly #session: Session;
  readonly #options: MembershipOptions;
  #stored: KubeObject | undefined;
  /** Everyone who has applied the set. */
  #managers: string[] = [];
  /** The hash of this run's objects, once it has claimed the right to prune. */
  #input: string | undefined;

  constructor(session: Session, name: string, options: MembershipOptions) {
    this.#session = session;
    this.#options = options;
    this.parent = parentTarget(name, options.namespace);
    const identity = [this.parent.name, options.namespace, this.parent.resource.kind, ''].join('.');
    this.#id = `applyset-${hashOf(identity)}-v1`;
  }

  /** The label of every member. */
  get selector(): Record<string, string> {
    return { [partOfLabel]: this.#id };
  }

  /** Labels an object of the input as a member. */
  enrol({ target, body }: Member): PathIssue[] {
    if (objectKey(target) === objectKey(this.parent)) {
      const message = `is the name of the object that records the set; ${this.#otherNames()}`;
      return [{ path: ['metadata', 'name'], message }];
    }
    const { metadata } = body;
    if (this.#isInAnotherSet({ metadata })) {
      return [
        { path: ['metadata', 'labels', partOfLabel], message: 'names another set; leave it out' },
      ];
    }
    metadata.labels = { ...metadata.labels, ...this.selector };
    return [];
  }

  #otherNames(): string {
    const other = this.parent.resource.kind === 'Secret' ? 'configmaps' : 'secrets';
    return `give the set another name, or call it ${other}/${this.parent.name}`;
  }

  #isInAnotherSet({ metadata }: Pick<KubeObject, 'metadata'>): boolean {
    return (metadata.labels?.[partOfLabel] ?? this.#id) !== this.#id;
  }

  /** Throws if any of these objects is in another set, which would lose it without a word. */
  refuseOthersMembers(live: ReadonlyMap<Member, KubeObject>): void {
    const taken = [...live].filter(([, object]) => this.#isInAnotherSet(object));
    if (taken.length === 0) return;
    const names = taken.slice(0, 10).map(([{ target }]) => describeTarget(target));
    const more = taken.length > names.length ? ` and ${taken.length - names.length} more` : '';
    throw new OwnershipError(
      `Another apply set holds ${names.join(', ')}${more}. To move objects into this one, give adopt or --adopt.`,
    );
  }

  /**
   * The label is not enough: controllers copy labels, as from a Service to its Endpoints, and so do
   * people. It must have been applied by a manager that has applied the set.
   */
  readonly isMember = (object: KubeObject): boolean =>
    object.metadata.labels?.[partOfLabel] === this.#id &&
    appliers(object, partOfLabel).some((manager) => this.#managers.includes(manager));

  /** Reads the parent, and resolves to whether there is one. Throws if it is not this tool's. */
  async load(): Promise<boolean> {
    const stored = await findObject(this.#session, this.parent, this.#options);
    this.#stored = stored;
    this.#managers = [this.#options.fieldManager, ...(stored ? appliers(stored, idLabel) : [])];
    if (!stored) return false;
    const { labels, annotations } = stored.metadata;
    const subject = describeTarget(this.parent);
    if (labels?.[idLabel] !== this.#id) {
      throw new OwnershipError(
        `${subject} exists, and is not this set's record; ${this.#otherNames()}.`,
      );
    }
    const owner = annotations?.[toolingAnnotation] ?? 'another tool';
    if (!owner.startsWith(`${tool}/`)) {
      throw new OwnershipError(
        `${subject} records a set that ${owner} manages; ${this.#otherNames()}.`,
      );
    }
    return true;
  }

  #recorded(): Reach {
    const read = (name: string): string[] =>
      sorted(this.#stored?.metadata.annotations?.[name]?.split(',') ?? []);
    return { kinds: read(kindsAnnotation), namespaces: read(namespacesAnnotation) };
  }

  #recordedInput(): string | undefined {
    return this.#stored?.metadata.annotations?.[inputAnnotation];
  }

  #reachOf(members: readonly Member[], { kinds, namespaces }: Reach): Reach {
    const used = members.map(({ target }) => target.namespace ?? '');
    return {
      kinds: sorted([...kinds, ...members.map(({ target }) => groupKind(target.resource))]),
      namespaces: sorted([...namespaces, ...used]).filter((name) => name !== this.parent.namespace),
    };
  }

  /** Fails with a 409 if the parent has changed since it was read. */
  async #record(reach: Reach): Promise<void> {
    const { fieldManager, signal, dryRun } = this.#options;
    const stored = this.#stored;
    const input = this.#input ?? this.#recordedInput();
    const isRecorded =
      input === this.#recordedInput() && JSON.stringify(reach) === JSON.stringify(this.#recorded());
    if (dryRun || (stored && isRecorded && appliers(stored, idLabel).includes(fieldManager)))
      return;
    const { resource, name, namespace } = this.parent;
    const metadata = {
      name,
      namespace,
      resourceVersion: stored?.metadata.resourceVersion,
      labels: { [idLabel]: this.#id },
      annotations: {
        [toolingAnnotation]: tooling,
        [kindsAnnotation]: reach.kinds.join(),
        [namespacesAnnotation]: reach.namespaces.join(),
        [inputAnnotation]: input,
      },
    };
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, metadata };
    const options = { fieldManager, signal, force: true };
    const response = await sendApply(this.#session, { target: this.parent, body }, options);
    this.#stored = response.body as KubeObject;
  }

  /**
   * Adds the members' kinds and namespaces. It comes before they are applied, so a crash loses none.
   * A run that prunes also records its input, which stops an earlier run from pruning.
   *
   * @returns Whether it took over from a run with another input, which may have pruned until now.
   */
  async widen(members: readonly Member[]): Promise<boolean> {
    const { prune, dryRun } = this.#options;
    if (prune && !dryRun) {
      this.#input = hashOf(sorted(members.map(({ target }) => objectKey(target))).join('\n'));
    }
    for (let attempt = 1; ; attempt++) {
      try {
        const earlier = this.#recordedInput();
        await this.#record(this.#reachOf(members, this.#recorded()));
        return earlier !== undefined && earlier !== this.#recordedInput();
      } catch (error) {
        if (!isStaleVersion(error) || attempt >= 5) throw error;
      }
      await this.load();
    }
  }

  /** Whether a run with another input has begun to prune the set since `widen`, or it was deleted. */
  async isSuperseded(): Promise<boolean> {
    if (this.#input === undefined) return false;
    const now = await findObject(this.#session, this.parent, this.#options);
    return now?.metadata.annotations?.[inputAnnotation] !== this.#input;
  }

  /** Leaves only the members' kinds and namespaces. It comes after everything else is pruned. */
  async narrow(members: readonly Member[]): Promise<void> {
    try {
      await this.#record(this.#reachOf(members, { kinds: [], namespaces: [] }));
    } catch (error) {
      // Another run has added to the record. Too wide a one costs only a few lists.
      if (!isStaleVersion(error)) throw error;
    }
  }

  /** Deletes the parent. It comes last, so that a deletion that stops halfway can be run again. */
  async forget(): Promise<void> {
    const { signal, dryRun = false } = this.#options;
    const preconditions = { uid: this.#stored?.metadata.uid ?? '' };
    const options = { preconditions, signal, dryRun, ignoreNotFound: true };
    await deleteObject(this.#session, this.parent.resource, this.parent, options);
  }

  /** Every object that has the label, member or not. `known` are kinds that need not be looked up. */
  async list(known: readonly Resource[] = []): Promise<Existing[]> {
    const { kinds, namespaces } = this.#recorded();
    const { signal } = this.#options;
    const find = async (name: string): Promise<Resource | undefined> => {
      const [kind = '', ...group] = name.split('.');
      const given = known.find((resource) => groupKind(resource) === name);
      return given ?? this.#session.kinds.byGroupKind(group.join('.'), kind, { signal });
    };
    // A kind that is no longer served has no objects left.
    const resources = (await Promise.all(kinds.map(find))).filter((one) => one !== undefined);
    const collections = resources.flatMap((resource) =>
      (resource.scope === 'Cluster' ? [undefined] : [this.parent.namespace, ...namespaces]).map(
        (namespace) => ({ resource, namespace, found: [] as KubeObject[] }),
      ),
    );
    await inParallel(collections, this.#options, async (collection) => {
      const selection = { namespace: collection.namespace, labelSelector: this.selector, signal };
      collection.found = (await listMetadata(this.#session, collection.resource, selection)).items;
    });
    return collections.flatMap(({ resource, namespace, found }) =>
      found.map((object) => ({
        target: { resource, namespace, name: object.metadata.name ?? '' },
        object,
      })),
    );
  }
}
