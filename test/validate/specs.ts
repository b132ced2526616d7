import fc from 'fast-check';
import { widgetFields } from './widget.js';

const text = fc.constantFrom('', 'a', 'b', 'aa', 'Ab', 'bé', 'abc', '😀😀');
const number = fc.constantFrom(-1, 0, 1, 2, 3, 10, 4.5, 0.25, 2 ** 31);
const scalar = fc.oneof(text, number, fc.constantFrom(true, null));
const mostly = (usual: fc.Arbitrary<unknown>) => fc.oneof({ arbitrary: usual, weight: 6 }, scalar);
const record = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const embedded = record({
  apiVersion: fc.constant('v1'),
  kind: fc.constant('Pod'),
  metadata: fc.constantFrom({}, { name: 'a' }, { nmae: 'a' }, { labels: { a: 1 } }),
  extra: scalar,
});

interface Source {
  type?: string;
  items?: Source;
  properties?: Record<string, Source>;
  additionalProperties?: Source;
}

/** Values that mostly have a schema's type, and often break one of its rules. */
function near({
  type,
  items,
  properties,
  additionalProperties: values,
}: Source): fc.Arbitrary<unknown> {
  if (items) return mostly(fc.array(near(items), { maxLength: 3 }));
  if (type !== 'object') return mostly(type === 'string' ? text : type ? number : scalar);
  const fields = properties ?? (values && { a: values, b: values, c: values });
  if (!fields) return mostly(embedded);
  const known = record(
    Object.fromEntries(Object.entries(fields).map(([name, each]) => [name, near(each)])),
  );
  return mostly(fc.oneof({ arbitrary: known, weight: 8 }, fc.constant({ a: 1, z: 1 })));
}

const { formats, ...fields } = widgetFields;

/** Specs of a Widget with one field, which is often wrong. */
export const specs = fc.oneof(
  ...Object.entries(fields).map(([name, field]) =>
    near(field as Source).map((value) => ({ [name]: value })),
  ),
);
