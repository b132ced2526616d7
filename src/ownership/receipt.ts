export { digestOf } from './rewrites.js';
