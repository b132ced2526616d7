export { SourceError } from './errors.js';
export { GenerateError } from './errors.js';
export { generate } from './generate.js';
export type { GenerateOptions, GenerateProgress, GenerateResult } from './generate.js';
export type { FileChange } from './output-folder.js';
