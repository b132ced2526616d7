/** What a test's CRD has. Without anything, it is the namespaced `widgets.example.com`. */
export interface CrdParts {
  group?: string;
  kind?: string;
  scope?: 'Namespaced' | 'Cluster';
  /** The schemas of the fields of `spec`. */
  spec?: object;
  /** The whole `openAPIV3Schema`, in place of `spec`. */
  schema?: object;
  subresources?: object;
  /** All are served with the same schema, and the first is stored. */
  versions?: string[];
}

/** A CustomResourceDefinition as plain data. */
export function testCrd({
  group = 'example.com',
  kind = 'Widget',
  scope = 'Namespaced',
  spec = { size: { type: 'integer' } },
  schema = { type: 'object', properties: { spec: { type: 'object', properties: spec } } },
  subresources,
  versions = ['v1'],
}: CrdParts = {}) {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: 'apiextensions.k8s.io/v1' as const,
    kind: 'CustomResourceDefinition' as const,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema: { openAPIV3Schema: schema },
        ...(subresources && { subresources }),
      })),
    },
  };
}
