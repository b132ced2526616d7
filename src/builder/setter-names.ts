import type { Schema } from '../schema/schema.js';

/** The fields of `metadata` that a builder sets directly. */
export const shortcutFields: readonly string[] = [
  'name',
  'labels',
  'annotations',
  'finalizers',
  'ownerReferences',
];

/** What a field's setter is called, unless its type's schema lists an exception. */
export function plainSetterName(field: string): string {
  return `with${field.charAt(0).toUpperCase()}${field.slice(1)}`;
}

/** Whether a type's `metadata` is ObjectMeta, so that its builder has the shortcuts. */
export function hasObjectMeta(schema: Schema): boolean {
  const metadata = schema.fields?.().get('metadata')?.fields?.();
  return metadata?.get('ownerReferences')?.patchKey === 'uid';
}
