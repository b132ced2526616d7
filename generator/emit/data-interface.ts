import type {
  InterfaceDeclarationStructure,
  OptionalKind,
  PropertySignatureStructure,
} from 'ts-morph';
import type { Schema } from '../../src/schema/schema.js';
import type { Scope } from './descriptor.js';
import { isDeprecated, typeDocs } from './docs.js';
import { propertyName, quote } from './literal.js';
import { holdsDefaults, identityFields, isDefaulted, type Struct } from './struct.js';
import { type Flavour, grouped, inLiteral, orElse, restType, valueText } from './type-text.js';

/** A struct's field with its TSDoc, which the two types and the builder share. */
export interface Field {
  readonly name: string;
  readonly schema: Schema;
  readonly docs: string[];
}

/** An interface as ts-morph prints it. */
export type Interface = OptionalKind<InterfaceDeclarationStructure>;

type Property = OptionalKind<PropertySignatureStructure>;

const marker = { full: 'k.Whole', stored: 'k.Whole', apply: 'k.NotWhole' };

/** The type of a struct's field, with what a kind adds at its root, leaving aside null. */
export function fieldText(struct: Struct, field: Field, flavour: Flavour, scope: Scope): string {
  const { resource } = struct;
  const { name, schema } = field;
  if (resource && (name === 'apiVersion' || name === 'kind')) return quote(resource[name]);
  const text = valueText(schema, flavour, scope);
  if (!resource || schema.type !== 'object') return text;
  if (name === 'spec') return `${grouped(text)} & ${marker[flavour]}`;
  if (name !== 'metadata' || flavour !== 'apply') return text;
  return `${text} & k.NoServerMetadata${resource.scope === 'Cluster' ? ' & { namespace?: never }' : ''}`;
}

/** An object without a field such as `valueOf` still inherits one, and must fit the type with it. */
function orInherited(text: string, name: string): string {
  const isInherited = name in Object.prototype && !name.startsWith('__') && text !== 'unknown';
  return isInherited ? `${text} | globalThis.Object[${quote(name)}]` : text;
}

function property(struct: Struct, field: Field, flavour: Flavour, scope: Scope): Property {
  const { name, schema, docs } = field;
  const { returned, required } = struct.schema;
  const isCertain =
    flavour !== 'apply' &&
    ((returned ?? required)?.includes(name) === true ||
      (struct.resource !== undefined && identityFields.includes(name)) ||
      (flavour === 'stored' && isDefaulted(schema)));
  const value = inLiteral(schema, fieldText(struct, field, flavour, scope), flavour, scope);
  const text = orElse(value, schema.nullable && 'null');
  return {
    name: propertyName(name),
    hasQuestionToken: !isCertain,
    type: orElse(isCertain ? text : orInherited(text, name), flavour === 'apply' && 'undefined'),
    docs,
  };
}

/** A struct's full type or its `Apply*` type. */
export function dataInterface(
  struct: Struct,
  fields: readonly Field[],
  flavour: 'full' | 'apply',
  scope: Scope,
): Interface {
  const isApply = flavour === 'apply';
  const rest = restType(struct.schema, flavour, scope);
  return {
    isExported: true,
    name: isApply ? `Apply${struct.name}` : struct.name,
    docs: typeDocs(
      struct.description,
      isApply ? 'As an apply configuration: only the fields that you set.' : '',
    ),
    extends: struct.resource ? [marker[flavour]] : [],
    indexSignatures: rest ? [{ keyName: 'key', keyType: 'string', returnType: rest }] : [],
    properties: fields.map((field) => property(struct, field, flavour, scope)),
  };
}

/** What defaults add to a struct's full type. Its fields inherit their descriptions. */
export function storedInterface(struct: Struct, fields: readonly Field[], scope: Scope): Interface {
  const { name, stored = name } = struct;
  return {
    isExported: true,
    name: stored,
    docs: [`A {@link ${name}} as the server returns it, with its defaults filled in.`],
    extends: [name],
    properties: fields
      .filter(({ schema }) => isDefaulted(schema) || holdsDefaults(schema))
      .map((field) => ({ ...field, docs: isDeprecated(field.schema) ? ['@deprecated'] : [] }))
      .map((field) => property(struct, field, 'stored', scope)),
  };
}
