import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';
import { readsAsNumber } from './scalars.js';

// js-yaml already quotes YAML 1.1's booleans, dates and base-60 numbers. This adds kubectl's numbers.
const schema = DEFAULT_SCHEMA.extend({
  implicit: [
    new Type('!number', {
      kind: 'scalar',
      resolve: readsAsNumber,
      predicate: (value: unknown) => typeof value === 'bigint',
      represent: String,
    }),
  ],
});

/** One YAML document in kubectl's layout, with every string quoted that a reader could mistake. */
export function formatYaml(value: unknown): string {
  return dump(value, {
    schema,
    lineWidth: -1,
    noRefs: true,
    noArrayIndent: true,
    quotingType: '"',
  });
}
