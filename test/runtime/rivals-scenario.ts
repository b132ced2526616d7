// A controller against rival writers, over a connection that goes wrong in a seeded way.
import {
  type Client,
  extract,
  type ReconcileContext,
  related,
  runController,
  type Stored,
} from 'kube-apply';
import { ApplyConfigMap, ApplySecret, ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { expect } from 'vitest';

/** Where a scenario runs. Only the operator's connection goes wrong. */
export interface World {
  readonly operator: Client;
  readonly user: Client;
  /** Another process with the operator's field manager. */
  readonly twin: Client;
  /** How many requests the operator has sent, and how many of them were writes. */
  traffic(): { requests: number; writes: number };
  /** Delays each watch event and each answer by what the function gives. */
  setLatency(delayMs: () => number): void;
  readonly faults: Record<'lose request' | 'lose answer' | 'reset watches' | 'relist', () => void>;
  /** Withdraws the faults that have not struck yet. */
  heal(): void;
  sleep(ms: number): Promise<void>;
  /** Retries an assertion as time passes. */
  until(check: () => Promise<void> | void): Promise<void>;
  /** How long the request rate is watched, and the controller's longest backoff. */
  readonly quietMs: number;
  /** How many steps pass between checks. A later step can put right what an earlier one lost. */
  readonly stepsPerCheck: number;
}

type Parent = Stored<typeof ConfigMap>;

const labels = { role: 'parent' };
const ledgerRef = { name: 'ledger' };
const encoded = (text = '') => Buffer.from(text).toString('base64');
const versionOf = (object?: Pick<Parent, 'metadata'>) => Number(object?.metadata.resourceVersion);
const versions = (objects: Pick<Parent, 'metadata'>[]) =>
  objects.map(({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`).sort();

function childNames({ metadata, data }: Parent) {
  return Array.from({ length: Number(data?.children) }, (_, index) => `${metadata.name}-${index}`);
}

/** Starts the controller. What it must never see goes into `violations`. */
function startOperator({ operator: client, quietMs }: World, signal: AbortSignal) {
  const parents = client.informer(ConfigMap, { labelSelector: labels });
  const ledgers = client.informer(ConfigMap, { fieldSelector: 'metadata.name=ledger' });
  const secrets = client.informer(Secret);
  const violations: string[] = [];
  /** The ledger's keys that an apply has acknowledged. */
  const entries = new Set<string>();
  const running = new Set<string>();
  const newest = new Map<string, number>();
  const counts = { reconciles: 0 };

  for (const informer of [parents, secrets] as (typeof parents)[]) {
    const heard = new Map<string, number>();
    informer.on('change', ({ type, object }) => {
      const { name, uid } = object.metadata;
      if (type !== 'DELETED' && versionOf(object) <= (heard.get(uid) ?? 0)) {
        violations.push(`a handler heard ${name} twice, or backwards`);
      }
      heard.set(uid, versionOf(object));
    });
  }

  async function work(parent: Parent, { applyChildren }: ReconcileContext) {
    const { name, uid } = parent.metadata;
    const { value = '', mode } = parent.data ?? {};
    if (versionOf(parent) < (newest.get(uid) ?? 0)) violations.push(`${name} went backwards`);
    const children = childNames(parent).map((child) =>
      ApplySecret(child).withData({ value: encoded(value) }),
    );
    await applyChildren(children);

    const [ledger, key] = [ledgers.get(ledgerRef)!, `${name}.${value}`];
    const extracted = extract(ConfigMap, ledger, client.fieldManager).withData({ [key]: '' });
    await client.apply(extracted, { current: ledger });
    entries.add(key);

    const annotations = { seen: value, ...(mode && { attempt: String(counts.reconciles) }) };
    const stamp = ApplyConfigMap(name).withMetadata({ uid, annotations });
    newest.set(uid, versionOf(await client.apply(stamp, { current: parent })));
    if (mode === 'fail') throw new Error('told to fail');
  }

  const ended = runController({
    for: parents,
    owns: [secrets],
    watches: [related(ledgers, () => [])],
    backoff: { maxMs: quietMs },
    signal,
    onError: () => undefined,
    async reconcile(parent, context) {
      const { name } = parent.metadata;
      if (running.has(name)) violations.push(`${name} was reconciled twice at a time`);
      running.add(name);
      counts.reconciles++;
      await work(parent, context).finally(() => running.delete(name));
    },
  });
  return { parents, ledgers, secrets, violations, entries, counts, ended };
}

/** Runs one scenario, and fails unless its properties hold. */
export async function runScenario(world: World, random: () => number, steps: number) {
  const { user, twin, operator } = world;
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <Item>(items: readonly Item[]) => items[below(items.length)]!;
  const maxLatencyMs = pick([0, 5, 20, 50]);
  let serial = 0;
  const put = (name: string, mode?: string, client = user) => {
    const data = { value: `v${serial++}`, children: `${1 + below(3)}`, ...(mode && { mode }) };
    const parent = ApplyConfigMap(name).withLabels(labels).withData(data);
    return client.apply(parent, { fieldManager: 'user' });
  };
  const names = ['p0', 'p1', 'p2', 'p3'];
  await user.apply(ApplyConfigMap('ledger').withData({ first: '' }));
  for (const name of names) await put(name);

  const shutdown = new AbortController();
  const state = startOperator(world, shutdown.signal);
  const { entries, counts } = state;
  const attempt = (write: Promise<unknown>) => write.then(Boolean, () => false);
  const anyChild = () => ({ name: `${pick(names)}-${below(2)}` });
  const actions = [
    () => put(pick(names)),
    async function changeInMidReconcile() {
      const { name } = (await put(pick(names))).metadata;
      await world.sleep(random() * 3 * maxLatencyMs);
      await put(name);
    },
    () => put(pick(names), pick(['fail', 'spin'])),
    () => attempt(put(pick(names), undefined, operator)),
    () => attempt(user.patch(Secret, anyChild(), { merge: { data: { value: encoded('x') } } })),
    () => attempt(operator.patch(Secret, anyChild(), { merge: { data: { value: null } } })),
    () => user.delete(Secret, anyChild(), { ignoreNotFound: true }),
    async function addAsAnotherManager() {
      const key = `user.${serial++}`;
      await user.patch(ConfigMap, ledgerRef, { merge: { data: { [key]: '' } } });
      entries.add(key);
    },
    async function addAsTheSameManager() {
      const key = `twin.${serial++}`;
      const own = extract(ConfigMap, await twin.get(ConfigMap, ledgerRef), twin.fieldManager);
      if (await attempt(twin.apply(own.withData({ [key]: '' })))) entries.add(key);
    },
    async function replaceParent() {
      await user.delete(ConfigMap, { name: names.splice(below(names.length), 1)[0]! });
      names.push((await put(`p${serial}x`)).metadata.name);
    },
    () => pick(Object.values(world.faults))(),
    () => pick(Object.values(world.faults))(),
  ];

  async function expectConverged() {
    const { items: parents } = await user.list(ConfigMap, { labelSelector: labels });
    const { items: secrets } = await user.list(Secret);
    for (const parent of parents) {
      const { uid, annotations } = parent.metadata;
      const owned = secrets.filter(({ metadata }) => metadata.ownerReferences?.[0]?.uid === uid);
      expect(owned.map(({ metadata, data }) => [metadata.name, data?.value])).toEqual(
        childNames(parent).map((name) => [name, encoded(parent.data?.value)]),
      );
      expect(annotations?.seen).toBe(parent.data?.value);
    }
    const ledger = await user.get(ConfigMap, ledgerRef);
    expect(versions(state.parents.list())).toEqual(versions(parents));
    expect(versions(state.secrets.list())).toEqual(versions(secrets));
    expect(state.ledgers.list()).toEqual([ledger]);
  }

  try {
    await world.until(expectConverged);
    world.setLatency(() => random() * maxLatencyMs);
    for (let step = 1; step <= steps; step++) {
      await pick(actions)();
      await world.sleep(random() * pick([0, maxLatencyMs, 5 * maxLatencyMs]));
      // No wrong skip and no missed change: with no resync to help, all comes right.
      if (step % world.stepsPerCheck === 0) await world.until(expectConverged);
    }

    world.heal();
    for (const { metadata, data } of (await user.list(ConfigMap)).items) {
      if (data?.mode) await put(metadata.name);
    }
    await world.until(expectConverged);
    const { data: ledger = {} } = await user.get(ConfigMap, ledgerRef);
    expect([...entries].filter((key) => !(key in ledger))).toEqual([]);
    expect(world.traffic().requests).toBeLessThan(50 + steps * 25);

    // What is right costs no write, and what can never be right costs few.
    await world.sleep(world.quietMs);
    const settled = world.traffic().writes;
    await world.sleep(world.quietMs);
    expect(world.traffic().writes).toBe(settled);
    const before = counts.reconciles;
    await put(names[0]!, 'fail');
    await put(names[1]!, 'spin');
    await world.sleep(world.quietMs);
    expect(counts.reconciles - before).toBeLessThan(70);
    expect(state.violations).toEqual([]);
  } finally {
    shutdown.abort();
    await state.ended;
  }
}
