import timers from 'node:timers/promises';
import type { Session } from '../client/session.js';
import type { Activity } from '../internal/activity.js';
import { KubeApplyError } from '../internal/errors.js';
import { aPositiveNumber, checkOptions, expecting, required } from '../internal/options.js';

/** Options of `idle` and `advance`. */
export interface IdleOptions {
  /** How long to wait, in real time, before rejecting with what is still busy. 30 seconds by default. */
  readonly timeoutMs?: number | undefined;
}

/** Lets a test wait for the controllers that run on a cluster's clients. */
export interface ControllerWaits {
  /**
   * Resolves once every controller has started, has heard every change and has nothing to reconcile.
   * An object that waits for a retry, a requeue or a resync counts as idle.
   *
   * @example
   * await client.apply(shop);
   * await cluster.idle();
   * expect(cluster.objects(Deployment)).toHaveLength(1);
   */
  idle(options?: IdleOptions): Promise<void>;
  /**
   * Passes time for the controllers' retries, requeues and resyncs, without waiting. Each runs in its
   * order, and then the controllers are idle. `Date` and other timers are not moved.
   */
  advance(ms: number, options?: IdleOptions): Promise<void>;
}

// Taken now, since a test's fake timers replace them in the module.
const { setImmediate: nextTurn, setTimeout: sleep } = timers;

/** Work in memory is over within a few turns of the event loop; past these, it waits for a timer. */
const eagerTurns = 100;

/** Two, since work may be between one busy part and the next as it is looked at. */
const quietTurns = 2;

const aDuration = required(
  expecting('a number of 0 or more', (ms) => Number.isFinite(ms) && (ms as number) >= 0),
);

/** @param inTransit Whether a request or a watch event is on its way. */
export function controllerWaits(
  sessions: Iterable<Session>,
  inTransit: () => boolean,
): ControllerWaits {
  const activities = (): Activity[] => [...sessions].flatMap((session) => [...session.activities]);
  const allDelays = (): NonNullable<Activity['delays']>[] =>
    activities().flatMap(({ delays }) => delays ?? []);

  function busyWith(): string[] {
    for (const delays of allDelays()) delays.hurry();
    const busy = activities().flatMap((activity) => activity.busyWith() ?? []);
    return inTransit() ? [...busy, 'a request or a watch event is on its way'] : busy;
  }

  async function idle(options: IdleOptions = {}): Promise<void> {
    checkOptions(options, { timeoutMs: aPositiveNumber });
    const { timeoutMs = 30_000 } = options;
    // Fake timers leave this clock alone.
    const deadline = process.uptime() + timeoutMs / 1000;
    for (let [turn, quiet] = [0, 0]; quiet < quietTurns; turn++) {
      await (turn < eagerTurns ? nextTurn() : sleep(1));
      const busy = busyWith();
      quiet = busy.length > 0 ? 0 : quiet + 1;
      if (quiet === 0 && process.uptime() > deadline) {
        throw new KubeApplyError(`Not idle after ${timeoutMs} ms: ${busy.join('; ')}`);
      }
    }
  }

  async function advance(ms: number, options?: IdleOptions): Promise<void> {
    checkOptions({ ms }, { ms: aDuration });
    await idle(options);
    for (let remainingMs = ms; remainingMs > 0;) {
      const all = allDelays();
      const stepMs = Math.min(remainingMs, ...all.map((delays) => delays.nextInMs()));
      for (const delays of all) delays.skip(stepMs);
      remainingMs -= stepMs;
      await idle(options);
    }
  }

  return { idle, advance };
}
