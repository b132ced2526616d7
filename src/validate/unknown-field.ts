export { unknownField } from './wording.js';
