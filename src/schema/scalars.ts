import type { Schema } from './schema.js';

// The schemas that generated descriptors refer to by name.

export const string: Schema = { type: 'string' };
export const boolean: Schema = { type: 'boolean' };
export const number: Schema = { type: 'number' };
export const integer: Schema = { type: 'integer' };
export const int32: Schema = { type: 'integer', format: 'int32' };
export const int64: Schema = { type: 'integer', format: 'int64' };
export const bytes: Schema = { type: 'string', format: 'byte' };
export const time: Schema = { type: 'string', format: 'time' };
export const microTime: Schema = { type: 'string', format: 'micro-time' };
export const quantity: Schema = { type: 'quantity' };
export const intOrString: Schema = { type: 'int-or-string' };
export const json: Schema = { type: 'any' };
