import { formatYaml } from '../../src/manifest/format-yaml.js';
import { widgetDefinition } from '../support/widget-definition.js';

/** A CRD for `Widget`, whose `spec` has the given integer fields. */
export function widgetCrd(group: string, fields = ['size']) {
  const properties = Object.fromEntries(fields.map((name) => [name, { type: 'integer' }]));
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  return widgetDefinition(group, openAPIV3Schema);
}

export function widget(group: string, spec: object, namespace?: string) {
  return { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one', namespace }, spec };
}

export function yamlStream(...objects: object[]) {
  return objects.map(formatYaml).join('---\n');
}
