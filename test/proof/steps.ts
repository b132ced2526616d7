import fc from 'fast-check';
import type { Subject } from './subjects.js';
import { metadata, oneOf, some } from './values.js';

/** One write. A body is the object's top-level fields, without its identity. */
export interface Step {
  /**
   * `again` repeats the manager's last apply. `replace` puts the body's fields in place of the live
   * ones. `untrack` clears managedFields.
   */
  action: 'apply' | 'again' | 'create' | 'replace' | 'merge' | 'strategic' | 'untrack';
  manager: string;
  force?: boolean;
  subresource?: 'status' | 'scale';
  body: Record<string, unknown>;
}

const manager = fc.constantFrom('alice', 'bob', 'carol');

function stepOf(subject: Subject, names: string[]): fc.Arbitrary<Step> {
  const { resource, fields, wrap, status = oneOf(undefined) } = subject;
  const content = some(Object.fromEntries(names.map((name) => [name, fields[name]!])), 60).map(
    wrap,
  );
  // One write in eight also carries the part that its endpoint ignores, or lacks its own part.
  const rarely = fc.nat(7).map((roll) => roll === 0);
  const parts = fc.tuple(metadata, content, status, rarely, rarely);
  const main = parts.map(([metadata, content, status, stray, bare]) => ({
    metadata,
    ...(!bare && content),
    ...(stray && { status }),
  }));
  const ofStatus = parts.map(([metadata, content, status, stray, bare]) => ({
    ...(stray && { metadata, ...content }),
    ...(!bare && { status }),
  }));
  const ofScale = fc.record({ spec: fc.record({ replicas: oneOf(1, 2, 3) }) });

  const kind = (
    weight: number,
    actions: Step['action'][],
    body: fc.Arbitrary<object>,
    subresource?: Step['subresource'],
  ) => ({
    weight: subresource && !resource.subresources.includes(subresource) ? 0 : weight,
    arbitrary: fc.record({
      action: fc.constantFrom(...actions),
      manager,
      force: fc.boolean(),
      subresource: fc.constant(subresource),
      body,
    }),
  });
  const updates: Step['action'][] = resource.custom
    ? ['replace', 'merge']
    : ['replace', 'merge', 'strategic'];
  return fc.oneof(
    kind(40, ['apply'], main),
    kind(16, ['again'], main),
    kind(16, updates, main),
    kind(10, ['apply', 'apply', 'again'], ofStatus, 'status'),
    kind(4, updates, ofStatus, 'status'),
    kind(4, ['apply', 'replace', 'merge'], ofScale, 'scale'),
    kind(1, ['untrack'], oneOf({}) as fc.Arbitrary<object>),
  ) as fc.Arbitrary<Step>;
}

/** The sequence of writes that a seed stands for. */
export function sequenceOf(subject: Subject, seed: number): Step[] {
  const names = fc.shuffledSubarray(Object.keys(subject.fields), {
    minLength: 2,
    maxLength: Math.min(4, Object.keys(subject.fields).length),
  });
  const sequence = names.chain((chosen) =>
    fc.tuple(
      fc.constantFrom('apply' as const, 'create' as const),
      fc.array(stepOf(subject, chosen), { minLength: 12, maxLength: 12 }),
    ),
  );
  const [action, steps] = fc.sample(sequence, { seed, numRuns: 1, unbiased: true })[0]!;
  const first = {
    action,
    manager: 'base',
    body: subject.base ?? (steps[0]!.subresource ? {} : steps[0]!.body),
  };
  // As over the wire, entries that are undefined do not exist.
  return JSON.parse(JSON.stringify([first, ...steps.slice(subject.base ? 0 : 1)]));
}
