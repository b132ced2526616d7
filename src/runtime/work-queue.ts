import { backoffDelay, type BackoffLimits } from '../internal/backoff.js';
import { type Delay, Delays } from './delays.js';

/** Why a key is added. */
export type AddReason =
  /** Someone else changed something. */
  | 'change'
  /** The key's own work changed something. */
  | 'own'
  /** Other work of this client changed something, after the key's own work had set it off. */
  | 'echo'
  /** The first list, or a resync. */
  | 'resync';

/** What to do with a key after its turn. */
export interface TurnResult {
  /** `retry` backs off, `terminal` waits for someone else's change, and `gone` forgets the key. */
  readonly status: 'done' | 'retry' | 'terminal' | 'gone';
  readonly requeueAfterMs?: number | undefined;
}

/**
 * Does one key's turn, and must not reject.
 *
 * @param freeWorker Lets other keys run in this one's place. This key still waits for its turn to end.
 */
export type Work = (key: string, freeWorker: () => void) => Promise<TurnResult>;

/** Hears what client-go's work queue measures. */
export interface QueueObserver {
  /** A key began to wait for a worker. */
  added?(): void;
  /** A key was put off, after a failure or by a requeue. */
  retried?(): void;
  /** A key's turn began, after waiting this long for a worker. */
  started?(queuedSeconds: number): void;
  finished?(workSeconds: number): void;
}

/** The state of a queue at one moment. */
export interface QueueStats {
  /** The keys that wait for a worker. */
  readonly depth: number;
  readonly activeWorkers: number;
  readonly maxWorkers: number;
  /** The time so far of all the turns in progress, including those that gave up their worker. */
  readonly unfinishedSeconds: number;
  readonly longestRunningSeconds: number;
}

/** Turns in a row that only a key's own writes may cause before they are slowed down. */
const freeChainLength = 10;
/** The same for echoes, which are mostly a conversation between controllers that gets somewhere. */
const freeEchoes = 100;
/** The length at which a chain's delay has grown to a second. */
const slowChainLength = 25;
/** The longest chain that is taken to be on its way to an end. */
const shortChainLength = 50;
/** A lane that has been passed over this often goes next. */
const maxTimesPassed = 7;

/** Grows more gently than a backoff, so that a reconcile of twenty or thirty steps stays quick. */
function chainDelay(length: number, { maxMs }: BackoffLimits): number {
  return length < freeChainLength ? 0 : Math.min(maxMs, 20 * 1.3 ** (length - freeChainLength));
}

/** The keys of one priority that wait for a worker, oldest first. */
class Lane {
  readonly entries = new Set<Entry>();
  // One live iterator, since each new one would walk past all the entries deleted so far.
  readonly #oldest = this.entries.values();
  readonly priority: number;
  timesPassed = 0;

  constructor(priority: number) {
    this.priority = priority;
  }

  /** The lane must not be empty, or its iterator would end for good. */
  take(): Entry {
    const entry = this.#oldest.next().value as Entry;
    this.entries.delete(entry);
    entry.lane = undefined;
    this.timesPassed = 0;
    return entry;
  }
}

/** What the queue knows of a key. A key with nothing to do and nothing to remember has none. */
class Entry {
  readonly key: string;
  /** The reasons for which it was added since its last turn began. */
  change = false;
  own = false;
  echo = false;
  resync = false;
  lane: Lane | undefined;
  delay: Delay | undefined;
  /** When it began to wait for a worker, or to run. */
  since = 0;
  /** Turns in a row that failed, that only its own writes caused, and that only echoes caused. */
  failures = 0;
  chainLength = 0;
  echoes = 0;
  isTerminal = false;

  constructor(key: string) {
    this.key = key;
  }

  /** Counts the turn that begins, by the reasons for it. */
  beginTurn(): void {
    if (this.change || !(this.own || this.echo)) this.chainLength = this.echoes = 0;
    else if (this.echo) {
      this.echoes++;
      this.chainLength = 0;
    } else if (this.failures === 0) this.chainLength++;
    this.change = this.own = this.echo = this.resync = false;
  }
}

/**
 * Runs work for keys in turn: a key waits at most once, and never runs twice at a time. Changes go
 * first, then retries and requeues, then resyncs, but no lane is starved.
 */
export class WorkQueue {
  readonly delays: Delays = new Delays();
  readonly #work: Work;
  readonly #concurrency: number;
  readonly #backoff: BackoffLimits;
  readonly #observer: QueueObserver;
  readonly #onSlowed: ((key: string) => void) | undefined;
  readonly #entries = new Map<string, Entry>();
  readonly #changes = new Lane(2);
  readonly #followUps = new Lane(1);
  readonly #resyncs = new Lane(0);
  readonly #lanes = [this.#changes, this.#followUps, this.#resyncs];
  readonly #running = new Set<Entry>();
  /** The running keys that hold a worker. */
  readonly #working = new Set<Entry>();
  #dispatch: NodeJS.Immediate | undefined;
  #onDrained: (() => void) | undefined;

  /** @param onSlowed Hears once of each chain that has become slow. */
  constructor(
    work: Work,
    concurrency: number,
    backoff: BackoffLimits,
    observer: QueueObserver = {},
    onSlowed?: (key: string) => void,
  ) {
    this.#work = work;
    this.#concurrency = concurrency;
    this.#backoff = backoff;
    this.#observer = observer;
    this.#onSlowed = onSlowed;
  }

  /** Gives a key another turn. Only someone else's change ends a backoff. */
  add(key: string, reason: AddReason): void {
    if (this.#onDrained) return;
    let entry = this.#entries.get(key);
    if (!entry) this.#entries.set(key, (entry = new Entry(key)));
    entry[reason === 'echo' && entry.echoes >= freeEchoes ? 'own' : reason] = true;
    if (!this.#running.has(entry)) this.#schedule(entry);
  }

  /** Drops what is known of a key whose object is gone. */
  forget(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    entry.failures = entry.chainLength = entry.echoes = 0;
    if (this.#running.has(entry)) return;
    this.delays.cancel(entry.delay);
    entry.lane?.entries.delete(entry);
    this.#entries.delete(key);
  }

  isFailing(key: string): boolean {
    return Boolean(this.#entries.get(key)?.failures);
  }

  /** A key that has a worker or waits for one, if there is any. */
  busyKey(): string | undefined {
    const sets = [this.#working, ...this.#lanes.map(({ entries }) => entries)];
    for (const [entry] of sets) if (entry) return entry.key;
    return undefined;
  }

  /** Ends the delays that slow down short chains. */
  hurry(): void {
    for (const entry of this.#entries.values()) {
      const isSlowed = entry.delay && entry.own && entry.failures === 0 && !entry.isTerminal;
      if (isSlowed && entry.chainLength < shortChainLength) this.#enter(entry, this.#followUps);
    }
  }

  get stats(): QueueStats {
    const now = performance.now();
    const seconds = [...this.#running].map(({ since }) => (now - since) / 1000);
    return {
      depth: this.#lanes.reduce((sum, { entries }) => sum + entries.size, 0),
      activeWorkers: this.#working.size,
      maxWorkers: this.#concurrency,
      unfinishedSeconds: seconds.reduce((sum, each) => sum + each, 0),
      // A set keeps the order in which the turns began.
      longestRunningSeconds: seconds[0] ?? 0,
    };
  }

  /** Starts nothing more, and resolves when every worker is free. Call it once. */
  close(): Promise<void> {
    clearImmediate(this.#dispatch);
    this.delays.cancelAll();
    this.#entries.clear();
    for (const { entries } of this.#lanes) entries.clear();
    return new Promise((resolve) => {
      this.#onDrained = resolve;
      if (this.#working.size === 0) resolve();
    });
  }

  /** Acts on the reasons that a key has gathered. */
  #schedule(entry: Entry): void {
    if (entry.change || entry.echo) this.#enter(entry, this.#changes);
    else if (entry.failures === 0) {
      if (entry.own && !entry.isTerminal) {
        this.#followUp(entry, chainDelay(entry.chainLength, this.#backoff));
      }
      if (entry.resync) this.#enter(entry, this.#resyncs);
    }
  }

  /** Gives a key a turn after a delay, unless it is due sooner. */
  #followUp(entry: Entry, delayMs: number): void {
    if (delayMs === 0) this.#enter(entry, this.#followUps);
    else if (this.delays.now() + delayMs < (entry.delay?.dueAt ?? Infinity)) {
      this.delays.cancel(entry.delay);
      entry.delay = this.delays.start(delayMs, () => this.#enter(entry, this.#followUps));
    }
  }

  /** Puts a key in a lane, unless it is in that or a faster one. */
  #enter(entry: Entry, lane: Lane): void {
    if (entry.lane && entry.lane.priority >= lane.priority) return;
    if (entry.lane) entry.lane.entries.delete(entry);
    else {
      entry.since = performance.now();
      this.#observer.added?.();
    }
    entry.lane = lane;
    lane.entries.add(entry);
    this.#dispatchSoon();
  }

  #takeNext(): Entry | undefined {
    const waiting = this.#lanes.filter(({ entries }) => entries.size > 0);
    const next = waiting.findLast((lane) => lane.timesPassed >= maxTimesPassed) ?? waiting[0];
    for (const lane of waiting) lane.timesPassed++;
    return next?.take();
  }

  /** Through the event loop, so that a burst folds into one turn and busy keys cannot starve I/O. */
  #dispatchSoon(): void {
    this.#dispatch ??= setImmediate(() => {
      this.#dispatch = undefined;
      while (this.#working.size < this.#concurrency) {
        const entry = this.#takeNext();
        if (!entry) break;
        void this.#run(entry);
      }
    });
  }

  async #run(entry: Entry): Promise<void> {
    const startedAt = performance.now();
    this.#observer.started?.((startedAt - entry.since) / 1000);
    this.delays.cancel(entry.delay);
    entry.delay = undefined;
    entry.since = startedAt;
    const wasSlow = entry.chainLength >= slowChainLength;
    entry.beginTurn();
    if (!wasSlow && entry.chainLength === slowChainLength) this.#onSlowed?.(entry.key);
    this.#running.add(entry);
    this.#working.add(entry);
    const result = await this.#work(entry.key, () => this.#freeWorker(entry));
    this.#running.delete(entry);
    this.#freeWorker(entry);
    this.#observer.finished?.((performance.now() - startedAt) / 1000);
    if (this.#onDrained) return;
    if (result.status === 'gone' && !entry.change) this.forget(entry.key);
    else this.#finish(entry, result);
  }

  #freeWorker(entry: Entry): void {
    this.#working.delete(entry);
    if (!this.#onDrained) this.#dispatchSoon();
    else if (this.#working.size === 0) this.#onDrained();
  }

  #finish(entry: Entry, { status, requeueAfterMs }: TurnResult): void {
    const delayMs =
      status === 'retry' ? backoffDelay(entry.failures, this.#backoff) : requeueAfterMs;
    entry.failures = status === 'retry' ? entry.failures + 1 : 0;
    entry.isTerminal = status === 'terminal';
    this.#schedule(entry);
    if (delayMs !== undefined) {
      this.#observer.retried?.();
      this.#followUp(entry, delayMs);
    }
    const hasHistory = entry.isTerminal || entry.failures + entry.chainLength + entry.echoes > 0;
    if (!entry.lane && !entry.delay && !hasHistory) this.#entries.delete(entry.key);
  }
}
