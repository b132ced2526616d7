import type { MethodSignatureStructure, OptionalKind } from 'ts-morph';
import { hasObjectMeta } from '../../src/builder/setter-names.js';
import { itemSchema } from '../../src/schema/schema.js';
import { type Field, fieldText, type Interface } from './data-interface.js';
import type { Scope } from './descriptor.js';
import type { Struct } from './struct.js';
import { grouped, keyMembers, orElse, valueText, withKeys } from './type-text.js';

type Method = OptionalKind<MethodSignatureStructure>;

function builderName(struct: Struct, scope: Scope): string {
  return scope.qualify(struct, struct.builder);
}

/** The builders of a kind, which are also accepted where the kind is nested in another. */
function embeddedBuilders({ embeds }: Struct, scope: Scope): string[] {
  return embeds ? [builderName(embeds, scope)] : [];
}

function setters(struct: Struct, field: Field, scope: Scope): Method[] {
  const { schema, docs } = field;
  const method = (name: string, type: string): Method => ({
    name: struct.setters.get(field.name) ?? '',
    parameters: [{ name, type, isRestParameter: name === 'items' }],
    returnType: 'this',
    docs,
  });

  if (schema.type === 'list') {
    const items = itemSchema(schema);
    const item = scope.structOf(items);
    const builders = item ? [builderName(item, scope), ...embeddedBuilders(item, scope)] : [];
    const data = orElse(valueText(items, 'apply', scope), items.nullable && 'null');
    const types = [withKeys(schema, data, scope), ...builders].join(' | ');
    return [
      method('items', `${grouped(types)}[]`),
      ...(schema.nullable ? [method('value', 'null')] : []),
    ];
  }
  const text = orElse(fieldText(struct, field, 'apply', scope), schema.nullable && 'null');
  const nested = scope.structOf(schema);
  if (!nested) return [method('value', orElse(text, 'undefined'))];
  const data = [text, ...embeddedBuilders(nested, scope)].join(' | ');
  return [method('value', `k.Input<${data}, ${builderName(nested, scope)}>`)];
}

function bases({ name, schema, resource, keys }: Struct, scope: Scope): string[] {
  if (resource) return [`k.KindBuilder<typeof ${name}, Apply${name}>`];
  const known = keys.size > 0 ? ` & { ${keyMembers(schema, keys, scope).join('; ')} }` : '';
  const builder = `k.Builder<Apply${name}${known}>`;
  return hasObjectMeta(schema) ? [builder, 'k.MetadataShortcuts'] : [builder];
}

/** The interface of a struct's builder. A kind's `apiVersion` and `kind` are not the caller's to set. */
export function builderInterface(
  struct: Struct,
  fields: readonly Field[],
  scope: Scope,
): Interface {
  const fixed = struct.resource ? ['apiVersion', 'kind'] : [];
  return {
    isExported: true,
    name: struct.builder,
    docs: [`Builds an {@link Apply${struct.name}}.`],
    extends: bases(struct, scope),
    methods: fields
      .filter(({ name }) => !fixed.includes(name))
      .flatMap((field) => setters(struct, field, scope)),
  };
}
