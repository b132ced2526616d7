import { formatYaml } from '../../src/manifest/format-yaml.js';
import { testCrd } from '../support/crd.js';

/** A CRD for `Widget`, whose `spec` has the given integer fields. */
export function widgetCrd(group: string, fields = ['size']) {
  const properties = Object.fromEntries(fields.map((name) => [name, { type: 'integer' }]));
  return testCrd({ group, spec: properties });
}

export function widget(group: string, spec: object, namespace?: string) {
  return { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one', namespace }, spec };
}

export function yamlStream(...objects: object[]) {
  return objects.map(formatYaml).join('---\n');
}
