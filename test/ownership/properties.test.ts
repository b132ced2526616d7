import fc from 'fast-check';
import { extract } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { describe, expect, it } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { widgetCrd } from './support.js';

const Widget = readCrd(widgetCrd())[0]!;
const word = fc.constantFrom('a', 'b.c', '<d>');
const optional = { requiredKeys: [] as never[], noNullPrototype: true };
const rule = fc.record(
  { zone: word, host: fc.constant('h'), weight: fc.nat(1) },
  { requiredKeys: ['zone', 'host'] },
);
const spec = fc.record(
  {
    size: fc.nat(1),
    note: fc.option(word),
    tags: fc.uniqueArray(word, { minLength: 1 }),
    rules: fc.uniqueArray(rule, { minLength: 1, selector: ({ zone }) => zone }),
    steps: fc.array(fc.record({ run: word, shell: fc.constantFrom('sh', 'bash') }, optional), {
      maxLength: 1,
    }),
  },
  optional,
);
/** Steps draw on few configurations, so that many of them repeat one. */
const history = fc.tuple(
  fc.array(
    spec.filter((one) => Object.keys(one).length > 0),
    { minLength: 2, maxLength: 3 },
  ),
  fc.array(
    fc.record({ manager: fc.constantFrom('a', 'b'), pick: fc.nat(2), restart: fc.boolean() }),
    { minLength: 6 },
  ),
);

describe('random applies by two managers', () => {
  it('end the same with skipping as without, and every extraction is a no-op', async () => {
    let skipped = 0;
    const property = fc.asyncProperty(history, async ([specs, steps]) => {
      const start = () => fakeCluster([Widget], { now: () => new Date(0) });
      const [plain, skipping] = [start(), start()];
      let client = skipping.client({ fieldManager: 'a' });
      const reference = plain.client({ fieldManager: 'a' });
      for (const { manager, pick, restart } of steps) {
        if (restart) client = skipping.client({ fieldManager: 'a' });
        const config = { metadata: { name: 'w' }, spec: specs[pick % specs.length] };
        const options = { fieldManager: manager, force: true };
        const [current] = skipping.objects(Widget);
        const live = await client.apply(Widget, config, { ...options, current });
        const expected = await reference.apply(Widget, config, options);
        if (live === current) skipped++;
        expect([live.spec, live.metadata.managedFields]).toEqual([
          expected.spec,
          expected.metadata.managedFields,
        ]);
        expect(
          await reference.apply(extract(Widget, expected, manager), { fieldManager: manager }),
        ).toEqual(expected);
      }
    });
    await fc.assert(property, { seed: 4, numRuns: 60 });
    expect(skipped).toBeGreaterThan(30);
  });
});
