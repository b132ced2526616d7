import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { testCrd } from '../support/crd.js';

const string = { type: 'string' };
const integer = { type: 'integer' };
const object = (properties: object, rules = {}) => ({ type: 'object', properties, ...rules });
const list = (items: object, rules = {}) => ({ type: 'array', items, ...rules });
const keepsUnknown = { 'x-kubernetes-preserve-unknown-fields': true };

/** For each format a CRD may name: a text that the server takes, then texts near the border. */
export const formatSamples = {
  bsonobjectid: ['507f1f77bcf86cd799439011', '507f1f77bcf86cd79943901'],
  byte: ['aGk=', 'aGk', 'aG\nk=', 'a===', '-_-_'],
  cidr: ['10.0.0.0/8', '10.0.0.0/33', '010.0.0.0/08', '::/0', '::/129', '10.0.0.0'],
  creditcard: ['4111 1111 1111 1111', '4111111111111112'],
  date: ['2024-02-29', '2023-02-29', '2024-13-01', '2024-1-01'],
  'date-time': [
    '2024-02-29T10:00:00Z',
    '2024-02-29t10:00:00.5z',
    '2024-02-29T24:00:00Z',
    '2024-02-29T10:00:00',
    '2024-02-29T10:00:00+99:99',
  ],
  duration: ['1h30m', '3 days', '0', '1.5h', '1.h', '-5s', '5', '5 parsecs', '2w', 'P1D', '1ms'],
  email: ['a@example.com', 'A <a@b>', 'a@', '@b'],
  hexcolor: ['#f80', 'FF8800', '#ff88'],
  hostname: ['example.com', 'a-b', 'bücher.example', '-a.com', 'a..com', 'a_b.com'],
  ipv4: ['10.0.0.1', '010.0.0.1', '::ffff:1.2.3.4', '10.0.0.256', '10.0.0', '::1'],
  ipv6: ['::1', '::ffff:1.2.3.4', '10.0.0.1', 'fe80::1%eth0', '1::2::3'],
  isbn: ['0321751043', '978-0321751041', '0321751044'],
  isbn10: ['080442957X', '978-0321751041'],
  isbn13: ['978-0321751041', '978-0321751042'],
  'k8s-long-name': ['a.b-c', 'a..b', 'A.b'],
  'k8s-short-name': ['a-b', 'a.b', '-a', '1a'],
  mac: [
    '00:1a:2b:3c:4d:5e',
    '00-1A-2B-3C-4D-5E',
    '001a.2b3c.4d5e',
    '00:1a:2b:3c:4d',
    '00:1a:2b:3c:4d:5g',
  ],
  rgbcolor: ['rgb(255, 0,12)', 'rgb(256,0,0)', 'rgb(01,0,0)'],
  ssn: ['111-22-3333', '111 22 3333', '111223333'],
  uri: ['https://example.com/a?b', '/path', 'mailto:a@b', '*', 'example.com'],
  uuid: ['123e4567-e89b-12d3-a456-426614174000', '123E4567E89B12D3A456426614174000', '123e4567'],
  uuid3: ['123e4567-e89b-32d3-a456-426614174000', '123e4567-e89b-42d3-a456-426614174000'],
  uuid4: ['123e4567-e89b-42d3-a456-426614174000', '123e4567-e89b-42d3-c456-426614174000'],
  uuid5: ['123e4567-e89b-52d3-a456-426614174000', '123e4567-e89b-42d3-a456-426614174000'],
  unheardof: ['anything'],
};

/** A field for each construct of a structural schema. */
export const widgetFields = {
  flag: { type: 'boolean' },
  count: { type: 'integer', minimum: 0, maximum: 10, exclusiveMaximum: true },
  small: { type: 'integer', format: 'int32' },
  even: { type: 'integer', multipleOf: 2 },
  ratio: { type: 'number', minimum: 0, exclusiveMinimum: true, maximum: 5, multipleOf: 1.5 },
  word: { type: 'string', minLength: 1, maxLength: 2 },
  code: { type: 'string', pattern: '^(?i)a|b\\pL$' },
  colour: { type: 'string', enum: ['a', 'b'] },
  level: { type: 'integer', enum: [1, 2] },
  pair: list(integer, { enum: [[1, 2], []] }),
  port: { 'x-kubernetes-int-or-string': true, anyOf: [integer, string], pattern: '^a', maximum: 2 },
  maybe: { type: 'string', nullable: true },
  preset: { type: 'string', default: 'a' },
  anything: keepsUnknown,
  loose: object({ a: integer }, keepsUnknown),
  sizes: { type: 'object', additionalProperties: integer, minProperties: 1, maxProperties: 2 },
  whole: object({ a: string, b: string }, { required: ['a'], 'x-kubernetes-map-type': 'atomic' }),
  needs: object(
    { a: string, b: { ...string, default: 'b' }, c: { ...string, nullable: true } },
    { required: ['a', 'b', 'c'] },
  ),
  args: list(string, { minItems: 1, maxItems: 2 }),
  holes: list({ ...string, nullable: true }),
  tags: list(string, { 'x-kubernetes-list-type': 'set', minItems: 2 }),
  routes: list(
    object({ a: string, b: { ...string, default: 'a' }, c: integer }, { required: ['a'] }),
    {
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['a', 'b'],
    },
  ),
  either: object({ a: string, b: string }, { oneOf: [{ required: ['a'] }, { required: ['b'] }] }),
  some: object({ a: string, b: string }, { anyOf: [{ required: ['a'] }, { required: ['b'] }] }),
  never: object({ a: string, b: string }, { not: { required: ['a', 'b'] } }),
  both: { type: 'string', allOf: [{ minLength: 2 }, { pattern: 'a' }], not: { enum: ['aa'] } },
  tagged: object(
    { a: { ...string, default: 'a' }, b: string },
    {
      oneOf: [
        { properties: { a: { enum: ['a'] }, b: { maxLength: 1 } } },
        { properties: { a: { not: { enum: ['a'] } } } },
      ],
    },
  ),
  template: { type: 'object', 'x-kubernetes-embedded-resource': true, ...keepsUnknown },
  formats: object(
    Object.fromEntries(Object.keys(formatSamples).map((format) => [format, { ...string, format }])),
  ),
};

export function widgetCrd(group = 'example.com') {
  const status = object({ phase: { type: 'string', enum: ['Up'] } }, { required: ['phase'] });
  const openAPIV3Schema = object({ spec: object(widgetFields), status });
  return testCrd({ group, schema: openAPIV3Schema, subresources: { status: {} } });
}

export function widgetKind(group?: string) {
  const Widget = readCrd(widgetCrd(group))[0]!;
  const widget = (spec: object) => ({
    apiVersion: Widget.apiVersion,
    kind: 'Widget',
    metadata: { name: 'w' },
    spec,
  });
  return { Widget, widget };
}
