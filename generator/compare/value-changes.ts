// How the rules of one value differ, leaving aside its fields and items. A rule that admits less
// breaks objects; one that admits more breaks nothing.

import type { Schema, ValidationRule } from '../../src/schema/schema.js';
import { literal } from '../emit/literal.js';
import { schemaDifference } from '../sources/same-schema.js';
import { type Breakage, type Difference, missingFrom, settingChange } from './api-change.js';

/** The old schema and the new one. */
export type Pair = readonly [before: Schema, after: Schema];

const objectsIf = (isStricter: boolean): Breakage[] => (isStricter ? ['objects'] : []);

function typeName({ type, values, fields }: Schema): string {
  return type === 'object' && values && !fields ? 'map' : type;
}

/** A change of type, below which nothing is worth comparing. */
export function typeChange(pair: Pair): Difference[] {
  const [before, after] = pair.map(typeName);
  if (before === after) return [];
  const isWider =
    after === 'any' || (after === 'int-or-string' && (before === 'integer' || before === 'string'));
  const isSameInCode = [before, after].every((type) => type === 'integer' || type === 'number');
  const breaks = objectsIf(!isWider && !(isSameInCode && after === 'number'));
  return settingChange(
    'type',
    'type',
    [before, after],
    isSameInCode ? breaks : [...breaks, 'code'],
  );
}

/** What a field says of the value that it holds, where the value's type may be shared. */
export function holderChanges(pair: Pair): Difference[] {
  const [before, after] = pair;
  const changes: Difference[] = [];
  if (Boolean(before.nullable) !== Boolean(after.nullable)) {
    const message = after.nullable ? 'may now be null' : 'may no longer be null';
    changes.push({
      aspect: 'type',
      change: 'changed',
      message,
      breaks: objectsIf(!after.nullable),
    });
  }
  if (before.default !== after.default) {
    // Stored objects that leave the field out are read with the new default.
    const defaults = pair.map((side) =>
      side.default === undefined ? undefined : literal(side.default),
    );
    const breaks: Breakage[] = after.default === undefined ? ['objects', 'code'] : ['objects'];
    changes.push(...settingChange('default', 'default', defaults, breaks));
  }
  if (before.patchStrategy !== after.patchStrategy || before.patchKey !== after.patchKey) {
    const strategies = pair.map(({ patchStrategy = 'replace', patchKey }) =>
      patchKey ? `${patchStrategy} by ${patchKey}` : patchStrategy,
    );
    changes.push(...settingChange('merge', 'strategic patch', strategies, ['code']));
  }
  return changes;
}

const unenforcedFormats = new Set([undefined, 'int64', 'double', 'password']);

function shapeChanges(pair: Pair): Difference[] {
  const [before, after] = pair;
  const formats = pair.map(({ format }) => format);
  const changes = settingChange(
    'type',
    'format',
    formats,
    objectsIf(!unenforcedFormats.has(after.format)),
  );
  const [wasOpen, isOpen] = pair.map(({ open, values }) => Boolean(open ?? values));
  if (wasOpen !== isOpen) {
    const message = isOpen ? 'now keeps unknown fields' : 'no longer keeps unknown fields';
    changes.push({
      aspect: 'type',
      change: 'changed',
      message,
      breaks: isOpen ? [] : ['objects', 'code'],
    });
  }
  if (before.typeless && !after.typeless) {
    const message = `must now be of type ${typeName(after)}`;
    changes.push({ aspect: 'type', change: 'changed', message, breaks: ['objects'] });
  }
  return changes;
}

function enumChanges(pair: Pair, isCustom: boolean): Difference[] {
  const [before, after] = pair.map((side) => side.enum?.map(literal));
  if (!before || !after) {
    // A built-in kind starts to publish the values that the server has always demanded.
    const breaks: Breakage[] = after ? [...objectsIf(isCustom), 'code'] : [];
    return settingChange(
      'enum',
      'enum',
      [before, after].map((all) => all && `[${all.join(', ')}]`),
      breaks,
    );
  }
  const members = (
    list: string[],
    change: 'added' | 'removed',
    breaks: Breakage[],
  ): Difference[] =>
    list.length === 0
      ? []
      : [
          {
            aspect: 'enum',
            change,
            message: `enum value${list.length > 1 ? 's' : ''} ${list.join(', ')} ${change}`,
            breaks,
          },
        ];
  return [
    ...members(missingFrom(before, after), 'removed', ['objects', 'code']),
    ...members(missingFrom(after, before), 'added', []),
  ];
}

/** Each bound, with the sign of a move that admits less, and its value where it is not set. */
const bounds = [
  ['minimum', 1, -Infinity],
  ['maximum', -1, Infinity],
  ['minLength', 1, 0],
  ['maxLength', -1, Infinity],
  ['minItems', 1, 0],
  ['maxItems', -1, Infinity],
  ['minProperties', 1, 0],
  ['maxProperties', -1, Infinity],
] as const;

function isExclusive(schema: Schema, bound: string): boolean {
  if (bound === 'minimum') return schema.exclusiveMinimum === true;
  return bound === 'maximum' && schema.exclusiveMaximum === true;
}

function boundChanges(pair: Pair): Difference[] {
  const [before, after] = pair;
  const changes: Difference[] = [];
  for (const [name, sign, unset] of bounds) {
    if (before[name] === undefined && after[name] === undefined) continue;
    // Among integers, an exclusive bound is the inclusive one beside it.
    const [from = unset, to = unset] = pair.map(
      (side) =>
        (side[name] ?? unset) + (side.type === 'integer' && isExclusive(side, name) ? sign : 0),
    );
    const closes =
      after.type !== 'integer' && isExclusive(after, name) && !isExclusive(before, name);
    const texts = pair.map((side) =>
      side[name]?.toString().concat(isExclusive(side, name) ? ' (exclusive)' : ''),
    );
    changes.push(
      ...settingChange(
        'bound',
        name,
        texts,
        objectsIf(from === to ? closes : sign * (to - from) > 0),
      ),
    );
  }
  const isCoarser =
    after.multipleOf !== undefined &&
    !Number.isInteger((before.multipleOf ?? NaN) / after.multipleOf);
  const steps = pair.map(({ multipleOf }) => multipleOf?.toString());
  const patterns = pair.map(({ pattern }) => pattern && `/${pattern.source}/`);
  return [
    ...changes,
    ...settingChange('bound', 'multipleOf', steps, objectsIf(isCoarser)),
    ...settingChange('bound', 'pattern', patterns, objectsIf(after.pattern !== undefined)),
  ];
}

/** A rule on one line. Spaces count only inside its strings. */
function ruleText({ rule, optionalOldSelf }: ValidationRule): string {
  const line = rule.replace(
    /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\s+/g,
    (_, text?: string) => text ?? ' ',
  );
  return `\`${line.trim()}\`${optionalOldSelf ? ' (optionalOldSelf)' : ''}`;
}

function celChanges([before, after]: Pair): Difference[] {
  if (!before.validations && !after.validations) return [];
  const byText = ({ validations = [] }: Schema): Map<string, ValidationRule> =>
    new Map(validations.map((rule) => [ruleText(rule), rule]));
  const [old, current] = [byText(before), byText(after)];
  const removed = new Set(missingFrom(old.keys(), current.keys()));
  const removedByMessage = new Map([...removed].map((text) => [old.get(text)?.message, text]));
  const changes: Difference[] = [];
  for (const [text, rule] of current) {
    const same = old.get(text);
    if (!same) {
      // A new expression under an old message is that rule, edited.
      const edited = rule.message === undefined ? undefined : removedByMessage.get(rule.message);
      const was = edited !== undefined && removed.delete(edited) ? edited : undefined;
      changes.push(...settingChange('rule', 'rule', [was, text], ['objects']));
    } else if (literal({ ...same, rule: '' }) !== literal({ ...rule, rule: '' })) {
      const message = `rule ${text} reports failures differently`;
      changes.push({ aspect: 'rule', change: 'changed', message, breaks: [] });
    }
  }
  for (const text of removed) changes.push(...settingChange('rule', 'rule', [text, undefined], []));
  return changes;
}

/** The branches that are not among `others`. */
export function unmatched(
  branches: readonly Schema[] = [],
  others: readonly Schema[] = [],
): Schema[] {
  return branches.filter((one) =>
    others.every((other) => schemaDifference(one, other) !== undefined),
  );
}

function combinatorChanges([before, after]: Pair): Difference[] {
  const changes: Difference[] = [];
  for (const name of ['anyOf', 'oneOf', 'not'] as const) {
    if (!before[name] && !after[name]) continue;
    const [old = [], current = []] = [before, after].map((side) => [side[name] ?? []].flat());
    const [lost, gained] = [unmatched(old, current), unmatched(current, old)];
    if (lost.length + gained.length === 0) continue;
    const change = old.length === 0 ? 'added' : current.length === 0 ? 'removed' : 'changed';
    // An old object could match a second branch of a oneOf, unless that needs a field which is new.
    const needsNewField = ({ required = [] }: Schema): boolean =>
      required.some((field) => !before.fields?.().has(field) && after.fields?.().has(field));
    const onlyGrew =
      change === 'changed' &&
      lost.length === 0 &&
      (name === 'anyOf' || gained.every(needsNewField));
    changes.push({
      aspect: 'rule',
      change,
      message: `${name} ${change}`,
      breaks: objectsIf(change !== 'removed' && !onlyGrew),
    });
  }
  return changes;
}

function mergeText({ type, listType, keys = [], keyDefaults = {}, atomic }: Schema): string {
  if (type !== 'list') return atomic ? 'atomic' : 'granular';
  if (listType !== 'map') return listType ?? 'atomic';
  const key = (name: string): string =>
    Object.hasOwn(keyDefaults, name) ? `${name} (default ${literal(keyDefaults[name])})` : name;
  return `keyed by ${keys.toSorted().map(key).join(' and ')}`;
}

function mergeChanges(pair: Pair): Difference[] {
  const [before, after] = pair;
  if (after.type !== 'list' && after.type !== 'object' && after.type !== 'any') return [];
  // A list that must be unique in a new way refuses objects that repeat an item.
  const onlyGainedKeys = before.keys?.every((key) => after.keys?.includes(key)) === true;
  const breaks = objectsIf(after.listType !== undefined && !onlyGainedKeys);
  return settingChange('merge', 'merging', pair.map(mergeText), ['ownership', ...breaks]);
}

/** How the rules of two schemas of one type differ. */
export function valueChanges(pair: Pair, isCustom: boolean): Difference[] {
  return [
    ...shapeChanges(pair),
    ...enumChanges(pair, isCustom),
    ...boundChanges(pair),
    ...celChanges(pair),
    ...combinatorChanges(pair),
    ...mergeChanges(pair),
  ];
}
