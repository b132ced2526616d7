export type { Builder, Owner } from '../builder/builder-types.js';
