import fc from 'fast-check';

const preserve = { 'x-kubernetes-preserve-unknown-fields': true };

/** Names and texts that could break generated code. */
export const awkward = [
  ...[
    '__proto__',
    'constructor',
    'toString',
    'build',
    'new',
    'default',
    'out',
    'with',
    '',
    '0',
    '1a',
  ],
  ...[
    'a-b',
    'a.b',
    'a_b',
    'aB',
    'AB',
    '$ref',
    'größe',
    '日本',
    '💥',
    "it's",
    'a"b',
    'a\\',
    'a\nb',
    '${a}',
  ],
  ...[
    '*/',
    '/*',
    '`',
    '@ts-nocheck',
    '\u2028',
    'Record',
    'Array',
    'Object',
    'Apply',
    'Builder',
    'k',
  ],
  ...['labels', 'name', 'controller', 'resource', 'schema', '*/ throw 1; /*', '\n* /\n@deprecated'],
];

const word = fc.oneof(fc.constantFrom(...awkward), fc.string({ unit: 'grapheme', maxLength: 4 }));
const properties = (field: fc.Arbitrary<object>) =>
  fc.array(fc.tuple(word, field), { minLength: 1, maxLength: 6 }).map(Object.fromEntries);

const { schema: randomSchema } = fc.letrec<{ schema: object; struct: { properties: object } }>(
  (tie) => ({
    struct: fc.record({
      type: fc.constant('object'),
      description: word,
      properties: properties(tie('schema')),
    }),
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.record({
        type: fc.constant('string'),
        description: word,
        default: word,
        nullable: fc.boolean(),
      }),
      fc.record({
        type: fc.constant('string'),
        enum: fc.array(word),
        pattern: fc.constant(`^(?i)'\\d`),
      }),
      fc
        .jsonValue({ maxDepth: 2 })
        .map((value) => ({ ...preserve, enum: [JSON.parse(JSON.stringify(value))] })),
      tie('struct'),
      tie('schema').map((values) => ({ type: 'object', additionalProperties: values })),
      tie('struct').map((item) => {
        const keys = Object.keys(item.properties).slice(0, 2);
        const merge = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys };
        return { type: 'array', items: { ...item, required: keys }, ...merge };
      }),
    ),
  }),
);

/** The `properties` of some objects, with awkward names and descriptions at every depth. */
export function randomProperties(seed: number, numRuns: number): object[] {
  return fc.sample(properties(randomSchema), { seed, numRuns });
}
