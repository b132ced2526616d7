/** @module kube-apply/generator */

export type { ApiChange, Breakage, ChangeAspect, ChangeLocation } from './compare/api-change.js';
export {
  type ApiSource,
  compare,
  type CompareOptions,
  type Comparison,
} from './compare/compare.js';
export { GenerateError, SourceError } from './errors.js';
export {
  generate,
  type GenerateOptions,
  type GenerateProgress,
  type GenerateResult,
} from './generate.js';
export type { FileChange } from './output-folder.js';
