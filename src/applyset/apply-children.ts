import { controllerReference } from '../builder/builder.js';
import type { Send } from '../client/apply-request.js';
import { findObject } from '../client/read.js';
import type { Session } from '../client/session.js';
import { linkedAbort } from '../internal/abort.js';
import { ValidationError } from '../internal/errors.js';
import { isList } from '../internal/json.js';
import { aBoolean, checkOptions } from '../internal/options.js';
import { entryOf, OwnershipError } from '../ownership/applier.js';
import {
  controllerOf,
  describeObject,
  type KubeObject,
  type Resource,
} from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import { type ApiResponse, describeTarget } from '../transport/request.js';
import type { PathIssue } from '../validate/find-issues.js';
import { Engine } from './engine.js';
import { isGap, type Member, planSet } from './plan.js';
import { type Existing, prune } from './prune.js';
import { groupKind, inParallel, objectKey, type ObjectTarget } from './stages.js';
import { type BatchApplyOptions, batchApplyRules, type ObjectResult } from './types.js';

/** Options of `applyChildren`. */
export interface ApplyChildrenOptions extends BatchApplyOptions {
  /**
   * Deletes the children that this controller applied before and that this reconcile leaves out.
   * On by default. Turn it off in every call of a reconcile but the last.
   */
  readonly prune?: boolean | undefined;
  /** Says that an empty list is meant, and so deletes every child. */
  readonly allowEmpty?: boolean | undefined;
  /** Takes on an existing object that has no controller, instead of refusing it. */
  readonly adopt?: boolean | undefined;
  /** Takes back fields that others have changed. On by default. */
  readonly force?: boolean | undefined;
}

/** What `applyChildren` needs of an `owns` informer. */
export interface ChildCache {
  readonly resource: Resource;
  /** Whether its objects are as the server sent them, with nothing left out. */
  readonly whole: boolean;
  /** Whether it would hold this object, going by its namespaces and selectors. */
  covers(object: KubeObject): boolean;
  get(ref: {
    readonly name: string;
    readonly namespace?: string | undefined;
  }): KubeObject | undefined;
  /** The cached objects whose controller has this uid. */
  controlledBy(uid: string): readonly KubeObject[];
}

/** One reconcile. */
export interface ChildrenContext {
  readonly session: Session;
  readonly owner: KubeObject;
  readonly caches: readonly ChildCache[];
  /** The controller's name, if it was given one. */
  readonly controller?: string | undefined;
  readonly signal: AbortSignal;
}

/** Says who applied a child. Its format is documented, and later releases must read it. */
const appliedByAnnotation = 'kube-apply/applied-by';

/** An apply that creates its object ignores a resourceVersion, and no stored object has this one. */
const mustBeNew = { resourceVersion: '1' };

/** The garbage collector is deleting or releasing the owner's children, and an apply would undo that. */
const collectorFinalizers = ['foregroundDeletion', 'orphan'];

const childrenRules = { ...batchApplyRules, allowEmpty: aBoolean };

function refuse(message: string): never {
  throw new ValidationError('children', [{ path: '', message }]);
}

function throwFirstFailure(results: readonly ObjectResult[]): void {
  const error = results.find((result) => result.error)?.error;
  if (error) throw error;
}

/** The calls of `applyChildren` in one reconcile. */
export class ChildrenApplier {
  readonly #context: ChildrenContext;
  readonly #mark: string;
  /** The children of every call so far, by `objectKey`. */
  readonly #wanted = new Map<string, ObjectTarget>();
  /** The keys of those that have yet to be applied with success. */
  readonly #unapplied = new Set<string>();
  /** The calls whose children are not known, since they are invalid or still being checked. */
  #unplanned = 0;
  /** Whether a call that prunes is under way, or has succeeded. */
  #isClosed = false;

  constructor(context: ChildrenContext) {
    const { session, controller } = context;
    this.#context = context;
    this.#mark = controller ? `${session.fieldManager}/${controller}` : session.fieldManager;
  }

  async apply(
    children: readonly unknown[],
    options: ApplyChildrenOptions = {},
  ): Promise<unknown[]> {
    this.#unplanned++;
    checkOptions(options, childrenRules);
    this.#checkCall(children, options);
    const prunes = options.prune ?? true;
    this.#isClosed = prunes;
    const linked = options.signal && linkedAbort(options.signal, this.#context.signal);
    try {
      const signal = linked?.signal ?? this.#context.signal;
      return await this.#applyAndPrune(children, { ...options, prune: prunes, signal });
    } catch (error) {
      // The reconcile may try again, as with `adopt` or `recreate`.
      if (prunes) this.#isClosed = false;
      throw error;
    } finally {
      linked?.abort();
    }
  }

  #checkCall(children: unknown, { prune = true, allowEmpty }: ApplyChildrenOptions): void {
    const { owner } = this.#context;
    if (!isList(children)) refuse('expected a list of builders or manifests');
    if (this.#isClosed) {
      refuse(
        'a call that prunes must be the last of its reconcile; ' +
          'pass all the children at once, or give the earlier calls prune: false',
      );
    }
    if (prune && !allowEmpty && children.every(isGap) && this.#wanted.size === 0) {
      refuse(
        'the list is empty, which would delete every child; if that is meant, give allowEmpty',
      );
    }
    const { deletionTimestamp, finalizers } = owner.metadata;
    if (deletionTimestamp && finalizers?.some((name) => collectorFinalizers.includes(name))) {
      refuse(`${describeObject(owner, owner)} is being deleted, and is letting go of its children`);
    }
  }

  async #applyAndPrune(
    children: readonly unknown[],
    options: ApplyChildrenOptions,
  ): Promise<unknown[]> {
    const { session, owner, caches } = this.#context;
    const members = await planSet(session, children, {
      signal: options.signal,
      allowGaps: true,
      namespace: owner.metadata.namespace,
      requireNamespace: true,
      resources: caches.map(({ resource }) => resource),
      enrol: (member) => this.#enrol(member),
    });
    for (const { target } of members) {
      const key = objectKey(target);
      this.#wanted.set(key, target);
      this.#unapplied.add(key);
    }
    this.#unplanned--;
    const { live, uids } = await this.#readLive(members, options);
    const settings = {
      ...options,
      fieldManager: session.fieldManager,
      force: options.force ?? true,
      around: (member: Member, send: Send) =>
        this.#sendChecked(member, uids.get(member), send, options),
      isMember: (object: KubeObject) => this.#isOurs(object),
      wanted: [...this.#wanted.values()],
    };
    const engine = new Engine(session, live, settings);
    await engine.apply(members);
    const results = members.map((member) => engine.resultOf(member));
    throwFirstFailure(results);
    for (const { target } of members) this.#unapplied.delete(objectKey(target));
    if (options.prune) {
      if (this.#unplanned + this.#unapplied.size > 0) {
        refuse('nothing is pruned, since an earlier call of this reconcile has not succeeded');
      }
      throwFirstFailure(await prune(session, this.#leftOut(results), settings));
    }
    let next = 0;
    return children.map((child) => (isGap(child) ? undefined : results[next++]?.object));
  }

  #cachesOf({ target, body }: Member): ChildCache[] {
    const kind = groupKind(target.resource);
    return this.#context.caches.filter(
      (cache) => groupKind(cache.resource) === kind && cache.covers(body),
    );
  }

  #enrol(member: Member): PathIssue[] {
    const { resource, namespace } = member.target;
    const child = member.body;
    const { metadata } = child;
    const reference = controllerReference(this.#context.owner, namespace, resource.scope);
    const named = controllerOf(child);
    if (named && named.uid !== reference.uid) {
      const message = `names another controller, ${named.kind} ${named.name}`;
      return [{ path: ['metadata', 'ownerReferences'], message }];
    }
    if (!named) {
      const others = metadata.ownerReferences?.filter(({ uid }) => uid !== reference.uid) ?? [];
      metadata.ownerReferences = [...others, reference];
    }
    metadata.annotations = { ...metadata.annotations, [appliedByAnnotation]: this.#mark };
    if (this.#cachesOf(member).length > 0) return [];
    const kind = groupKind(resource);
    const advice = this.#context.caches.some((cache) => groupKind(cache.resource) === kind)
      ? `it is outside the namespaces or selectors of the ${resource.kind} informer, which may need allNamespaces`
      : `add client.informer(${resource.kind}) to owns`;
    const message = `no informer in owns would see it, so it could never be pruned; ${advice}`;
    return [{ path: [], message }];
  }

  /** The uids of the children that exist, and those that are known in full. Throws for one that is not ours. */
  async #readLive(
    members: readonly Member[],
    options: ApplyChildrenOptions,
  ): Promise<{ live: Map<Member, KubeObject>; uids: Map<Member, string | undefined> }> {
    const live = new Map<Member, KubeObject>();
    const uids = new Map<Member, string | undefined>();
    await inParallel([...new Set(members)], options, async (member) => {
      const { target } = member;
      const caches = this.#cachesOf(member);
      const full = caches.find(
        ({ whole, resource }) => whole && resource.apiVersion === target.resource.apiVersion,
      );
      const cached = (full ?? caches[0])?.get({ name: target.name, namespace: target.namespace });
      // A cache lags, and its selector hides an object of the same name that is someone else's.
      const isTrusted = cached && controllerOf(cached)?.uid === this.#context.owner.metadata.uid;
      const object = isTrusted ? cached : await findObject(this.#context.session, target, options);
      if (!object) return;
      await this.#checkControl(target, object, options);
      uids.set(member, object.metadata.uid);
      if (full || !isTrusted) live.set(member, object);
    });
    return { live, uids };
  }

  /**
   * Applies only to the object that was checked, or without a uid only creates one. Owners that share
   * a field manager would otherwise take a child from each other with no conflict.
   */
  async #sendChecked(
    member: Member,
    uid: string | undefined,
    send: Send,
    options: ApplyChildrenOptions,
  ): Promise<ApiResponse> {
    const { target, body } = member;
    if (body.metadata.uid ?? body.metadata.resourceVersion) return send(member);
    const metadata = { ...body.metadata, ...(uid ? { uid } : mustBeNew) };
    try {
      return await send({ target, body: { ...body, metadata } });
    } catch (error) {
      if (!(error instanceof ApiError && [409, 422].includes(error.code))) throw error;
      const object = await findObject(this.#context.session, target, options);
      if (object?.metadata.uid === uid) throw error;
      if (object) await this.#checkControl(target, object, options);
      return this.#sendChecked(member, object?.metadata.uid, send, options);
    }
  }

  /** Asks the server, since the cache may not show yet that the owner has gone and left orphans. */
  async #isOwnerAlive({ signal }: ApplyChildrenOptions): Promise<boolean> {
    const { session, owner } = this.#context;
    const { name = '', namespace, uid } = owner.metadata;
    const resource = await session.kinds.byKind(owner.apiVersion, owner.kind, {
      signal,
      schema: false,
    });
    const stored = await findObject(session, { resource, name, namespace }, { signal });
    return stored?.metadata.uid === uid && !stored?.metadata.deletionTimestamp;
  }

  async #checkControl(
    target: ObjectTarget,
    object: KubeObject,
    options: ApplyChildrenOptions,
  ): Promise<void> {
    const { owner } = this.#context;
    const holder = controllerOf(object);
    if (holder && holder.uid === owner.metadata.uid) {
      this.#warnOfRival(target, object);
      return;
    }
    const subject = `${describeTarget(target)} cannot be a child of ${describeObject(owner, owner)}`;
    if (!holder) {
      if (options.adopt && (await this.#isOwnerAlive(options))) return;
      const reason = options.adopt
        ? 'the owner is being deleted, and would take it along'
        : 'it exists without a controller; to take it on, give adopt';
      throw new OwnershipError(`${subject}: ${reason}`);
    }
    const isNamesake = holder.kind === owner.kind && holder.name === owner.metadata.name;
    const note = isNamesake ? ', an earlier one whose children have yet to be collected' : '';
    throw new OwnershipError(
      `${subject}: it is controlled by ${holder.kind} ${holder.name}${note}`,
    );
  }

  /** It cannot be refused, since a controller that was renamed looks the same. */
  #warnOfRival(target: ObjectTarget, { metadata }: KubeObject): void {
    const mark = metadata.annotations?.[appliedByAnnotation] ?? this.#mark;
    if (mark === this.#mark) return;
    this.#context.session.warn(
      `${describeTarget(target)} passes from "${mark}" to "${this.#mark}"; ` +
        'if both controllers list this child, they will take it from each other without end',
    );
  }

  /** Whether this controller applied an object as a child of this owner. */
  #isOurs(object: KubeObject): boolean {
    const { owner, session } = this.#context;
    const { annotations, managedFields } = object.metadata;
    return (
      controllerOf(object)?.uid === owner.metadata.uid &&
      annotations?.[appliedByAnnotation] === this.#mark &&
      // A copy that someone made has the annotation too. An informer's transform may drop the entries.
      (!managedFields || entryOf(object, { manager: session.fieldManager }) !== undefined)
    );
  }

  #leftOut(applied: readonly ObjectResult[]): Existing[] {
    const { owner, caches } = this.#context;
    // By uid too, since two groups may serve one object, as with Events.
    const seen = new Set(applied.map(({ object }) => object?.metadata.uid));
    const unwanted: Existing[] = [];
    for (const cache of caches) {
      for (const object of cache.controlledBy(owner.metadata.uid ?? '')) {
        const { name = '', namespace, uid, deletionTimestamp } = object.metadata;
        const target = { resource: cache.resource, name, namespace };
        if (seen.has(uid) || deletionTimestamp || this.#wanted.has(objectKey(target))) continue;
        seen.add(uid);
        if (this.#isOurs(object)) unwanted.push({ target, object });
      }
    }
    return unwanted;
  }
}
