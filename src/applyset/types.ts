import type { KindName } from '../client/discovery/kind-resolver.js';
import type { LiveObject } from '../client/read.js';
import type { Path } from '../fieldpath/path.js';
import { type Issue, KubeApplyError, ValidationError } from '../internal/errors.js';
import type { JsonObject } from '../internal/json.js';
import {
  aBoolean,
  aSignal,
  aString,
  aWholeNumber,
  listOf,
  oneOf,
  type OptionRules,
} from '../internal/options.js';
import type { Diff } from '../ownership/diff.js';
import type { Configuration } from '../schema/resource.js';
import type { CallOptions } from '../transport/request.js';
import type { Readiness } from './readiness.js';

/** The builder of a kind, or a manifest of any kind. */
export type Applicable = Configuration | KindName | (KindName & JsonObject);

/** The kinds whose deletion takes other objects, or stored data, with it. */
export const guardedKinds = [
  'Namespace',
  'CustomResourceDefinition',
  'PersistentVolume',
  'PersistentVolumeClaim',
] as const;

/** A kind that is pruned, recreated or deleted with its set only if `allowDelete` names it. */
export type GuardedKind = (typeof guardedKinds)[number];

/** Options of every call that works on many objects. */
export interface BatchOptions extends CallOptions {
  /** Has the server run each request, but store nothing. */
  readonly dryRun?: boolean | undefined;
  /** How many requests are under way at once. 32 by default. */
  readonly concurrency?: number | undefined;
  /** Consents to deleting objects of these kinds, and with them all that they hold. */
  readonly allowDelete?: readonly GuardedKind[] | undefined;
}

export const batchRules: OptionRules = {
  signal: aSignal,
  dryRun: aBoolean,
  concurrency: /* @__PURE__ */ aWholeNumber(1),
  allowDelete: /* @__PURE__ */ listOf(/* @__PURE__ */ oneOf(...guardedKinds)),
};

/** Options of the calls that apply many objects. */
export interface BatchApplyOptions extends BatchOptions {
  /** Field managers whose fields become yours, and so go where an object leaves them out. */
  readonly takeOver?: readonly string[] | undefined;
  /** Deletes an object whose immutable field has changed, and creates it anew. */
  readonly recreate?: boolean | undefined;
}

export const batchApplyRules: OptionRules = {
  ...batchRules,
  takeOver: /* @__PURE__ */ listOf(aString),
  recreate: aBoolean,
  force: aBoolean,
  adopt: aBoolean,
  prune: aBoolean,
};

/**
 * What became of an object, or in a dry run what would. `applied` is for an object that could not
 * be read beforehand to compare, and `not-sent` for one whose turn never came.
 */
export type ObjectOutcome =
  | 'created'
  | 'configured'
  | 'unchanged'
  | 'applied'
  | 'recreated'
  | 'deleted'
  | 'failed'
  | 'not-sent';

/** What became of one object. */
export interface ObjectResult {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace: string | undefined;
  readonly outcome: ObjectOutcome;
  /** Its place in the input. A pruned object has none. */
  readonly index?: number;
  /** The object as the server last showed it. Of a deleted one, only the metadata is certain. */
  readonly object?: LiveObject;
  /** Why it failed. */
  readonly error?: Error;
  /** With `diff`: what the apply would change. An unchanged object has none. */
  readonly diff?: Diff;
  /** Why the server could not try it in a dry run: `its namespace is new`. */
  readonly untried?: string;
  /** With `wait`: how it stood when the wait ended. */
  readonly readiness?: Readiness;
}

/** Options of both `applySet` and `deleteSet`. */
export interface SetOptions extends BatchOptions {
  /** The namespace of the set's record and of objects that name none, in place of the client's. */
  readonly namespace?: string | undefined;
  /** Waits until the applied objects are ready and the deleted ones are gone. */
  readonly wait?: boolean | undefined;
  /** How long `wait` waits. 5 minutes by default. */
  readonly timeoutMs?: number | undefined;
  /** Gets each result as it comes in: by stage, and within a stage in the order given. */
  readonly onResult?: ((result: ObjectResult) => void) | undefined;
  /** Gets the objects that `wait` is still waiting for, when they or their reasons have changed. */
  readonly onWaiting?: ((pending: readonly ObjectResult[]) => void) | undefined;
}

/** Options of `applySet`. */
export interface ApplySetOptions extends SetOptions, BatchApplyOptions {
  /**
   * Makes the objects members of a set, which a Secret of this name records. With `configmaps/NAME`,
   * a ConfigMap does.
   */
  readonly name?: string | undefined;
  /** Deletes the members that are left out, once every apply has succeeded. It needs `name`. */
  readonly prune?: boolean | undefined;
  /** Moves objects that are members of another set into this one, instead of refusing them. */
  readonly adopt?: boolean | undefined;
  /** Takes fields from the managers that own them, instead of failing. */
  readonly force?: boolean | undefined;
  /** Replaces the client's field manager for this call. */
  readonly fieldManager?: string | undefined;
  /** A dry run that gives each result a `diff`. */
  readonly diff?: boolean | undefined;
  /** With `false`, no schema is fetched, and only the server checks what manifests hold. */
  readonly validate?: boolean | undefined;
  /** Refuses an object that names a namespace other than `namespace`. */
  readonly enforceNamespace?: boolean | undefined;
}

/** Options of `deleteSet`. */
export interface DeleteSetOptions extends SetOptions {
  /** Takes a set that does not exist for success. */
  readonly ignoreNotFound?: boolean | undefined;
}

/** What a call did to a set. */
export interface ApplySetResult {
  /** One for each object, in the order given. */
  readonly results: readonly ObjectResult[];
  /** One for each member that was no longer wanted. */
  readonly pruned: readonly ObjectResult[];
}

/** Some objects of a set could not be applied or deleted, or did not become ready. */
export class ApplySetError extends KubeApplyError implements ApplySetResult {
  override readonly name = 'ApplySetError';
  /** The step that went wrong. Later steps were not taken. */
  readonly reason: 'ApplyFailed' | 'Superseded' | 'DeleteFailed' | 'NotReady' | 'WaitTimedOut';
  /** Private, since loggers print an error's fields, and the objects may be Secrets. */
  readonly #result: ApplySetResult;

  constructor(reason: ApplySetError['reason'], message: string, result: ApplySetResult) {
    const cause = [...result.results, ...result.pruned].find(({ error }) => error)?.error;
    super(message, cause && { cause });
    this.reason = reason;
    this.#result = result;
  }

  get results(): readonly ObjectResult[] {
    return this.#result.results;
  }

  get pruned(): readonly ObjectResult[] {
    return this.#result.pruned;
  }
}

/** Something wrong with one object of a set. Its `path` starts with the object's index. */
export interface SetIssue extends Issue {
  /** The object's place in the input. */
  readonly index: number;
  /** The path within the object, step by step. */
  readonly steps: Path;
  /** The place of the same object, where it is given twice with different contents. */
  readonly duplicateOf?: number;
}

/** Some objects of a set are invalid, and none was sent. */
export class SetValidationError extends ValidationError {
  declare readonly issues: readonly SetIssue[];
}

/** Deleting an object would take other things with it, so it was left as it is. */
export class DeletionRefusedError extends KubeApplyError {
  override readonly name = 'DeletionRefusedError';
}
