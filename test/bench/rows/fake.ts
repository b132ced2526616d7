// The in-memory cluster, at a usual size and at ten times that.
import { compare, work } from '../harness.js';
import { deployment } from '../inputs.js';

export async function fake() {
  const figures = ['apply, µs', 'apply with CEL, µs', 'list, µs', 'collect, µs', 'peak MB'];
  const sized = (count: number) => () => work('fake', { count, object: deployment('default') });
  await compare(
    'fakeCluster under watch: CPU for each object',
    figures,
    { '1,000 objects': sized(1000), '10,000 objects': sized(10_000) },
    { sameResult: false },
  );
}
