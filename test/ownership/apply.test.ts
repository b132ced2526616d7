import { ApiError, ConflictError, owners, ValidationError } from 'kube-apply';
import { ApplyStatefulSet, Deployment, StatefulSet } from 'kube-apply/v1.34/apps/v1';
import {
  ApplyConfigMap,
  ApplySecret,
  ApplyService,
  ConfigMap,
  Secret,
} from 'kube-apply/v1.34/core/v1';
import { beforeAll, expect, it } from 'vitest';
import { describeCluster } from '../support/cluster.js';
import { deployment, installWidget, rejection, type Spied, useCluster } from './support.js';

describeCluster('apply', () => {
  const cluster = useCluster();
  let operator: Spied;
  let scaler: Spied;
  let Widget: Awaited<ReturnType<typeof installWidget>>;
  beforeAll(async () => {
    [operator, scaler] = [await cluster.client('operator'), await cluster.client('scaler')];
    Widget = await installWidget();
  });
  const database = (name: string) =>
    ApplyStatefulSet(name).withSpec({
      ...deployment(name).build().spec,
      serviceName: name,
    } as never);
  const refusedPaths = async (call: () => Promise<unknown>) => {
    const count = operator.sent.length;
    const error = await rejection(call());
    expect(error).toBeInstanceOf(ValidationError);
    expect(operator.sent).toHaveLength(count);
    return (error as ValidationError).issues.map(({ path }) => path);
  };

  it('lets a second manager change and own nothing but spec.replicas', async () => {
    const before = await operator.apply(database('db'));
    const after = await scaler.apply(
      ApplyStatefulSet('db', cluster.namespace).withSpec({ replicas: 5 }),
    );
    expect(JSON.stringify(scaler.sent.at(-1)?.body)).toBe(
      `{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"db","namespace":"${cluster.namespace}"},"spec":{"replicas":5}}`,
    );
    expect(after.spec).toEqual({ ...before.spec, replicas: 5 });
    const fields = (live: typeof after, name: string) =>
      live.metadata.managedFields?.find(({ manager }) => manager === name)?.fieldsV1;
    expect(fields(after, 'scaler')).toEqual({ 'f:spec': { 'f:replicas': {} } });
    expect(fields(after, 'operator')).toEqual(fields(before, 'operator'));
  });

  it('meets 409, and 422 when forced, with the fields that a whole-object type requires', async () => {
    await operator.apply(database('whole'));
    const patch = {
      metadata: { name: 'whole' },
      spec: { replicas: 5, selector: {}, serviceName: '', template: {} },
    };
    const conflict = await rejection(scaler.apply(StatefulSet, patch));
    expect(conflict).toBeInstanceOf(ConflictError);
    expect(conflict.code).toBe(409);
    expect(conflict.conflicts).toEqual([
      { manager: 'operator', path: 'spec.selector' },
      { manager: 'operator', path: 'spec.serviceName' },
    ]);
    expect(conflict.message).toContain('\n  spec.selector: owned by "operator"');
    expect(await rejection(scaler.apply(StatefulSet, patch, { force: true }))).toMatchObject({
      code: 422,
    });
  });

  it('resolves dotted names and list keys in conflicts', async () => {
    const config = (value: string) =>
      ApplyService('dns')
        .withAnnotations({ 'a.b/c.d': value })
        .withSpec({ ports: [{ port: 53, name: value }] });
    await operator.apply(config('one'));
    const { conflicts } = await rejection(scaler.apply(config('two')));
    expect(conflicts.map(({ path }: { path: string }) => path).sort()).toEqual([
      'metadata.annotations["a.b/c.d"]',
      'spec.ports[port=53,protocol=TCP].name',
    ]);
  });

  it('spells a key in a conflict as owners does, whatever text it holds', async () => {
    const config = (weight: number) => ({
      metadata: { name: 'keys' },
      spec: { rules: [{ zone: 'a.b],"c', host: '<é>\u00a0\u0007😀', weight }] },
    });
    const live = await operator.apply(Widget, config(1));
    const { conflicts } = await rejection(scaler.apply(Widget, config(2)));
    expect(conflicts[0].path).toMatch(/^spec\.rules\[zone=.*\]\.weight$/);
    expect(owners(Widget, live).map(({ path }) => path)).toContain(conflicts[0].path);
  });

  it('honours force, dryRun, fieldManager and signal', async () => {
    const config = (value: string) => ApplyConfigMap('options').withData({ value });
    await operator.apply(config('a'));
    expect((await operator.apply(config('b'), { dryRun: true })).data).toEqual({ value: 'b' });
    const signal = AbortSignal.abort(new Error('stop'));
    await expect(operator.apply(config('c'), { signal })).rejects.toThrow('stop');
    expect((await operator.get(ConfigMap, { name: 'options' })).data).toEqual({ value: 'a' });
    const forced = await operator.apply(config('d'), { force: true, fieldManager: 'a b&c' });
    expect(forced.metadata.managedFields?.map(({ manager }) => manager)).toEqual(['a b&c']);
  });

  it('sends stringData as data, so that keys are pruned and can conflict', async () => {
    const config = {
      metadata: { name: 'login' },
      data: { a: 'eA==', b: 'eA==' },
      stringData: { b: 'é', c: '' },
    };
    const given = structuredClone(config);
    expect((await operator.apply(Secret, config)).data).toEqual({ a: 'eA==', b: 'w6k=', c: '' });
    expect(config).toEqual(given);
    const pruned = await operator.apply(ApplySecret('login').withStringData({ b: 'hunter2' }));
    expect(Object.keys(pruned.data ?? {})).toEqual(['b']);
    const error = await rejection(
      scaler.apply(ApplySecret('login').withStringData({ b: 'other' })),
    );
    expect(error.conflicts).toEqual([{ manager: 'operator', path: 'data.b' }]);
  });

  it('stores text that a YAML parser would alter', async () => {
    const data = { text: 'a\u0085b \u2028 c\u007f\uffff/😀', yes: 'on' };
    expect((await operator.apply(ApplyConfigMap('text').withData(data))).data).toEqual(data);
  });

  it("names a key that is too long for the server's YAML parser", async () => {
    const apply = (length: number) =>
      operator.apply(Widget, {
        metadata: { name: 'long' },
        spec: { free: { ['k'.repeat(length)]: 1 } },
      });
    await apply(1022);
    expect((await rejection(apply(1023))).message).toMatch(/spec\.free.*more than 1022 characters/);
  });

  it('refuses what the server would ignore, before sending', async () => {
    const metadata = { name: 'x' };
    const both = { metadata, spec: { replicas: 1 }, status: { replicas: 1 } };
    expect(await refusedPaths(() => operator.apply(Deployment, both))).toEqual(['status']);
    expect(await refusedPaths(() => operator.applyStatus(Deployment, both))).toEqual(['spec']);
    const labelled = { metadata: { ...metadata, labels: { a: 'b' }, annotations: { a: 'b' } } };
    expect(await refusedPaths(() => operator.applyStatus(Deployment, labelled))).toEqual([
      'metadata.labels',
    ]);
    expect(await refusedPaths(() => operator.applyStatus(Widget, labelled))).toEqual([
      'metadata.labels',
      'metadata.annotations',
    ]);
    const created = { metadata: { ...metadata, creationTimestamp: null } };
    expect(await refusedPaths(() => operator.apply(Widget, created))).toEqual([
      'metadata.creationTimestamp',
    ]);
    expect(
      await refusedPaths(() => operator.applyStatus(ConfigMap as never, { metadata } as never)),
    ).toEqual(['']);
  });

  it('refuses wrong input with its path', async () => {
    const paths = (config: unknown) =>
      refusedPaths(() => operator.apply(Deployment, config as never));
    const metadata = { name: 'x' };
    expect(await paths({ metadata, spec: { replcas: 9, replicas: 2 ** 32 + 1 } })).toEqual([
      'spec.replcas',
      'spec.replicas',
    ]);
    for (const name of ['', 'x/scale', '..', undefined]) {
      expect(await paths({ metadata: { name } })).toEqual(['metadata.name']);
    }
    expect(await paths({ kind: 'StatefulSet', metadata })).toEqual(['kind']);
    expect(await paths(undefined)).toEqual(['']);
    expect(await paths(await operator.apply(deployment('fetched')))).toContain(
      'metadata.managedFields',
    );
    expect(await refusedPaths(() => operator.apply({ kind: 'Pod', metadata } as never))).toEqual([
      '',
    ]);
    expect(await refusedPaths(() => operator.apply(deployment('x'), { fieldManager: '' }))).toEqual(
      ['fieldManager'],
    );
  });

  it('reports duplicate list keys before sending, and tolerates them in a live object', async () => {
    const env = [
      { name: 'A', value: '1' },
      { name: 'A', value: '2' },
    ];
    const config = deployment('twice').build();
    config.spec!.template!.spec!.containers![0]!.env = env;
    const [path] = await refusedPaths(() => operator.apply(Deployment, config));
    expect(path).toMatch(/^spec\.template\.spec\.containers\[name=app\]\.env/);
    expect((await cluster.raw('POST', 'apis/apps/v1', 'deployments', config)).status).toBe(201);
    const live = await operator.apply(Deployment, {
      metadata: { name: 'twice', labels: { a: 'b' } },
    });
    expect(live.spec?.template.spec?.containers[0]?.env).toEqual(env);
  });

  it('adds nothing to the body, so an identical apply is no write', async () => {
    const first = await operator.apply(deployment('same'));
    expect(operator.sent.at(-1)?.body).toEqual(deployment('same').build());
    expect(await operator.apply(deployment('same'))).toEqual(first);
  });

  it('sends null on a nullable field, and {} as given with the causes of its refusal', async () => {
    const apply = (spec: object) => operator.apply(Widget, { metadata: { name: 'empty' }, spec });
    expect((await apply({ note: null, tuning: { level: 1 } })).spec).toEqual({
      note: null,
      tuning: { level: 1 },
    });
    const error = await rejection(apply({ note: null, tuning: {} }));
    expect(operator.sent.at(-1)?.body).toMatchObject({ spec: { tuning: {} } });
    expect(error).toBeInstanceOf(ApiError);
    expect(error.status.details.causes[0].field).toBe('spec.tuning');
  });

  it('merges the conditions of two controllers through applyStatus', async () => {
    await operator.apply(deployment('status'));
    const status = (type: string) => ({
      metadata: { name: 'status' },
      status: { conditions: [{ type, status: 'True' }] },
    });
    await operator.applyStatus(Deployment, status('Ready'));
    const live = await scaler.applyStatus(Deployment, status('Scaled'));
    expect(live.status?.conditions?.map(({ type }) => type)).toEqual(['Ready', 'Scaled']);
  });

  it('scales without force what nobody owns, unless it is claimed meanwhile', async () => {
    await operator.apply(deployment('unowned'));
    expect((await scaler.applyScale(Deployment, { name: 'unowned' }, 3)).spec.replicas).toBe(3);
    expect((await scaler.applyScale(Deployment, { name: 'unowned' }, 4)).spec.replicas).toBe(4);
    await operator.apply(deployment('claimed'));
    scaler.before = ({ query }) =>
      query?.force && operator.apply(deployment('claimed').withSpec({ replicas: 2 }));
    await expect(scaler.applyScale(Deployment, { name: 'claimed' }, 3)).rejects.toThrow(
      ConflictError,
    );
    scaler.before = undefined;
  });

  it('scales built-in and custom kinds', async () => {
    await operator.apply(deployment('scale').withSpec({ replicas: 2 }));
    const ref = { name: 'scale' };
    const { conflicts } = await rejection(scaler.applyScale(Deployment, ref, 0));
    expect(conflicts).toEqual([{ manager: 'operator', path: 'spec.replicas' }]);
    await scaler.applyScale(Deployment, ref, 0, { force: true });
    const live = await operator.get(Deployment, ref);
    expect(live.spec?.replicas).toBe(0);
    expect(owners(Deployment, live).find(({ path }) => path === 'spec.replicas')?.owners).toEqual([
      { manager: 'scaler', operation: 'Apply', apiVersion: 'apps/v1', subresource: 'scale' },
    ]);
    await operator.apply(Widget, { metadata: ref, spec: { size: 1 } });
    await expect(scaler.applyScale(Widget, ref, 4)).rejects.toThrow(ConflictError);
    expect((await scaler.applyScale(Widget, ref, 4, { force: true })).spec.replicas).toBe(4);
    await scaler.applyScale(Widget, ref, 6);
    await scaler.applyScale(Widget, ref, 7, { dryRun: true });
    await expect(operator.applyScale(Widget, ref, 8)).rejects.toThrow(ConflictError);
    expect((await operator.get(Widget, ref)).spec).toEqual({ size: 6 });
    for (const replicas of [undefined, null, '1', -1, 1.5]) {
      expect(
        await refusedPaths(() => operator.applyScale(Deployment, ref, replicas as never)),
      ).toEqual(['spec.replicas']);
    }
  });
});
