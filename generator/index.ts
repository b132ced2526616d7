export { SourceError } from './errors.js';
export { GenerateError } from './errors.js';
export { generate } from './generate.js';
export type { GenerateOptions, GenerateProgress, GenerateResult } from './options.js';
export type { FileChange } from './plan-changes.js';
