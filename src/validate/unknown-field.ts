import { nearestName } from '../internal/nearest-name.js';
import type { Schema } from '../schema/schema.js';
import type { Message } from './run.js';
import { listChoices } from './wording.js';

/** Says that an object has no such field, and what was probably meant. */
export function unknownField(schema: Schema, name: string): Message {
  return () => {
    const fields = [...(schema.fields?.() ?? [])];
    const names = fields.map(([field]) => field);
    const nearest = nearestName(name, names);
    if (nearest !== undefined) return `unknown field; did you mean ${JSON.stringify(nearest)}?`;
    const homes = fields.filter(([, field]) => field.fields?.().has(name));
    const home = homes.length === 1 ? homes[0]?.[0] : undefined;
    if (home !== undefined) return `unknown field; does it belong under ${JSON.stringify(home)}?`;
    if (names.length === 0) return 'unknown field; this object has no fields';
    return `unknown field; expected one of ${listChoices(names)}`;
  };
}
