import type { Schema } from '../schema/schema.js';

/**
 * What a value stands for, which decides what it must hold.
 *
 * - `full`: a whole value, as for a create or a replace.
 * - `apply`: an apply configuration. List keys are required and must be unique.
 * - `merge`: a JSON merge patch. Objects are partial, null deletes, and lists are whole values.
 * - `partial`: any fragment. Null deletes, and nothing is required at any depth, not even keys.
 */
export type Mode = 'full' | 'apply' | 'merge' | 'partial';

/** How one part of a value is judged. */
export interface Rules {
  readonly mode: Mode;
  /** The server checks the value against a CRD, instead of decoding it into a Go type. */
  readonly custom: boolean;
  /** The server drops the value or barely looks at it, so only types, names and keys count. */
  readonly typesOnly?: boolean;
  /** The schema is a branch of a combinator, which says nothing of what it does not name. */
  readonly branch?: boolean;
}

/** A text that two sets of rules share exactly when they are the same. */
export function rulesKey({ mode, custom, typesOnly, branch }: Rules): string {
  return `${mode}${custom ? ' custom' : ''}${typesOnly ? ' typesOnly' : ''}${branch ? ' branch' : ''}`;
}

/** Whether an apply merges a value with what is stored, instead of replacing it. */
export function isGranular(schema: Schema): boolean {
  return schema.type === 'object' ? !schema.atomic : schema.listType !== undefined;
}
