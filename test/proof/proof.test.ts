import { expect, it } from 'vitest';
import { describeCluster, sharedServer } from '../support/cluster.js';
import { runBatch } from './run-batch.js';

describeCluster('random sequences on the fake and on a real server', () => {
  it('show no difference, no extraction that changes anything, and no wrong skip', async () => {
    const seeds = Array.from({ length: 100 }, (_, seed) => seed);
    const { tally, findings } = await runBatch(sharedServer().access, seeds);
    expect(findings.map(({ check, seed, report }) => `${check}, seed ${seed}\n${report}`)).toEqual(
      [],
    );
    for (const event of ['writes', 'refusals with 409', 'extractions', 'skipped applies']) {
      expect(tally[event], event).toBeGreaterThan(50);
    }
  });
});
