import { isObject } from '../schema/json.js';

// Apart from the reader, which loads the pattern engine.

/** Whether a parsed document is a CustomResourceDefinition. */
export function isCrd(document: unknown): boolean {
  return (
    isObject(document) &&
    document.kind === 'CustomResourceDefinition' &&
    String(document.apiVersion).startsWith('apiextensions.k8s.io/')
  );
}
