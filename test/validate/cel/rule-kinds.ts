import { readCrd } from '../../../src/schema/openapi/read-crd.js';
import type { ValidationRule } from '../../../src/schema/schema.js';
import { testCrd } from '../../support/crd.js';

/** A schema with rules, each given whole or by its expression. */
export function ruled(schema: object, ...rules: (ValidationRule | string)[]) {
  const validations = rules.map((rule) => (typeof rule === 'string' ? { rule } : rule));
  return { ...schema, 'x-kubernetes-validations': validations };
}

export const object = (properties: object) => ({ type: 'object', properties });

/** A Widget with the given root schema: its CRD, its kind, and a maker of its objects. */
export function kindWith(schema: object, group = 'example.com') {
  const crd = testCrd({ group, schema, subresources: { status: {} } });
  const widget = (spec: unknown, name = 'w') => ({
    apiVersion: `${group}/v1`,
    kind: 'Widget',
    metadata: { name },
    spec,
  });
  return { crd, Widget: readCrd(crd)[0]!, widget };
}
