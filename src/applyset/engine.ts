import { applyCheckedManifest } from '../client/apply-manifest.js';
import type { Send } from '../client/apply-request.js';
import { diffPrepared } from '../client/diff.js';
import { getObject } from '../client/read.js';
import type { Session } from '../client/session.js';
import { sleep } from '../internal/abort.js';
import { backoffDelay } from '../internal/backoff.js';
import { asError, ValidationError } from '../internal/errors.js';
import { OwnershipError } from '../ownership/applier.js';
import { compareResult, type Diff, formatDiff } from '../ownership/diff.js';
import { isSameOutcome } from '../ownership/differences.js';
import type { KubeObject } from '../schema/resource.js';
import { ApiError, ConflictError } from '../transport/errors.js';
import { type ApiResponse, describeTarget } from '../transport/request.js';
import type { Member } from './plan.js';
import type { PruneOptions } from './prune.js';
import { readiness } from './readiness.js';
import { deleteForRecreation, isImmutableRefusal } from './recreate.js';
import { identityOf, inParallel, inStages } from './stages.js';
import { DeletionRefusedError, type ObjectOutcome, type ObjectResult } from './types.js';

export interface EngineOptions extends PruneOptions {
  readonly fieldManager: string;
  readonly force: boolean;
  readonly takeOver?: readonly string[] | undefined;
  /** More managers to take over, which depend on the object. */
  readonly predecessorsOf?: (current: KubeObject) => readonly string[];
  /** Sends a member that is not skipped. */
  readonly around?: (member: Member, send: Send) => Promise<ApiResponse>;
  readonly recreate?: boolean | undefined;
  /** Needs `dryRun`. */
  readonly diff?: boolean | undefined;
}

type Effect = Pick<ObjectResult, 'outcome' | 'object' | 'error' | 'diff' | 'untried'>;

/** For how long after a CRD was stored the server may still go by the one before. */
const crdLagMs = 3000;
/** A busy server that is given a hundred large CRDs at once can take minutes. */
const establishedWithinMs = 300_000;
const retryPauseMs = 200;

/** Whether an error concerns one object, so that the others are still worth sending. */
function isRefusal(error: unknown): boolean {
  if (error instanceof ApiError) return error.code !== 401;
  return [ValidationError, OwnershipError, DeletionRefusedError].some(
    (one) => error instanceof one,
  );
}

/** Whether an object may have been refused by the schema that the set replaces. */
function isSchemaRefusal(error: unknown): boolean {
  return error instanceof ApiError && [404, 422, 500].includes(error.code);
}

const isNew = (outcome?: ObjectOutcome): boolean =>
  outcome === 'created' || outcome === 'recreated';

/** Applies the members of one set in stages, and keeps what became of each. */
export class Engine {
  /** The members' objects as they are now, where they exist and could be read. */
  live: ReadonlyMap<Member, KubeObject>;
  readonly #session: Session;
  readonly #options: EngineOptions;
  readonly #results = new Map<Member, ObjectResult>();
  /** For each CRD that members need: when it was found to be established. */
  readonly #established = new Map<Member, Promise<number>>();
  /** Set by a failure that the remaining members would meet too, such as a lost connection. */
  #halted = false;
  #hasFailed = false;

  constructor(session: Session, live: ReadonlyMap<Member, KubeObject>, options: EngineOptions) {
    this.#session = session;
    this.live = live;
    this.#options = options;
  }

  resultOf(member: Member): ObjectResult {
    const { target, index } = member;
    return this.#results.get(member) ?? { ...identityOf(target), index, outcome: 'not-sent' };
  }

  /** Applies those of the members that have not had their turn. A refusal fails only its own object. */
  async apply(members: readonly Member[]): Promise<void> {
    const waiting = [...new Set(members)].filter((member) => !this.#results.has(member));
    for (const stage of inStages(waiting)) {
      const announce = this.#announcer(stage);
      const immutable = new Map<Member, Effect>();
      await inParallel(stage, this.#options, async (member) => {
        if (this.#halted) return;
        const effect = await this.#attempt(() => this.#applyOne(member));
        if (this.#options.recreate && isImmutableRefusal(effect.error))
          immutable.set(member, effect);
        else this.#record(member, effect);
        announce();
      });
      // As with pruning, nothing is deleted after a failure.
      await inParallel([...immutable], this.#options, async ([member, refusal]) => {
        const effect = this.#hasFailed
          ? refusal
          : await this.#attempt(() => this.#recreate(member));
        this.#record(member, effect);
      });
      announce(true);
    }
  }

  /** Passes on a stage's results in the order given, each as soon as those before it are in. */
  #announcer(stage: readonly Member[]): (isOver?: boolean) => void {
    let next = 0;
    return (isOver) => {
      for (let member = stage[next]; member; member = stage[++next]) {
        const result = this.#results.get(member);
        if (result) this.#options.onResult?.(result);
        else if (!isOver) return;
      }
    };
  }

  #record(member: Member, effect: Effect): void {
    this.#results.set(member, { ...identityOf(member.target), index: member.index, ...effect });
    if (effect.error) this.#hasFailed = true;
  }

  async #attempt(work: () => Promise<Effect>): Promise<Effect> {
    try {
      return await work();
    } catch (error) {
      this.#options.signal?.throwIfAborted();
      if (!isRefusal(error)) this.#halted = true;
      return { outcome: 'failed', error: asError(error) };
    }
  }

  #outcomeOf(member: Member | undefined): ObjectOutcome | undefined {
    return member && this.#results.get(member)?.outcome;
  }

  /** Sends a member once the server is able to take it. */
  async #applyOne(member: Member): Promise<Effect> {
    const { dryRun, signal } = this.#options;
    const crdOutcome = this.#outcomeOf(member.crd);
    // A dry run stores no CRD and no namespace, so the server cannot try what needs them.
    if (dryRun && isNew(crdOutcome)) return this.#imagine(member, 'created', 'its CRD is new');
    if (dryRun && isNew(this.#outcomeOf(member.namespace))) {
      return this.#imagine(member, 'created', 'its namespace is new');
    }
    const since = member.crd && !dryRun ? await this.#whenEstablished(member.crd) : 0;
    const current = isNew(crdOutcome) ? undefined : this.live.get(member);
    for (;;) {
      try {
        return await this.#send(member, current);
      } catch (error) {
        const isCrdChanging = isNew(crdOutcome) || crdOutcome === 'configured';
        if (!isCrdChanging || !isSchemaRefusal(error)) throw error;
        if (dryRun) {
          this.#session.warn(`by the present CRD: ${asError(error).message}`);
          return { outcome: 'not-sent', untried: 'its CRD would change first' };
        }
        if (Date.now() > since + crdLagMs) throw error;
        await sleep(retryPauseMs, signal, this.#session.closed);
      }
    }
  }

  #whenEstablished(crd: Member): Promise<number> {
    const { signal } = this.#options;
    const wait = async (): Promise<number> => {
      const deadline = Date.now() + establishedWithinMs;
      // A CRD that failed has no object. The one in the cluster may still serve its kind.
      for (let object = this.#results.get(crd)?.object, attempt = 0; object; attempt++) {
        const { status, reason } = readiness(object);
        if (status === 'ready') break;
        if (status !== 'in-progress' || Date.now() > deadline) {
          const message = `${describeTarget(crd.target)} is not established: ${reason}`;
          throw new ApiError({ code: 404, reason: 'NotFound', message });
        }
        await sleep(
          backoffDelay(attempt, { initialMs: 50, maxMs: 3000 }),
          signal,
          this.#session.closed,
        );
        object = await getObject(this.#session, crd.target, { signal });
      }
      return Date.now();
    };
    const established = this.#established.get(crd) ?? wait();
    this.#established.set(crd, established);
    return established;
  }

  async #send(member: Member, current: KubeObject | undefined): Promise<Effect> {
    const {
      fieldManager,
      force,
      predecessorsOf,
      around,
      signal,
      diff,
      dryRun = false,
    } = this.#options;
    const predecessors = (current && predecessorsOf?.(current)) ?? [];
    const takeOver = [...(this.#options.takeOver ?? []), ...predecessors];
    const options = { fieldManager, takeOver, signal };
    const preview = (): Promise<Diff> => diffPrepared(this.#session, member, options);
    let response;
    try {
      response = await applyCheckedManifest(
        this.#session,
        member.input,
        member,
        {
          ...options,
          force,
          dryRun,
          current,
        },
        around && ((send) => around(member, send)),
      );
    } catch (error) {
      if (!diff || !(error instanceof ConflictError)) throw error;
      return { outcome: 'failed', error, diff: await preview() };
    }
    const { object } = response;
    if (response.created) return { outcome: 'created', object, ...this.#diffOfNew(member, object) };
    const applier = { manager: fieldManager };
    const isSame =
      response.skipped ||
      (current && isSameOutcome(member.target.resource, member.body, applier, current, object));
    if (isSame) return { outcome: 'unchanged', object };
    const outcome = current ? 'configured' : 'applied';
    return { outcome, object, ...(diff && { diff: await preview() }) };
  }

  async #recreate(member: Member): Promise<Effect> {
    await deleteForRecreation(this.#session, member, this.#options);
    if (this.#options.dryRun) return this.#imagine(member, 'recreated');
    return { ...(await this.#send(member, undefined)), outcome: 'recreated' };
  }

  /** What a dry run can say of a new object without the server's response. */
  #imagine(member: Member, outcome: ObjectOutcome, untried?: string): Effect {
    const object = member.body;
    return { outcome, object, ...(untried && { untried }), ...this.#diffOfNew(member, object) };
  }

  #diffOfNew({ target }: Member, object: KubeObject): Pick<Effect, 'diff'> {
    if (!this.#options.diff) return {};
    const applier = { manager: this.#options.fieldManager };
    const effect = compareResult(target.resource, applier, undefined, object);
    const diff = { exists: false, conflicts: [], ...effect };
    return { diff: { ...diff, text: formatDiff(describeTarget(target), diff) } };
  }
}
