/** The CRD of a namespaced kind, Widget, with one version. */
export function widgetDefinition<Schema extends object>(
  group: string,
  openAPIV3Schema: Schema,
  subresources?: object,
) {
  const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ ...version, ...(subresources && { subresources }) }],
    },
  };
}
