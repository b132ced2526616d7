export { type CelEvaluator, validate, type ValidateOptions } from '../validate/verdict.js';
