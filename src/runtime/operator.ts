import type { Session } from '../client/session.js';
import { linkedAbort, onAbort } from '../internal/abort.js';
import { busyUntil } from '../internal/activity.js';
import { type ContextLogger, withFields } from '../internal/logger.js';
import type { ControllerPlan } from './controller-options.js';
import { Controller } from './controller.js';
import { type Informer, internalsOf } from './informer-types.js';
import { type LeaderOptions, runAsLeader } from './leader-election.js';
import type { LeaseClient } from './lease-lock.js';
import type { MetricsRegistry, OperatorMetrics } from './metrics.js';

/** How an operator runs its controllers. */
export interface OperatorSettings {
  /** Holds the Lease. Its requests are the ones that the metrics count. */
  readonly client: LeaseClient;
  /** Names the operator and its Lease, the same in every replica. */
  readonly name: string;
  /** Serves `/healthz`, `/readyz` and `/metrics`. Without it, nothing listens. */
  readonly port?: number | undefined;
  /** The address to listen on. All of them by default, as the kubelet's probes need. */
  readonly host?: string | undefined;
  /** Shuts the operator down, as SIGTERM does. */
  readonly signal?: AbortSignal | undefined;
  /** Settings of the Lease, or `false` to reconcile without one. */
  readonly leaderElection?:
    false | Pick<LeaderOptions, 'namespace' | 'identity' | 'leaseSeconds'> | undefined;
  /** Your own metrics, served with the operator's. prom-client's global registry by default. */
  readonly registry?: MetricsRegistry | undefined;
}

/** One run of `runOperator`. */
export class Operator {
  readonly #session: Session;
  readonly #plans: readonly ControllerPlan[];
  readonly #settings: OperatorSettings;
  readonly #logger: ContextLogger;
  readonly #stopping: AbortController;
  /** What to undo at the end, the last first. */
  readonly #cleanUps: (() => unknown)[] = [];
  #metrics: OperatorMetrics | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(session: Session, plans: readonly ControllerPlan[], settings: OperatorSettings) {
    this.#session = session;
    this.#plans = plans;
    this.#settings = settings;
    this.#logger = withFields(session.logger, { operator: settings.name });
    this.#stopping = linkedAbort(settings.signal);
  }

  async run(): Promise<void> {
    const { signal } = this.#stopping;
    try {
      this.#stopOnSignals();
      await busyUntil(this.#session.activities, 'an operator starts to listen', this.#listen());
      const controllers = this.#plans.map((plan) => this.#controllerFor(plan));
      // Before the election, so that a replica leads only once it can work, and a standby is warm.
      await Promise.all(controllers.map((controller) => controller.start(signal)));
      for (const informer of this.#neededInformers()) this.#failWith(informer);
      await this.#lead(controllers);
    } catch (error) {
      if (!signal.aborted || error !== signal.reason) this.#fail(error);
    } finally {
      this.#stopping.abort();
      for (const cleanUp of this.#cleanUps.reverse()) await cleanUp();
    }
    if (this.#failure) throw this.#failure.error;
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#stopping.abort(error);
  }

  /** The informers of the controllers that have not been told to stop. */
  #neededInformers(): Informer[] {
    const plans = this.#plans.filter(({ options }) => !options.signal?.aborted);
    return [...new Set(plans.flatMap(({ informers }) => informers))];
  }

  #failWith(informer: Informer): void {
    const fail = (error: unknown): void => {
      // An informer that was given the same signal may hear of a shutdown before we do.
      const isStopping = this.#stopping.signal.aborted || this.#settings.signal?.aborted;
      if (!isStopping && this.#neededInformers().includes(informer)) this.#fail(error);
    };
    this.#cleanUps.push(informer.on('stop', fail));
    // An informer syncs on its list alone, and would limp along without the right to watch.
    internalsOf(informer).firstWatch().catch(fail);
  }

  /** A second signal finds no handler of ours, and so ends the process at once. */
  #stopOnSignals(): void {
    for (const name of ['SIGTERM', 'SIGINT']) {
      const stop = (): void => {
        this.#logger.info({ signal: name }, 'Shutting down');
        this.#stopping.abort();
      };
      process.once(name, stop);
      this.#cleanUps.push(() => process.off(name, stop));
    }
  }

  async #listen(): Promise<void> {
    const { name, port, host, registry } = this.#settings;
    if (port === undefined) return;
    const [{ OperatorMetrics }, { serveProbes }] = await Promise.all([
      import('./metrics.js'),
      import('./probes.js'),
    ]);
    const metrics = (this.#metrics = new OperatorMetrics(name, this.#session, registry));
    const { rest } = this.#session;
    rest.middleware = [...rest.middleware, metrics.countRequests];
    this.#cleanUps.push(
      () => (rest.middleware = rest.middleware.filter((other) => other !== metrics.countRequests)),
    );
    const server = await serveProbes({
      port,
      host,
      metrics,
      problems: () => this.#problems(),
      logger: this.#logger,
    });
    this.#cleanUps.push(server.close);
    this.#logger.info({ port: server.port }, 'Serving probes and metrics');
  }

  /** Why the operator is not ready. A standby is, or a rolling update would wait for it for ever. */
  #problems(): string[] {
    if (this.#stopping.signal.aborted) return ['shutting down'];
    return this.#neededInformers()
      .filter(({ healthy }) => !healthy)
      .map(
        ({ resource, synced }) =>
          `the cache of ${resource.plural} ${synced ? 'has lost its watch' : 'has not synced'}`,
      );
  }

  #controllerFor(plan: ControllerPlan): Controller {
    const controller: Controller = new Controller(
      plan,
      this.#metrics?.observerOf(plan.name, () => controller.stats),
    );
    this.#cleanUps.push(() => controller.close());
    return controller;
  }

  async #lead(controllers: readonly Controller[]): Promise<void> {
    const { client, name, leaderElection } = this.#settings;
    const { signal } = this.#stopping;
    const runAll = (): Promise<unknown> =>
      Promise.all(
        controllers.map(async (controller, index) => {
          // A controller's own signal stops it alone.
          const own = linkedAbort(signal, this.#plans[index]?.options.signal);
          await controller.run(own.signal).catch((error: unknown) => this.#fail(error));
          own.abort();
        }),
      );
    if (leaderElection === false) {
      await runAll();
      return;
    }
    this.#logger.info('Waiting for the Lease');
    this.#metrics?.setLeading(false);
    await runAsLeader(client, { ...leaderElection, name, signal }, ({ lost }) => {
      this.#logger.info('Leading');
      this.#metrics?.setLeading(true);
      onAbort(lost, () => this.#metrics?.setLeading(false));
      return runAll();
    });
  }
}
