import type { InterfaceDeclarationStructure, OptionalKind } from 'ts-morph';
import type { Schema } from '../../src/schema/schema.js';
import type { Scope } from './descriptor.js';
import { typeDocs } from './docs.js';
import { propertyName, quote } from './literal.js';
import type { Struct } from './struct.js';
import { type Flavour, grouped, orElse, restType, valueText } from './type-text.js';

/** A struct's field with its TSDoc, which the two types and the builder share. */
export interface Field {
  readonly name: string;
  readonly schema: Schema;
  readonly docs: string[];
}

/** An interface as ts-morph prints it. */
export type Interface = OptionalKind<InterfaceDeclarationStructure>;

const marker = { full: 'k.Whole', apply: 'k.NotWhole' };

/** The type of a struct's field, with what a kind adds at its root, leaving aside null. */
export function fieldText(struct: Struct, field: Field, flavour: Flavour, scope: Scope): string {
  const { resource } = struct;
  const { name, schema } = field;
  if (resource && (name === 'apiVersion' || name === 'kind')) return quote(resource[name]);
  const text = valueText(schema, flavour, scope);
  if (!resource || schema.type !== 'object') return text;
  if (name === 'spec') return `${grouped(text)} & ${marker[flavour]}`;
  if (name !== 'metadata' || flavour === 'full') return text;
  return `${text} & k.NoServerMetadata${resource.scope === 'Cluster' ? ' & { namespace?: never }' : ''}`;
}

/** An object without a field such as `valueOf` still inherits one, and must fit the type with it. */
function orInherited(text: string, name: string): string {
  const isInherited = name in Object.prototype && !name.startsWith('__') && text !== 'unknown';
  return isInherited ? `${text} | globalThis.Object[${quote(name)}]` : text;
}

/** A struct's full type or its `Apply*` type. */
export function dataInterface(
  struct: Struct,
  fields: readonly Field[],
  flavour: Flavour,
  scope: Scope,
): Interface {
  const { schema, resource } = struct;
  const isApply = flavour === 'apply';
  const identity = resource ? ['apiVersion', 'kind', 'metadata'] : [];
  const required = new Set(
    isApply ? [] : [...identity, ...(schema.returned ?? schema.required ?? [])],
  );
  const rest = restType(schema, flavour, scope);
  return {
    isExported: true,
    name: isApply ? `Apply${struct.name}` : struct.name,
    docs: typeDocs(
      struct.description,
      isApply ? 'As an apply configuration: only the fields that you set.' : '',
    ),
    extends: resource ? [marker[flavour]] : [],
    indexSignatures: rest ? [{ keyName: 'key', keyType: 'string', returnType: rest }] : [],
    properties: fields.map((field) => {
      const text = orElse(
        fieldText(struct, field, flavour, scope),
        field.schema.nullable && 'null',
      );
      const isOptional = !required.has(field.name);
      return {
        name: propertyName(field.name),
        hasQuestionToken: isOptional,
        type: orElse(isOptional ? orInherited(text, field.name) : text, isApply && 'undefined'),
        docs: field.docs,
      };
    }),
  };
}
