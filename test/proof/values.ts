import fc from 'fast-check';

// Values come from small pools, so that managers often meet on a field, agreeing or not.

export type Values = fc.Arbitrary<unknown>;
export type Fields = Record<string, Values>;

export const oneOf = (...values: unknown[]): Values => fc.constantFrom(...values);
export const word = oneOf('x', 'y');
/** Names that FieldsV1 and conflict messages have to escape, or could take for their own syntax. */
export const oddName = fc.constantFrom('a', 'b', 'c', 'a.b', '.', '<&>"', '__proto__');
export const plainName = fc.constantFrom('a', 'b', 'c.d');

/** Now and then null instead. */
export const orNull = (values: Values, odds = 25): Values =>
  fc.oneof({ arbitrary: values, weight: odds }, { arbitrary: fc.constant(null), weight: 1 });

/** An object with all of `always`, and each of `fields` with the given chance in percent. */
export function some(
  fields: Fields,
  percent = 50,
  always: Fields = {},
): fc.Arbitrary<Record<string, unknown>> {
  const maybe = (values: Values) =>
    fc.oneof(
      { arbitrary: orNull(values), weight: percent },
      { arbitrary: fc.constant(undefined), weight: 100 - percent },
    );
  const optional = Object.entries(fields).map(([name, values]) => [name, maybe(values)]);
  return fc
    .record<Record<string, unknown>>({ ...always, ...Object.fromEntries(optional) })
    .map((record) =>
      Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)),
    );
}

export const mapOf = (values: Values, names: fc.Arbitrary<string> = plainName): Values =>
  fc.array(fc.tuple(names, values), { maxLength: 3 }).map(Object.fromEntries);

export const listOf = (values: Values): Values => fc.array(values, { maxLength: 2 });

/** A list in any order. One in twenty may repeat a key, which only some writes accept. */
export function keyedList<Item>(
  items: fc.Arbitrary<Item>,
  key: (item: Item) => unknown = (item) => item,
): Values {
  return fc.oneof(
    { arbitrary: fc.uniqueArray(items, { selector: key, maxLength: 4 }), weight: 19 },
    { arbitrary: fc.array(items, { maxLength: 3 }), weight: 1 },
  );
}

export const byName = (item: Record<string, unknown>) => item.name;
export const byPort = (item: Record<string, unknown>) =>
  `${item.port ?? item.containerPort}/${item.protocol ?? 'TCP'}`;

/** Any JSON, up to a depth. */
export function json(depth: number): Values {
  const leaves = [word, oneOf(1, 1.5, true, null), listOf(word)];
  return depth === 0
    ? fc.oneof(...leaves)
    : fc.oneof(...leaves, { arbitrary: mapOf(json(depth - 1)), weight: 4 });
}

const ownerReference = fc.record({
  apiVersion: oneOf('v1'),
  kind: oneOf('ConfigMap'),
  name: word,
  uid: oneOf('u1', 'u2'),
});

export const metadata = some(
  {
    labels: mapOf(orNull(word)),
    annotations: mapOf(word),
    finalizers: keyedList(oneOf('example.com/a', 'example.com/b', 'example.com/c')),
    ownerReferences: fc.uniqueArray(ownerReference, { selector: ({ uid }) => uid, maxLength: 2 }),
  },
  20,
);
