export { validate, type ValidateOptions } from '../validate/validate.js';
