export { type Readiness, readiness } from '../applyset/readiness.js';
