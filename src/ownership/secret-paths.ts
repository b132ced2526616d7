import type { Path } from '../fieldpath/path.js';

/** Stands for a Secret's value. */
export const hidden = '(hidden)';

/** Whether a path in a Secret is confidential. Annotations are: tools copy the whole object there. */
export function isConfidential([first, second]: Path): boolean {
  return (
    first === 'data' || first === 'stringData' || (first === 'metadata' && second === 'annotations')
  );
}
