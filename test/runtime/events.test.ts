import { connect, type EventOptions, runController } from 'kube-apply';
import { ConfigMap, Event } from 'kube-apply/v1.34/core/v1';
import { ClusterRole } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createNamespace, describeCluster, sharedServer, uniqueName } from '../support/cluster.js';
import { controllerScene } from './controller-scene.js';
import { eventually } from './eventually.js';

/** A running controller, and the `recordEvent` of its reconcile of the ConfigMap a. */
async function recordingScene() {
  const scene = await controllerScene();
  const { cluster } = scene;
  let recordEvent: (event: EventOptions) => void;
  const controller = scene.run({
    reconcile({ metadata }, context) {
      if (metadata.name === 'a') ({ recordEvent } = context);
    },
  });
  await cluster.idle();
  async function record(
    times: number,
    event: (index: number) => Partial<EventOptions> = () => ({}),
  ) {
    for (let index = 0; index < times; index++) {
      recordEvent({ reason: 'Synced', message: 'Done', ...event(index) });
      await cluster.idle();
    }
  }
  const counts = () =>
    Object.fromEntries(cluster.objects(Event).map(({ message, count }) => [message, count]));
  const requests = () => cluster.requests.filter(({ kind }) => kind === 'Event').length;
  return { ...scene, ...controller, recordEvent: recordEvent!, record, counts, requests };
}

function freezeClock() {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
}

test('counts repeats on one Event, and makes it again when it has expired', async () => {
  const { cluster, client, a, record, counts } = await recordingScene();
  await record(3);
  const [event] = cluster.objects(Event);
  expect(cluster.objects(Event)).toMatchObject([
    {
      type: 'Normal',
      reason: 'Synced',
      count: 3,
      involvedObject: { kind: 'ConfigMap', name: 'a', namespace: 'default', uid: a.metadata.uid },
      source: { component: 'test' },
    },
  ]);
  await client.delete(Event, event!.metadata);
  await record(1);
  expect(counts()).toEqual({ Done: 4 });
});

test('combines messages from the tenth that differs, until ten minutes pass with none', async () => {
  freezeClock();
  const { record, counts } = await recordingScene();
  await record(14, (index) => ({ message: `m${index}` }));
  const single = Object.fromEntries(Array.from({ length: 9 }, (_, index) => [`m${index}`, 1]));
  expect(counts()).toEqual({ ...single, '(combined from similar events): m13': 5 });
  vi.advanceTimersByTime(601_000);
  await record(1, () => ({ message: 'later' }));
  expect(counts().later).toBe(1);
});

test('sends 25 for an object and a type, then one every five minutes', async () => {
  freezeClock();
  const { b, record, counts, requests } = await recordingScene();
  await record(40);
  expect([requests(), counts()]).toEqual([25, { Done: 25 }]);
  await record(1, () => ({ type: 'Warning', message: 'Another type' }));
  await record(1, () => ({ object: b, message: 'Another object' }));
  vi.advanceTimersByTime(300_000);
  await record(5);
  expect(counts()).toEqual({ Done: 41, 'Another type': 1, 'Another object': 1 });
});

test('neither a refusal nor a mistake fails a reconcile', async () => {
  const { cluster, logger, record, recordEvent, errors, counts } = await recordingScene();
  const allow = cluster.fail({ kind: 'Event' }, { code: 403, times: Infinity });
  await record(3);
  expect(logger.warn.mock.calls).toEqual([
    [{ controller: 'configmap' }, expect.stringMatching(/^Could not record an Event: /)],
  ]);
  allow();
  await record(1);
  expect(counts()).toEqual({ Done: 4 });
  for (const mistake of [undefined, 'Synced', { type: 'Error', reason: 'A', message: '' }]) {
    recordEvent(mistake as never);
  }
  expect(errors()).toEqual(Array(3).fill(expect.stringContaining('Could not record an Event')));
});

test('a shutdown sends what is left', async () => {
  const { recordEvent, running, shutdown, cluster } = await recordingScene();
  for (let index = 0; index < 20; index++) recordEvent({ reason: `R${index}`, message: '' });
  shutdown.abort();
  await running;
  expect(cluster.objects(Event)).toHaveLength(20);
});

describeCluster('on a real server', () => {
  test('takes Events for long messages, odd names and cluster-scoped objects', async () => {
    const namespace = await createNamespace();
    const client = await connect({ ...sharedServer().access, namespace, fieldManager: 'events' });
    onTestFinished(() => client.close());
    const name = `${'n'.repeat(250)}.io`;
    await client.apply(ConfigMap, { metadata: { name } });
    const role = await client.apply(ClusterRole, { metadata: { name: uniqueName('Odd:name') } });
    runController({
      for: client.informer(ConfigMap),
      reconcile(_, { recordEvent }) {
        const long = { type: 'Warning', reason: 'Long', message: '😀'.repeat(5000) } as const;
        for (const event of [long, long]) recordEvent(event);
        recordEvent({ reason: 'Granted', message: 'Done', object: role });
      },
    }).catch(() => undefined);
    const about = async (name: string, namespace: string) =>
      (await client.list(Event, { namespace, fieldSelector: `involvedObject.name=${name}` })).items;
    await eventually(async () => {
      expect(await about(name, namespace)).toMatchObject([
        { type: 'Warning', count: 2, message: `${'😀'.repeat(510)}...` },
      ]);
      expect(await about(role.metadata.name, 'default')).toMatchObject([{ reason: 'Granted' }]);
    });
  });
});
