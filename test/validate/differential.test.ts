import fc from 'fast-check';
import { validate } from '../../src/validate/verdict.js';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { Pod, ResourceQuota, Secret } from 'kube-apply/v1.34/core/v1';
import { beforeAll, expect, it } from 'vitest';
import type { Resource } from '../../src/schema/resource.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import { dryRun } from './dry-run.js';
import { specs } from './specs.js';
import { formatSamples, widgetCrd, widgetKind } from './widget.js';

describeCluster('validate, beside a real server', () => {
  const group = `${uniqueName('validate')}.example.com`;
  const { Widget, widget } = widgetKind(group);
  let namespace: string;
  beforeAll(async () => {
    [namespace] = await Promise.all([createNamespace(), installCrd(widgetCrd(group))]);
  });

  async function verdicts(resource: Resource, object: object, as: 'apply' | 'full') {
    const answer = await dryRun(sharedServer().access, resource, object, as, namespace);
    return { accepted: answer.status < 300, issues: validate(resource, object, { as }), answer };
  }

  const numRuns = Number(process.env.KUBE_APPLY_RUNS ?? 500);

  it('agrees with a create, and refuses no apply that the server takes', async () => {
    const wrong: string[] = [];
    let refused = 0;
    for (const spec of fc.sample(specs, { seed: 34, numRuns })) {
      const object = widget(spec);
      const [full, apply] = await Promise.all([
        verdicts(Widget, object, 'full'),
        verdicts(Widget, object, 'apply'),
      ]);
      const given = JSON.stringify(spec);
      if (full.accepted !== (full.issues.length === 0)) {
        wrong.push(`create ${given}: ${full.issues[0]?.message ?? full.answer.json.message}`);
      }
      if (apply.accepted && apply.issues.length > 0)
        wrong.push(`apply ${given}: ${apply.issues[0]?.message}`);
      // An apply fails with 500 for types, names and keys, none of which a merge could mend.
      if (apply.answer.status === 500 && apply.issues.length === 0) {
        wrong.push(`apply ${given}: ${apply.answer.json.message}`);
      }
      if (!full.accepted) refused++;
    }
    expect([...new Set(wrong)]).toEqual([]);
    expect(refused / numRuns).toBeGreaterThan(0.25);
    expect(refused / numRuns).toBeLessThan(0.75);
  });

  async function disagreements(resource: Resource, objects: object[]) {
    const all = await Promise.all(objects.map((object) => verdicts(resource, object, 'full')));
    return objects.filter((_, index) => all[index]!.accepted !== (all[index]!.issues.length === 0));
  }

  it.each(Object.entries(formatSamples))('agrees on the format %s', async (format, samples) => {
    const objects = [...samples, '', '!'].map((sample) =>
      widget({ formats: { [format]: sample } }),
    );
    expect(JSON.stringify(await disagreements(Widget, objects))).toBe('[]');
  });

  const builtIn = ({ apiVersion, kind }: Resource, rest: object) => ({
    apiVersion,
    kind,
    metadata: { name: 'a' },
    ...rest,
  });

  it('agrees on quantities', async () => {
    const samples = [
      1,
      0.5,
      '1',
      '+1.',
      '.5',
      '.',
      'Mi',
      ' 1Gi ',
      '1e3',
      '1E',
      '1E+3',
      '1e',
      '1K',
      '1ki',
      '1mi',
      '1GB',
      '1 Gi',
      '',
      ' ',
      '1.2.3',
      '1e1.5',
      '100n',
      '0x1',
      'e3',
      true,
    ];
    const objects = samples.map((cpu) => builtIn(ResourceQuota, { spec: { hard: { cpu } } }));
    expect(JSON.stringify(await disagreements(ResourceQuota, objects))).toBe('[]');
  });

  it('agrees on times and base64', async () => {
    const clocks = [
      '10:00:00Z',
      '10:00:00.123Z',
      '10:00:00.123456Z',
      '10:00:00,123456+01:00',
      '1:00:00.123456Z',
      '10:00:60Z',
      '10:00:00z',
      '10:00:00',
      '10:00:00+24:00',
      '10:00:00+25:00',
    ];
    const times = [
      ...clocks.map((clock) => `2024-02-29T${clock}`),
      '2023-02-29T10:00:00Z',
      '2024-02-29',
      '',
    ];
    const leases = times.flatMap((time) => [
      builtIn(Lease, { spec: { renewTime: time } }),
      builtIn(Lease, { metadata: { name: 'a', creationTimestamp: time } }),
    ]);
    expect(JSON.stringify(await disagreements(Lease, leases))).toBe('[]');
    const secrets = [...formatSamples.byte, '', 'aGk=\n', 'aG k='].map((a) =>
      builtIn(Secret, { data: { a } }),
    );
    expect(await disagreements(Secret, secrets)).toEqual([]);
  });

  it('lets a create of a built-in kind repeat keys, and hold nulls, empty enums and a stale status', async () => {
    const env = [{ name: 'A' }, { name: 'A' }];
    const containers = [{ name: 'a', image: 'a', env, imagePullPolicy: '', resources: null }];
    const pod = builtIn(Pod, {
      spec: { containers, nodeSelector: null },
      status: { phase: 'Gone', conditions: [{}] },
    });
    expect(await verdicts(Pod, pod, 'full')).toMatchObject({ accepted: true, issues: [] });
    const stale = { ...widget({}), status: { phase: 'Gone' } };
    expect(await verdicts(Widget, stale, 'full')).toMatchObject({ accepted: true, issues: [] });
  });
});
