export { bundledKinds } from '../../generator/sources/bundled.js';
