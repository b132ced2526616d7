import { hasObjectMeta, plainSetterName, shortcutFields } from '../../src/builder/setter-names.js';
import { getEntry } from '../../src/internal/json.js';
import { GenerateError } from '../errors.js';
import { sortedObject } from './names.js';
import { fieldsOf, type Struct } from './struct.js';
import { numbered, pascalCase } from './words.js';

const shortcuts = [...shortcutFields, 'controller'].map(plainSetterName);

/**
 * Gives each field of a struct a distinct setter. Recorded names come first, then fields in plain
 * camel case, so that a new field never takes the setter of an old one.
 *
 * @returns The names to record: all that a later field could contend for.
 */
export function nameSetters(
  struct: Struct,
  recorded: Readonly<Record<string, string>> = {},
): Record<string, string> {
  const reserved = new Set(hasObjectMeta(struct.schema) ? shortcuts : []);
  const record = new Map(Object.entries(recorded));
  const taken = new Set([...reserved, ...record.values()]);
  const isPlain = (field: string): boolean =>
    /^[a-z][A-Za-z\d]*$/.test(field) && !taken.has(plainSetterName(field));

  const fields = fieldsOf(struct.schema).map(([field]) => field);
  const plain = new Set(fields.filter((field) => !record.has(field) && isPlain(field)));
  for (const field of plain) taken.add(plainSetterName(field));
  const reached = new Map<string, number>();
  for (const field of fields) {
    let setter = plain.has(field) ? plainSetterName(field) : getEntry(recorded, field);
    if (setter === undefined) {
      const wanted = `with${pascalCase(field) || 'Field'}`;
      const free = numbered(
        reserved.has(wanted) ? `${wanted}Field` : wanted,
        (name) => !taken.has(name),
        reached,
      );
      taken.add(free);
      record.set(field, free);
      setter = free;
    }
    if (typeof setter !== 'string' || !/^with(?!out)\p{ID_Continue}+$/u.test(setter)) {
      throw new GenerateError(
        `the names file holds ${JSON.stringify(setter)}, which cannot name a setter`,
      );
    }
    struct.setters.set(field, setter);
  }
  return sortedObject(record);
}
