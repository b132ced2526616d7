export { validate, type ValidateOptions } from '../validate/validate.js';
export { type Issue, ValidationError } from '../validate/validation-error.js';
