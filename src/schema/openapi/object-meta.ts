import { lazy } from '../../internal/lazy.js';
import type { Schema } from '../schema.js';

// A CRD does not describe its objects' metadata, so the library does. A test compares this with
// what the server publishes.

/** The package of the types that every API shares, and the API that they are filed under. */
export const metaPackage = {
  id: 'io.k8s.apimachinery.pkg.apis.meta.v1',
  apiVersion: 'meta.k8s.io/v1',
} as const;

function metaType(
  name: string,
  fields: Record<string, Schema>,
  rules: Omit<Schema, 'type'>,
): Schema {
  const id = `${metaPackage.id}.${name}`;
  const shape: Schema = {
    type: 'object',
    fields: lazy(() => new Map(Object.entries(fields))),
    ...rules,
  };
  const schema: Schema = {
    ...shape,
    definition: {
      id,
      apiVersion: metaPackage.apiVersion,
      get schema() {
        return schema;
      },
    },
  };
  return schema;
}

const text = (description: string): Schema => ({ type: 'string', description });
const time = (description: string): Schema => ({ type: 'string', format: 'time', description });
const flag = (description: string): Schema => ({ type: 'boolean', description });
const count = (description: string): Schema => ({ type: 'integer', format: 'int64', description });
const textMap = (description: string): Schema => ({
  type: 'object',
  values: { type: 'string' },
  description,
});

const ownerReference = metaType(
  'OwnerReference',
  {
    apiVersion: text('The API version of the owner.'),
    blockOwnerDeletion: flag('Whether a foreground deletion of the owner waits for this object.'),
    controller: flag('Whether the owner is the one that manages this object.'),
    kind: text('The kind of the owner.'),
    name: text('The name of the owner.'),
    uid: text('The uid of the owner.'),
  },
  {
    atomic: true,
    required: ['apiVersion', 'kind', 'name', 'uid'],
    description: 'Points to an object that this one depends on.',
  },
);

const managedFieldsEntry = metaType(
  'ManagedFieldsEntry',
  {
    apiVersion: text('The API version in which the fields are spelt.'),
    fieldsType: text('The format of the fields, which is `FieldsV1`.'),
    fieldsV1: { type: 'object', open: true, description: 'The fields that the manager owns.' },
    manager: text('The name of the manager.'),
    operation: text('`Apply` or `Update`.'),
    subresource: text('The subresource that the manager wrote to, if any.'),
    time: time('When the manager last changed its fields.'),
  },
  { description: 'The fields that one manager owns.' },
);

/** The `metadata` of an object of any kind. */
export const objectMetaSchema: Schema = metaType(
  'ObjectMeta',
  {
    annotations: textMap('Free text for tools, by key.'),
    creationTimestamp: { ...time('When the object was created.'), nullable: true },
    deletionGracePeriodSeconds: count('How long the object has to shut down once deleted.'),
    deletionTimestamp: time('Set once the object is being deleted.'),
    finalizers: {
      type: 'list',
      items: { type: 'string' },
      listType: 'set',
      patchStrategy: 'merge',
      description: 'A deleted object stays until this list is empty.',
    },
    generateName: text('A prefix from which the server makes a name, if `name` is absent.'),
    generation: count('Rises with each change to the desired state.'),
    labels: textMap('What selectors match the object by.'),
    managedFields: {
      type: 'list',
      items: managedFieldsEntry,
      description: 'Which manager owns which fields.',
    },
    name: text('Unique among the objects of one kind in one namespace.'),
    namespace: text('Absent for a cluster-scoped kind.'),
    ownerReferences: {
      type: 'list',
      items: ownerReference,
      listType: 'map',
      keys: ['uid'],
      patchStrategy: 'merge',
      patchKey: 'uid',
      description: 'The object is garbage-collected once all of these are gone.',
    },
    resourceVersion: text('Changes with every write. In a write, it is a precondition.'),
    selfLink: text('Deprecated: servers no longer fill it in.'),
    uid: text('Tells this object from any earlier or later one of the same name.'),
  },
  { description: 'The metadata that every object has.' },
);

/**
 * The fields of a custom or embedded resource, which has `apiVersion`, `kind` and `metadata` whether
 * or not its CRD declares them.
 *
 * @param nameRules What the CRD asks of the name, as a branch that applies to `metadata`.
 */
export function resourceFields(
  declared: ReadonlyMap<string, Schema>,
  nameRules: Schema | undefined,
): Map<string, Schema> {
  const fields = new Map([
    ['apiVersion', text('The group and version of the schema.')],
    ['kind', text('The kind of the object.')],
    ['metadata', nameRules ? { ...objectMetaSchema, allOf: [nameRules] } : objectMetaSchema],
    ...declared,
  ]);
  return new Map([...fields].sort(([left], [right]) => (left < right ? -1 : 1)));
}
