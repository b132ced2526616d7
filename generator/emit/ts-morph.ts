import { createRequire } from 'node:module';
import type * as TsMorph from 'ts-morph';

/** ts-morph. An `import` would first scan its megabytes of CommonJS for the names it exports. */
export const tsMorph = createRequire(import.meta.url)('ts-morph') as typeof TsMorph;
