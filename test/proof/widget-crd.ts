import { testCrd } from '../support/crd.js';

const text = { type: 'string' };
const integer = { type: 'integer' };
const object = (properties: object, rules: object = {}) => ({
  type: 'object',
  properties,
  ...rules,
});
const mapOf = (values: object, rules: object = {}) => ({
  type: 'object',
  additionalProperties: values,
  ...rules,
});
const listOf = (items: object, type: string) => ({
  type: 'array',
  items,
  'x-kubernetes-list-type': type,
});
const keyedList = (keys: string[], properties: object, rules: object = {}) => ({
  ...listOf(object(properties, { required: [keys[0]], ...rules }), 'map'),
  'x-kubernetes-list-map-keys': keys,
});
const atomic = { 'x-kubernetes-map-type': 'atomic' };
const keepsUnknown = { 'x-kubernetes-preserve-unknown-fields': true };

const spec = object({
  replicas: integer,
  note: text,
  mode: { ...text, default: 'auto' },
  optional: { ...text, nullable: true },
  port: { 'x-kubernetes-int-or-string': true },
  struct: object({ a: text, b: text, inner: object({ c: text, d: { ...integer, default: 7 } }) }),
  nullableStruct: object({ a: text, b: text }, { nullable: true }),
  defaultedStruct: object({ a: { ...text, default: 'a' }, b: text }, { default: {} }),
  atomicStruct: object({ a: text, b: { ...text, default: 'b' } }, atomic),
  map: mapOf(text),
  atomicMap: mapOf(text, atomic),
  mapOfStructs: mapOf(object({ a: text, b: text })),
  mapOfMaps: mapOf(mapOf(text)),
  mapOfSets: mapOf(listOf(text, 'set')),
  atomicList: listOf(object({ a: text }), 'atomic'),
  plainList: { type: 'array', items: text },
  set: listOf(text, 'set'),
  numbers: listOf(integer, 'set'),
  items: keyedList(['name'], {
    name: text,
    value: text,
    tags: listOf(text, 'set'),
    parts: keyedList(['id'], { id: integer, value: text }),
  }),
  ports: keyedList(['port', 'protocol'], {
    port: integer,
    protocol: { ...text, default: 'TCP' },
    name: text,
  }),
  atomicItems: keyedList(['name'], { name: text, a: text, b: text }, atomic),
  open: object({ known: text }, keepsUnknown),
  anything: keepsUnknown,
  embedded: { type: 'object', 'x-kubernetes-embedded-resource': true, ...keepsUnknown },
});

const status = object({
  replicas: integer,
  phase: text,
  counts: mapOf(integer),
  conditions: keyedList(['type'], { type: text, status: text, reason: text }),
});

/** A CRD with every type of list and map, defaults, nullable fields, and both subresources. */
export function widgetCrd(group: string) {
  const scale = { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' };
  return testCrd({ group, schema: object({ spec, status }), subresources: { status: {}, scale } });
}
