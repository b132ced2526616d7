import type * as Reader from './read-pattern.js';

/**
 * What bundlers get for `#read-pattern`. The RE2 engine would be a third of every bundle, and the
 * server checks the patterns of a schema that came from it.
 */
export const readPattern: typeof Reader.readPattern = () => undefined;
