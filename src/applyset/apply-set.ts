import { setImmediate } from 'node:timers/promises';
import { clientSideManager } from '../client/apply-request.js';
import type { LiveObject } from '../client/read.js';
import { aFieldManager, type Session } from '../client/session.js';
import { linkedAbort } from '../internal/abort.js';
import { ValidationError } from '../internal/errors.js';
import { isList } from '../internal/json.js';
import {
  aBoolean,
  aFunction,
  aPositiveNumber,
  aString,
  checkOptions,
} from '../internal/options.js';
import { entryOf, managersOf } from '../ownership/applier.js';
import { describeObject, type KubeObject } from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import { describeTarget, segmentFault } from '../transport/request.js';
import { Engine } from './engine.js';
import { readLive } from './live.js';
import { Membership } from './membership.js';
import { type Member, type PlanOptions, planSet } from './plan.js';
import { type Existing, prune, refusalToDelete } from './prune.js';
import { inParallel, inStages, objectKey, type ObjectTarget } from './stages.js';
import {
  ApplySetError,
  type ApplySetOptions,
  type ApplySetResult,
  batchApplyRules,
  type BatchOptions,
  batchRules,
  type DeleteSetOptions,
  DeletionRefusedError,
  type ObjectResult,
  type SetOptions,
} from './types.js';
import { type Awaited, awaiting, waitForAll, type Watch } from './wait.js';

const setRules = {
  namespace: segmentFault,
  wait: aBoolean,
  timeoutMs: aPositiveNumber,
  onResult: aFunction,
  onWaiting: aFunction,
};
const applyRules = {
  ...batchApplyRules,
  ...setRules,
  name: aString,
  fieldManager: aFieldManager,
  diff: aBoolean,
  validate: aBoolean,
  enforceNamespace: aBoolean,
};
const deleteRules = { ...batchRules, ...setRules, ignoreNotFound: aBoolean };

const defaultTimeoutMs = 300_000;
const lastApplied = 'kubectl.kubernetes.io/last-applied-configuration';

/** A client-side apply may have any manager's name. kubectl too knows it by this annotation. */
function clientSideAppliers(object: KubeObject): string[] {
  if (!object.metadata.annotations?.[lastApplied]) return [];
  return managersOf(object, 'Update', ['metadata', 'annotations', lastApplied]);
}

function describeResult(result: ObjectResult): string {
  return describeObject(result, { metadata: result });
}

function throwFailures(reason: 'ApplyFailed' | 'DeleteFailed', result: ApplySetResult): void {
  const [all, verb] =
    reason === 'ApplyFailed' ? [result.results, 'applied'] : [result.pruned, 'deleted'];
  const lines = [...new Set(all)].flatMap((one) =>
    one.error ? `\n  ${describeResult(one)}: ${one.error.message.replaceAll('\n', '\n  ')}` : [],
  );
  if (lines.length === 0) return;
  const message = `${lines.length} of ${all.length} objects could not be ${verb}:${lines.join('')}`;
  throw new ApplySetError(reason, message, result);
}

/** Two runs with different inputs would prune each other's objects, so the earlier one gives way. */
async function throwIfSuperseded(
  set: Membership | undefined,
  result: ApplySetResult,
): Promise<void> {
  if (!(await set?.isSuperseded())) return;
  const outcome =
    result.pruned.length > 0
      ? 'while this one was pruning, and may lack what was pruned; run the one that you want again'
      : 'in the meantime, so nothing was pruned';
  throw new ApplySetError('Superseded', `Another run took over the set ${outcome}.`, result);
}

/** Waits for some of a result's objects: for applied ones to be ready, and pruned ones to be gone. */
async function wait(
  session: Session,
  watch: Watch,
  result: ApplySetResult,
  objects: readonly Existing[],
  { signal, onWaiting, timeoutMs = defaultTimeoutMs }: SetOptions,
  labelSelector: Record<string, string> | undefined,
): Promise<ApplySetResult> {
  const states = new Map<ObjectResult, Awaited>();
  const byObject = new Map<unknown, Existing>(
    objects.map((existing) => [existing.object, existing]),
  );
  for (const one of [...result.results, ...result.pruned]) {
    const existing = byObject.get(one.object);
    if (existing)
      states.set(one, awaiting(existing, one.outcome === 'deleted' ? 'deleted' : 'ready'));
  }
  const updated = (one: ObjectResult): ObjectResult => {
    const state = states.get(one);
    return state ? { ...one, object: state.object as LiveObject, readiness: state.readiness } : one;
  };
  const pending = (): ObjectResult[] =>
    [...states].flatMap(([one, state]) => (state.readiness.status === 'ready' ? [] : updated(one)));
  // Changes come in bursts, and each report takes time in proportion to the set.
  let report: NodeJS.Timeout | undefined;
  const onChange = (): void => {
    if (!onWaiting) return;
    report ??= setTimeout(() => {
      report = undefined;
      try {
        onWaiting(pending());
      } catch (err) {
        session.logger.error({ err }, 'onWaiting failed');
      }
    }, 100);
  };
  const settings = { signal, timeoutMs, labelSelector, onChange };
  const end = await waitForAll(session, watch, [...states.values()], settings).finally(() =>
    clearTimeout(report),
  );
  const final = { results: result.results.map(updated), pruned: result.pruned.map(updated) };
  if (end === 'ready') return final;
  const named = pending().filter((one) => end === 'timeout' || one.readiness?.status === 'failed');
  const lines = named.map((one) => `\n  ${describeResult(one)}: ${one.readiness?.reason ?? ''}`);
  const count = `${named.length} ${named.length === 1 ? 'object' : 'objects'}`;
  throw end === 'timeout'
    ? new ApplySetError('WaitTimedOut', `Timed out waiting for ${count}:${lines.join('')}`, final)
    : new ApplySetError('NotReady', `${count} will not become ready:${lines.join('')}`, final);
}

/** The members in the cluster. One that only has the label gets a warning, unless a controller made it. */
async function listMembers(
  session: Session,
  set: Membership,
  applied: readonly Member[],
  results: readonly ObjectResult[],
): Promise<Existing[]> {
  const keys = new Set(applied.map(({ target }) => objectKey(target)));
  // By uid too, since two groups may serve one object, as with Events.
  const uids = new Set(results.map(({ object }) => object?.metadata.uid));
  const labelled = await set.list([...new Set(applied.map(({ target }) => target.resource))]);
  return labelled.filter(({ target, object }) => {
    const { uid, ownerReferences } = object.metadata;
    if (keys.has(objectKey(target)) || uids.has(uid)) return false;
    uids.add(uid);
    if (set.isMember(object)) return true;
    if (!ownerReferences?.length && target.resource.kind !== 'Endpoints') {
      session.warn(
        `${describeTarget(target)} has the set's label, but was not applied with the set, so it is not deleted`,
      );
    }
    return false;
  });
}

function checkInput(objects: unknown, options: ApplySetOptions): void {
  checkOptions(options, applyRules);
  const refuse = (subject: string, path: string, message: string): never => {
    throw new ValidationError(subject, [{ path, message }]);
  };
  if (!isList(objects))
    refuse('set', '', 'expected a list of builders or manifests; is an await missing?');
  else if (objects.length === 0)
    refuse('set', '', 'it is empty; to delete every member, use deleteSet');
  if (options.prune && !options.name) refuse('options', 'prune', 'needs the name of the set');
  if (options.diff && options.dryRun === false) refuse('options', 'diff', 'is always a dry run');
}

/** Validating this many objects takes about as long as reading them, so both are done at once. */
const overlapFrom = 100;

/** The members' objects, from those that `readLive` has found. */
function byMember(
  members: readonly Member[],
  found: ReadonlyMap<string, KubeObject>,
): Map<Member, KubeObject> {
  const live = new Map<Member, KubeObject>();
  for (const member of members) {
    const object = found.get(objectKey(member.target));
    if (object) live.set(member, object);
  }
  return live;
}

/** Validates the input, and reads its objects and the set's record. */
async function planAndRead(
  session: Session,
  objects: readonly unknown[],
  set: Membership | undefined,
  options: PlanOptions & BatchOptions,
): Promise<{ members: Member[]; live: Map<Member, KubeObject> }> {
  const stop = linkedAbort(options.signal);
  let reading: Promise<Map<string, KubeObject>> | undefined;
  const read = (targets: ObjectTarget[]): Promise<Map<string, KubeObject>> =>
    (reading ??= readLive(session, targets, { ...options, signal: stop.signal }));
  const readEarly = async (targets: ObjectTarget[]): Promise<void> => {
    // A failure is met below, unless the input is invalid.
    read(targets).catch(() => undefined);
    // Lets the requests out before validation takes the thread.
    await setImmediate();
  };
  try {
    const members = await planSet(session, objects, {
      ...options,
      enrol: set?.enrol.bind(set),
      onAddressed: objects.length >= overlapFrom ? readEarly : undefined,
    });
    const [found] = await Promise.all([read(members.map(({ target }) => target)), set?.load()]);
    return { members, live: byMember(members, found) };
  } finally {
    stop.abort();
  }
}

/** `client.applySet`. */
export async function applySet(
  session: Session,
  watch: Watch,
  objects: readonly unknown[],
  options: ApplySetOptions = {},
): Promise<ApplySetResult> {
  checkInput(objects, options);
  const { name, namespace = session.namespace, fieldManager = session.fieldManager } = options;
  const common = { ...options, namespace, fieldManager, dryRun: options.diff || options.dryRun };
  const set = name ? new Membership(session, name, common) : undefined;
  const { members, live } = await planAndRead(session, objects, set, common);
  if (!options.adopt) set?.refuseOthersMembers(live);

  const targets = members.map(({ target }) => target);
  const settings = {
    ...common,
    force: options.force ?? false,
    takeOver: [clientSideManager, ...(options.takeOver ?? [])],
    predecessorsOf: clientSideAppliers,
    isMember:
      set?.isMember ?? ((object: KubeObject) => !!entryOf(object, { manager: fieldManager })),
    wanted: [...targets, ...(set ? [set.parent] : [])],
  };
  const engine = new Engine(session, live, settings);
  const soFar = (): ApplySetResult => ({
    results: members.map((one) => engine.resultOf(one)),
    pruned: [],
  });
  if (set) {
    // The parent cannot be written before its own namespace.
    const home = members.find(({ target }) => objectKey(target) === `Namespace//${namespace}`);
    if (home && !live.has(home)) await engine.apply([home]);
    throwFailures('ApplyFailed', soFar());
    // An object that the other run has just pruned must not be skipped as unchanged.
    if (await set.widen(members)) {
      engine.live = byMember(members, await readLive(session, targets, common));
    }
  }
  await engine.apply(members);
  const { results } = soFar();
  throwFailures('ApplyFailed', { results, pruned: [] });

  const unwanted = set && options.prune ? await listMembers(session, set, members, results) : [];
  if (unwanted.length > 0) await throwIfSuperseded(set, { results, pruned: [] });
  const result = { results, pruned: await prune(session, unwanted, settings) };
  if (result.pruned.length > 0) await throwIfSuperseded(set, result);
  throwFailures('DeleteFailed', result);
  if (options.prune) await set?.narrow(members);
  if (!options.wait || common.dryRun) return result;
  const applied = members.flatMap((member) => {
    const { object } = engine.resultOf(member);
    return object ? { target: member.target, object } : [];
  });
  return wait(session, watch, result, [...applied, ...unwanted], options, set?.selector);
}

/** `client.deleteSet`. */
export async function deleteSet(
  session: Session,
  watch: Watch,
  name: string,
  options: DeleteSetOptions = {},
): Promise<ApplySetResult> {
  checkOptions(options, deleteRules);
  const { namespace = session.namespace, timeoutMs = defaultTimeoutMs } = options;
  const set = new Membership(session, name, {
    ...options,
    namespace,
    fieldManager: session.fieldManager,
  });
  if (!(await set.load())) {
    if (options.ignoreNotFound) return { results: [], pruned: [] };
    const message = `there is no set ${JSON.stringify(name)}: ${describeTarget(set.parent)} does not exist`;
    throw new ApiError({ code: 404, reason: 'NotFound', message });
  }
  const members = await listMembers(session, set, [], []);
  const refusals: string[] = [];
  await inParallel(members, options, async ({ target, object }) => {
    if (object.metadata.deletionTimestamp) return;
    const refusal = await refusalToDelete(session, target, options);
    if (refusal) refusals.push(refusal.message);
  });
  if (refusals.length > 0) {
    throw new DeletionRefusedError(`Nothing was deleted:\n  ${refusals.join('\n  ')}`);
  }
  // The parent goes with its own namespace, so that one is the last.
  const home = members.filter(({ target }) => objectKey(target) === `Namespace//${namespace}`);
  const stages = [...inStages(members.filter((one) => !home.includes(one))).reverse(), home];
  const deadline = Date.now() + timeoutMs;
  let result: ApplySetResult = { results: [], pruned: [] };
  for (const stage of stages) {
    const deleted = await prune(session, stage, { ...options, isMember: set.isMember });
    result = { results: [], pruned: [...result.pruned, ...deleted] };
    throwFailures('DeleteFailed', result);
    if (!options.wait || options.dryRun) continue;
    // After each stage, so that an operator is still there to release its custom resources.
    const settings = { ...options, timeoutMs: Math.max(deadline - Date.now(), 1) };
    result = await wait(session, watch, result, stage, settings, set.selector);
  }
  await set.forget();
  return result;
}
