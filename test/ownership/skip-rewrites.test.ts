// A rewritten response is trusted only for a time, since webhooks and CRDs change.
import { MutatingWebhookConfiguration } from 'kube-apply/v1.34/admissionregistration.k8s.io/v1';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { eventually } from '../runtime/eventually.js';
import { advanceClock } from '../support/clock.js';
import { describeCluster, installCrd, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { mockServer } from '../support/mock-server.js';
import { deployment, useCluster } from './support.js';

describeCluster('apply with { current }, where the server rewrites', () => {
  const cluster = useCluster();
  const config = (name: string) => ({ metadata: { name }, data: { size: '10' } });

  /** Installs a webhook that changes `size` to 1, for the operations that `hook.on` names. */
  async function installWebhook() {
    const hook = { on: ['CREATE', 'UPDATE'], stamps: false };
    const server = await mockServer((reply, { body }) => {
      const review = JSON.parse(body);
      const { uid, operation } = review.request;
      const operations: object[] = hook.on.includes(operation)
        ? [{ op: 'add', path: '/data/size', value: '1' }]
        : [];
      if (hook.stamps)
        operations.push({ op: 'add', path: '/metadata/annotations', value: { uid } });
      const patch = btoa(JSON.stringify(operations));
      const response = { uid, allowed: true, patchType: 'JSONPatch', patch };
      reply.end(JSON.stringify({ ...review, request: undefined, response }));
    });
    const admin = await cluster.client('admin');
    const metadata = { name: uniqueName('rewrite') };
    await admin.apply(MutatingWebhookConfiguration, {
      metadata,
      webhooks: [
        {
          name: 'rewrite.example.com',
          clientConfig: { url: server.access.server, caBundle: btoa(server.access.ca) },
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': cluster.namespace } },
          rules: [
            { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['*'] },
          ],
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
        },
      ],
    });
    onTestFinished(() => admin.delete(MutatingWebhookConfiguration, metadata));
    const preview = () => admin.apply(ConfigMap, config('probe'), { dryRun: true });
    await eventually(async () => expect((await preview()).data).toEqual({ size: '1' }));
    return hook;
  }

  test('an annotation that a webhook adds to each apply is an own change', async () => {
    const [hook, client] = await Promise.all([installWebhook(), cluster.client('test')]);
    Object.assign(hook, { on: [], stamps: true });
    await client.apply(ConfigMap, config('stamped'));
    const informer = client.informer(ConfigMap);
    await informer.start();
    onTestFinished(() => informer.stop());
    const own: boolean[] = [];
    informer.on('change', (change) => own.push(change.own));
    for (let count = 0; count < 3; count++) await client.apply(ConfigMap, config('stamped'));
    await eventually(() => expect(own).toHaveLength(3));
    expect(own).toEqual([true, true, true]);
  });

  test('gets past a webhook at once if it acts on creation only, and soon if it stops', async () => {
    const [hook, client] = await Promise.all([installWebhook(), cluster.client('test')]);
    hook.on = ['CREATE'];
    const created = await client.apply(ConfigMap, config('once'));
    expect(created.data).toEqual({ size: '1' });
    expect((await client.apply(ConfigMap, config('once'), { current: created })).data).toEqual({
      size: '10',
    });

    hook.on = ['CREATE', 'UPDATE'];
    await client.apply(ConfigMap, config('always'));
    const current = await client.apply(ConfigMap, config('always'));
    hook.on = [];
    expect(await client.apply(ConfigMap, config('always'), { current })).toBe(current);
    advanceClock(4);
    expect((await client.apply(ConfigMap, config('always'), { current })).data).toEqual({
      size: '10',
    });
  });

  test('reaches the changed default of a CRD within minutes, also after a restart', async () => {
    const group = `${uniqueName('defaults')}.example.com`;
    const crd = (shell: string) => {
      const properties = { run: { type: 'string' }, shell: { type: 'string', default: shell } };
      return testCrd({
        group,
        spec: { steps: { type: 'array', items: { type: 'object', properties } } },
      });
    };
    await installCrd(crd('sh'));
    const Widget = readCrd(crd('sh'))[0]!;
    const [client, restarted] = [await cluster.client('test'), await cluster.client('test')];
    const widget = (name: string) => ({ metadata: { name }, spec: { steps: [{ run: 'x' }] } });
    const cases = [
      { who: client, name: 'a', current: await client.apply(Widget, widget('a')) },
      { who: restarted, name: 'b', current: await client.apply(Widget, widget('b')) },
    ];
    await client.applyManifest(crd('bash'), { force: true });
    const bash = { steps: [{ run: 'x', shell: 'bash' }] };
    const preview = () => client.apply(Widget, widget('probe'), { dryRun: true });
    await eventually(async () => expect((await preview()).spec).toEqual(bash));
    for (const { who, name, current } of cases) {
      expect(await who.apply(Widget, widget(name), { current })).toBe(current);
    }
    advanceClock(4);
    for (const { who, name, current } of cases) {
      expect((await who.apply(Widget, widget(name), { current })).spec).toEqual(bash);
    }
  });

  test("confirms what Go's types rewrite only once an hour", async () => {
    const client = await cluster.client('test');
    const env = [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }];
    const spec = { hostNetwork: false, containers: [{ name: 'app', env }] };
    const web = deployment('web').withSpec({ template: { spec } });
    const current = await client.apply(web);
    advanceClock(29);
    expect(await client.apply(web, { current })).toBe(current);
    advanceClock(31);
    expect(await client.apply(web, { current })).not.toBe(current);
    expect(await client.apply(web, { current })).toBe(current);
  });
});
