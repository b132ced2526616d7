import { type ControllerOptions, runController } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Event, Namespace, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, vi } from 'vitest';

/** A cluster with the ConfigMaps a and b, and a way to run a controller over them. */
export async function controllerScene(watchDelayMs = 0) {
  const kinds = [
    ConfigMap,
    Secret,
    Namespace,
    Service,
    Deployment,
    Event,
    CustomResourceDefinition,
  ];
  const cluster = fakeCluster(kinds, { watchDelayMs });
  const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const client = cluster.client({ fieldManager: 'test', logger });
  onTestFinished(() => client.close());
  const put = (name: string, value = '') =>
    client.apply(ConfigMap, { metadata: { name }, data: { value } });
  const [a, b] = [await put('a'), await put('b')];
  const configMaps = client.informer(ConfigMap);
  const reconciled: string[] = [];
  function run(options: Partial<ControllerOptions<typeof ConfigMap>> = {}) {
    const shutdown = new AbortController();
    const running = runController({
      for: configMaps,
      signal: shutdown.signal,
      ...options,
      reconcile(object, context) {
        reconciled.push(object.metadata.name);
        return options.reconcile?.(object, context);
      },
    });
    running.catch(() => undefined);
    return { running, shutdown };
  }
  /** The names that have been reconciled since the last call, once all is idle. */
  async function takeReconciled() {
    await cluster.idle();
    return reconciled.splice(0).sort();
  }
  const expectReconciled = async (...names: string[]) =>
    expect(await takeReconciled()).toEqual(names);
  const errors = () => logger.error.mock.calls.map(([, message]) => message as string);
  const helpers = { put, run, takeReconciled, expectReconciled, errors };
  return { cluster, client, logger, a, b, configMaps, reconciled, ...helpers };
}

/** A backoff that only `cluster.advance` gets through: half an hour to an hour, every time. */
export const hourly = { initialMs: 3_600_000, maxMs: 3_600_000 };
