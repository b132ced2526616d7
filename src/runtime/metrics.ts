import prometheus, { type Counter, type Gauge, type Histogram, type Registry } from 'prom-client';
import type { Session } from '../client/session.js';
import { lazy } from '../internal/lazy.js';
import type { Middleware } from '../transport/middleware.js';
import { ReconcileTimeoutError, TerminalError } from './controller-options.js';
import type { ControllerObserver } from './controller.js';
import type { QueueStats } from './work-queue.js';

// The names, labels and buckets are controller-runtime's, so that its dashboards and alerts work.

/** The part of prom-client's `Registry` that the operator reads. */
export interface MetricsRegistry {
  /** Every metric, in Prometheus' text format. */
  metrics(): Promise<string>;
  /** The metric of a name, if it has one. */
  getSingleMetric(name: string): unknown;
}

const reconcileBuckets = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1,
  1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
];
const queueBuckets = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100, 1000];
const requestBuckets = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60];

/** Made once, since its collectors cannot be stopped. */
const processRegistry = lazy(() => {
  const register = new prometheus.Registry();
  prometheus.collectDefaultMetrics({ register });
  return register;
});

const perController = ['controller'];
const perQueue = ['name', 'controller'];

/** The metrics of one operator. */
export class OperatorMetrics {
  readonly contentType: string = prometheus.prometheusContentType;
  readonly #name: string;
  readonly #session: Session;
  readonly #registry: Registry = new prometheus.Registry();
  readonly #processRegistry = processRegistry();
  readonly #userRegistry: MetricsRegistry;
  readonly #statsByController = new Map<string, () => QueueStats>();

  readonly #reconciles = this.#counter('controller_runtime_reconcile_total', 'Reconciles', [
    'controller',
    'result',
  ]);
  readonly #errors = this.#counter(
    'controller_runtime_reconcile_errors_total',
    'Reconciles that failed',
  );
  readonly #terminalErrors = this.#counter(
    'controller_runtime_terminal_reconcile_errors_total',
    'Failures that are not retried',
  );
  readonly #timeouts = this.#counter(
    'controller_runtime_reconcile_timeouts_total',
    'Reconciles that ran out of time',
  );
  readonly #reconcileTime = this.#histogram(
    'controller_runtime_reconcile_time_seconds',
    'Time of a reconcile',
    perController,
    reconcileBuckets,
  );
  readonly #maxWorkers = this.#gauge(
    'controller_runtime_max_concurrent_reconciles',
    'Workers',
    perController,
  );
  readonly #activeWorkers = this.#gauge(
    'controller_runtime_active_workers',
    'Busy workers',
    perController,
  );
  readonly #depth = this.#gauge('workqueue_depth', 'Objects that wait for a worker');
  readonly #adds = this.#counter('workqueue_adds_total', 'Objects queued', perQueue);
  readonly #retries = this.#counter('workqueue_retries_total', 'Objects put off', perQueue);
  readonly #queueTime = this.#histogram('workqueue_queue_duration_seconds', 'Wait for a worker');
  readonly #workTime = this.#histogram('workqueue_work_duration_seconds', 'Time with a worker');
  readonly #unfinished = this.#gauge(
    'workqueue_unfinished_work_seconds',
    'Time so far of all work in progress',
  );
  readonly #longest = this.#gauge(
    'workqueue_longest_running_processor_seconds',
    'Time so far of the oldest work in progress',
  );
  readonly #requests = this.#counter('rest_client_requests_total', 'Requests to the API server', [
    'code',
    'host',
    'method',
  ]);
  readonly #requestTime = this.#histogram(
    'rest_client_request_duration_seconds',
    'Time until the headers of a response',
    ['verb', 'host'],
    requestBuckets,
  );
  readonly #leading = this.#gauge(
    'leader_election_master_status',
    '1 for the holder of the Lease',
    ['name'],
  );
  readonly #skipped = this.#counter(
    'kube_apply_skipped_applies_total',
    'Applies not sent, since they would change nothing',
    [],
  );

  constructor(name: string, session: Session, userRegistry: MetricsRegistry = prometheus.register) {
    this.#name = name;
    this.#session = session;
    this.#userRegistry = userRegistry;
  }

  setLeading(isLeading: boolean): void {
    this.#leading.set({ name: this.#name }, Number(isLeading));
  }

  /** Counts each attempt of a client's requests. */
  readonly countRequests: Middleware = async (request, next) => {
    const host = this.#session.rest.transport.origin?.replace(/^\w+:\/\//, '') ?? '';
    const stopClock = this.#requestTime.startTimer({ verb: request.method, host });
    let code = '<error>';
    try {
      const response = await next(request);
      code = String(response.status);
      return response;
    } finally {
      stopClock();
      this.#requests.inc({ code, host, method: request.method });
    }
  };

  /** Adds a controller. Its counters start at 0, so that `rate` sees the first step. */
  observerOf(controller: string, stats: () => QueueStats): ControllerObserver {
    const queue = { name: controller, controller };
    this.#statsByController.set(controller, stats);
    for (const result of ['success', 'error', 'requeue', 'requeue_after'])
      this.#reconciles.inc({ controller, result }, 0);
    for (const counter of [this.#errors, this.#terminalErrors, this.#timeouts])
      counter.inc({ controller }, 0);
    for (const counter of [this.#adds, this.#retries]) counter.inc(queue, 0);
    return {
      added: () => this.#adds.inc(queue),
      retried: () => this.#retries.inc(queue),
      started: (seconds) => this.#queueTime.observe(queue, seconds),
      finished: (seconds) => this.#workTime.observe(queue, seconds),
      reconciled: (result, seconds, error) => {
        this.#reconciles.inc({ controller, result });
        this.#reconcileTime.observe({ controller }, seconds);
        if (error) this.#errors.inc({ controller });
        if (error instanceof TerminalError) this.#terminalErrors.inc({ controller });
        if (error instanceof ReconcileTimeoutError) this.#timeouts.inc({ controller });
      },
    };
  }

  /** All the metrics, in Prometheus' text format. */
  async text(): Promise<string> {
    for (const [controller, read] of this.#statsByController) {
      const [stats, queue] = [read(), { name: controller, controller }];
      this.#maxWorkers.set({ controller }, stats.maxWorkers);
      this.#activeWorkers.set({ controller }, stats.activeWorkers);
      this.#depth.set(queue, stats.depth);
      this.#unfinished.set(queue, stats.unfinishedSeconds);
      this.#longest.set(queue, stats.longestRunningSeconds);
    }
    this.#skipped.reset();
    this.#skipped.inc(this.#session.stats.skippedApplies);
    // Prometheus refuses a page that has a metric twice.
    const hasProcessMetrics = this.#userRegistry.getSingleMetric('process_cpu_seconds_total');
    const registries = [
      this.#registry,
      this.#userRegistry,
      ...(hasProcessMetrics ? [] : [this.#processRegistry]),
    ];
    return (await Promise.all(registries.map((registry) => registry.metrics()))).join('\n');
  }

  #counter(name: string, help: string, labelNames = perController): Counter {
    return new prometheus.Counter({ name, help, labelNames, registers: [this.#registry] });
  }

  #gauge(name: string, help: string, labelNames = perQueue): Gauge {
    return new prometheus.Gauge({ name, help, labelNames, registers: [this.#registry] });
  }

  #histogram(name: string, help: string, labelNames = perQueue, buckets = queueBuckets): Histogram {
    return new prometheus.Histogram({
      name,
      help,
      labelNames,
      buckets,
      registers: [this.#registry],
    });
  }
}
