import { RE2JS } from 're2js';
import { lazy } from '../internal/lazy.js';
import { remembering } from '../internal/remembering.js';
import type { Pattern } from './schema.js';

/**
 * A pattern in Go's syntax, compiled on first use. It runs on RE2, as on the server, so it means
 * the same and takes linear time whatever the text. For generated code: it has an entry of its own
 * so that only programs whose schemas have patterns load the engine.
 */
export function pattern(source: string): Pattern {
  const compiled = lazy(() => RE2JS.compile(source));
  return { source, test: remembering((text) => compiled().test(text)) };
}
