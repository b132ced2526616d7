import { join } from 'node:path';
import { describeIf } from './skip.js';

const corpus = process.env.KUBE_APPLY_CORPUS;

/** `describe` for tests that read other projects' files; skipped without `KUBE_APPLY_CORPUS`. */
export const describeCorpus = describeIf(corpus, 'KUBE_APPLY_CORPUS');

/** A path in the corpus. Read it inside tests and hooks, which do not run when skipped. */
export function corpusPath(...parts: string[]): string {
  return join(corpus ?? '', ...parts);
}
