import { expect, test } from 'vitest';
import { singular } from '../../../generator/emit/words.js';
import { crdWith, emitCrds, typeErrors } from '../../support/emitted.js';

const text = { type: 'string' };
const object = (properties: object) => ({ type: 'object', properties });
const list = (items: object) => ({ type: 'array', items });
const typesOf = ({ names }: ReturnType<typeof emitCrds>) => names['example.com/v1']?.types;

test('each distinct shape is named by the shortest end of its path that is its own', () => {
  const secret = object({ key: text });
  const spec = object({
    policies: list(object({ secret, tls: object({ ca: text }) })),
    server: object({ secret, tls: object({ cert: text }) }),
  });
  expect(typesOf(emitCrds([crdWith(spec)]))).toEqual({
    Policy: 'Widget.spec.policies[]',
    PolicyTls: 'Widget.spec.policies[].tls',
    Secret: 'Widget.spec.policies[].secret',
    Server: 'Widget.spec.server',
    ServerTls: 'Widget.spec.server.tls',
    WidgetSpec: 'Widget.spec',
  });
});

test('a name keeps its meaning when the CRD gains fields', () => {
  const server = object({ tls: object({ cert: text }) });
  const first = emitCrds([crdWith(object({ server }))]);
  const grown = crdWith(object({ client: object({ tls: object({ ca: text }) }), server }));
  expect(typesOf(emitCrds([grown]))).not.toHaveProperty('Tls');
  expect(typesOf(emitCrds([grown], first.names))).toEqual({
    ...typesOf(first),
    Client: 'Widget.spec.client',
    ClientTls: 'Widget.spec.client.tls',
  });
});

test('a name whose type is gone is not given to another', () => {
  const first = emitCrds([crdWith(object({ a: object({ tls: object({ cert: text }) }) }))]);
  const second = emitCrds(
    [crdWith(object({ b: object({ tls: object({ ca: text }) }) }))],
    first.names,
  );
  expect(second.text).not.toContain('interface Tls ');
  expect(typesOf(second)).toMatchObject({ Tls: 'Widget.spec.a.tls', BTls: 'Widget.spec.b.tls' });
});

test('two types that come to have one shape keep both names', () => {
  const [small, large] = [object({ a: text }), object({ a: text, b: text })];
  const first = emitCrds([crdWith(object({ left: small, right: large }))]);
  const { files } = emitCrds([crdWith(object({ left: large, right: large }))], first.names);
  const use = `
    import { ApplyLeft, ApplyRight, ApplyWidgetSpec } from './example.com/v1.js';
    ApplyWidgetSpec().withLeft(ApplyLeft().withB('x')).withRight(ApplyRight().withB('x'));`;
  expect(typeErrors([...files, ['use.ts', use]])).toEqual([]);
});

test('a new field never takes the setter of an old one', () => {
  const first = emitCrds([crdWith(object({ max_age: text }))]);
  const both = crdWith(object({ max_age: text, maxAge: text }));
  const setters = (names = {}) => emitCrds([both], names).names['example.com/v1']?.setters;
  expect(setters()).toEqual({ WidgetSpec: { max_age: 'withMaxAge2' } });
  expect(setters(first.names)).toEqual({
    WidgetSpec: { max_age: 'withMaxAge', maxAge: 'withMaxAge2' },
  });
});

test('output depends neither on the order of the input nor on a second run', () => {
  const crds = ['A', 'B'].map((kind) => crdWith(object({ [kind]: object({ x: text }) }), kind));
  const first = emitCrds(crds);
  expect(emitCrds(crds.toReversed()).files).toEqual(first.files);
  expect(emitCrds(crds, first.names)).toMatchObject({ files: first.files, names: first.names });
});

test('text in a names file cannot become code', () => {
  const emit = (names: object) => () =>
    emitCrds([crdWith(object({ a: text }))], { 'example.com/v1': { types: {}, ...names } });
  expect(emit({ types: { 'A {}; evil()': 'Widget.spec' } })).toThrow('cannot name a type');
  expect(emit({ setters: { WidgetSpec: { a: 'build' } } })).toThrow('cannot name a setter');
});

test.each([
  ['Containers', 'Container'],
  ['Policies', 'Policy'],
  ['Addresses', 'Address'],
  ['Matches', 'Match'],
  ['Statuses', 'Status'],
  ['HostAliases', 'HostAlias'],
  ['Databases', 'Database'],
  ['Ingress', 'Ingress'],
  ['Tls', 'Tls'],
])('one of %s is a %s', (plural, expected) => {
  expect(singular(plural)).toBe(expected);
});
