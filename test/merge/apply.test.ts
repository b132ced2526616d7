import { describe, expect, it } from 'vitest';
import { formatPath } from '../../src/fieldpath/path.js';
import { applyConfiguration } from '../../src/merge/apply.js';
import { type Manager, writeManagers } from '../../src/merge/managers.js';
import { type Managed, trackUpdate } from '../../src/merge/write.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { widgetCrd } from '../proof/widget-crd.js';

const resource = readCrd(widgetCrd('example.com'))[0]!;
const nothing: Managed = { object: {}, managers: [] };
const apply = (live: Managed, manager: string, spec: object) =>
  applyConfiguration(live, { spec }, { resource, manager });
const update = (live: Managed, manager: string, spec: object): Managed => ({
  object: { spec },
  managers: trackUpdate(live, { spec }, { resource, manager }),
});
const pathsBy = (managers: readonly Manager[]) =>
  Object.fromEntries(
    managers.map(({ manager, fields }) => [manager, fields.paths().map(formatPath)]),
  );

describe('applyConfiguration', () => {
  it('shares a field that two managers agree on, until the last of them lets go', () => {
    const shared = apply(apply(nothing, 'a', { note: 'x', replicas: 1 }), 'b', { note: 'x' });
    expect(shared).toMatchObject({ conflicts: [], changed: false });
    const left = apply(shared, 'a', { replicas: 1 });
    expect(left.object).toEqual({ spec: { note: 'x', replicas: 1 } });
    expect(apply(left, 'b', { replicas: 1 }).object).toEqual({ spec: { replicas: 1 } });
  });

  it('names the fields that it takes from others', () => {
    const taken = apply(apply(nothing, 'a', { note: 'x', replicas: 1 }), 'b', { note: 'y' });
    expect(pathsBy(taken.conflicts)).toEqual({ a: ['spec.note'] });
    expect(pathsBy(taken.managers)).toEqual({ a: ['spec.replicas'], b: ['spec.note'] });
  });

  it("conflicts with the manager's own Update entry", () => {
    expect(
      pathsBy(apply(update(nothing, 'a', { note: 'x' }), 'a', { note: 'y' }).conflicts),
    ).toEqual({ a: ['spec.note'] });
  });

  it('prunes an item along with what an updater owns in it', () => {
    const applied = apply(nothing, 'a', { items: [{ name: 'n' }, { name: 'm' }] });
    const updated = update(applied, 'b', { items: [{ name: 'n', value: 'x' }, { name: 'm' }] });
    const pruned = apply(updated, 'a', { items: [{ name: 'm' }] });
    expect(pruned.object).toEqual({ spec: { items: [{ name: 'm' }] } });
    expect(Object.keys(pathsBy(pruned.managers))).toEqual(['a']);
  });

  it('leaves null where it empties a map that is still owned', () => {
    expect(apply(apply(nothing, 'a', { map: { x: '1' } }), 'a', { map: {} }).object).toEqual({
      spec: { map: null },
    });
  });

  it('owns live duplicates as one leaf, and collapses them when their key is applied', () => {
    const live = update(nothing, 'b', { items: [{ name: 'n', value: 'x' }, { name: 'n' }] });
    const collapsed = apply(live, 'a', { items: [{ name: 'n' }] });
    expect(pathsBy(collapsed.conflicts)).toEqual({ b: ['spec.items[name=n]'] });
    expect(collapsed.object).toEqual({ spec: { items: [{ name: 'n' }] } });
  });

  it('reads the items of a list a number of times that grows linearly', () => {
    const readsFor = (length: number) => {
      let reads = 0;
      const items = (from: number) =>
        Array.from({ length }, (_, index) => ({
          get name() {
            reads++;
            return `n${from + index}`;
          },
        }));
      apply(apply(nothing, 'a', { items: items(0) }), 'a', { items: items(length / 2).reverse() });
      return reads;
    };
    expect(readsFor(2000)).toBeLessThanOrEqual(11 * readsFor(200));
  });
});

describe('trackUpdate', () => {
  it('takes what changes, without a conflict', () => {
    const live = apply(nothing, 'a', { note: 'x', replicas: 1, mode: 'm' });
    expect(
      pathsBy(update(live, 'b', { note: 'y', replicas: 1, map: { k: 'v' } }).managers),
    ).toEqual({
      a: ['spec.replicas'],
      b: ['spec.map', 'spec.map.k', 'spec.note'],
    });
  });
});

describe('writeManagers', () => {
  it('puts appliers first, then the oldest, then goes by name', () => {
    const [entry] = apply(nothing, 'a', { note: 'x' }).managers as [Manager];
    const entries = writeManagers([
      { ...entry, manager: 'a', operation: 'Update', time: '1' },
      { ...entry, manager: 'c', time: '3' },
      { ...entry, manager: 'b', time: '3' },
      { ...entry, manager: 'd', time: '2' },
    ]);
    expect(entries.map(({ manager }) => manager)).toEqual(['d', 'b', 'c', 'a']);
  });
});
