export { SourceError } from '../src/sources/source-error.js';
export { GenerateError } from './generate-error.js';
export { generate } from './generate.js';
export type { GenerateOptions, GenerateProgress, GenerateResult } from './options.js';
export type { FileChange } from './plan-changes.js';
