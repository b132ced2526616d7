import { posix } from 'node:path';
import { plainSetterName } from '../../src/builder/setter-names.js';
import type { DynamicResource } from '../../src/schema/resource.js';
import { anySchema } from '../../src/schema/schema.js';
import { builderInterface } from './builder-interface.js';
import { dataInterface, storedInterface } from './data-interface.js';
import { deprecation, type Scope, structArguments } from './descriptor.js';
import { fieldDocs, typeDocs } from './docs.js';
import { literal, objectLiteral, quote } from './literal.js';
import type { ModuleOutline, Statement } from './print-module.js';
import { fieldsOf, type Struct, type StructLookup } from './struct.js';
import { typeText } from './type-text.js';
import { identifier, numbered, pascalCase } from './words.js';

const codegenImport: Statement = {
  kind: 'ImportDeclaration',
  moduleSpecifier: 'kube-apply/codegen',
  namespaceImport: 'k',
};
const patternImport: Statement = {
  kind: 'ImportDeclaration',
  moduleSpecifier: 'kube-apply/codegen/pattern',
  namedImports: ['pattern'],
};

const pure = '/* @__PURE__ */';

// Valid as fields, but not as the names of parameters.
const reservedWords = new Set(
  `arguments await break case catch class const continue debugger default delete do else enum eval
  export extends false finally for function if implements import in instanceof interface let new
  null package private protected public return static super switch this throw true try typeof var
  void while with yield`.split(/\s+/),
);

function constant(name: string, type: string, code: string, docs: string[]): Statement {
  return {
    kind: 'VariableStatement',
    isExported: true,
    declarations: [{ name, type, initializer: code }],
    docs,
  };
}

function describe(struct: Struct, scope: Scope): string {
  const { schema, resource, setters } = struct;
  const extra = resource ? deprecation(schema) : [];
  const exceptions = [...setters].filter(([field, name]) => name !== plainSetterName(field));
  if (exceptions.length > 0) {
    extra.push(['setters', objectLiteral(exceptions.map(([field, name]) => [field, quote(name)]))]);
  }
  return structArguments(schema, scope, extra);
}

function kindValues(struct: Struct, resource: DynamicResource, scope: Scope): Statement[] {
  const { name, builder, description } = struct;
  const { apiVersion, kind, plural, scope: reach, verbs, subresources, custom } = resource;
  const strategic = verbs.includes('patch') && !custom ? ['strategic'] : [];
  const features = [...verbs, ...subresources, ...strategic].map(quote).join(' | ') || 'never';
  const types = [
    `full: ${name}`,
    ...(struct.stored ? [`stored: ${struct.stored}`] : []),
    `apply: Apply${name}`,
    `builder: ${builder}`,
    `scope: ${quote(reach)}`,
    `supports: k.Supports<${features}>`,
  ];
  const identity = { apiVersion, kind, plural, scope: reach, verbs, subresources, custom };
  const entries = Object.entries(identity).map(([key, value]) => [key, literal(value)] as const);
  const parameters = reach === 'Cluster' ? 'name: string' : 'name: string, namespace?: string';
  return [
    constant(
      name,
      `k.Resource<{\n  ${types.join(';\n  ')};\n}>`,
      `${pure} k.resource(${objectLiteral(entries, true)}, ${describe(struct, scope)})`,
      typeDocs(description, 'As a value, it names the kind in calls such as `client.get`.'),
    ),
    constant(`Apply${name}`, `(${parameters}) => ${builder}`, `${pure} k.kind(${name})`, [
      `Starts an apply configuration of a {@link ${name}}.`,
    ]),
  ];
}

/** The type of the function that starts a builder, whose parameters are the struct's keys. */
function startType({ schema, keys }: Struct, builder: string, scope: Scope): string {
  const taken = new Set(reservedWords);
  const parameters = [...keys].map((key) => {
    const wanted = /^[a-z]\w*$/i.test(key) ? key : identifier(pascalCase(key));
    const name = numbered(
      reservedWords.has(wanted) ? `${wanted}Key` : wanted,
      (n) => !taken.has(n),
    );
    taken.add(name);
    return `${name}: ${typeText(schema.fields?.().get(key) ?? anySchema, 'apply', scope)}`;
  });
  return `k.Start<${builder}${parameters.length > 0 ? `, [${parameters.join(', ')}]` : ''}>`;
}

function nestedValues(struct: Struct, scope: Scope): Statement[] {
  const { name, builder, keys, aliases } = struct;
  const docs = [`Starts a builder of an {@link Apply${name}}.`];
  const code = `${pure} k.struct(${literal([...keys])}, ${describe(struct, scope)})`;
  const alias = (as: string, type: string): Statement => ({
    kind: 'TypeAlias',
    isExported: true,
    name: as,
    type,
    docs: [`Another name for {@link ${type}}.`],
  });
  return [
    constant(`Apply${name}`, startType(struct, builder, scope), code, docs),
    ...aliases.flatMap((other) => [
      alias(other.name, name),
      alias(`Apply${other.name}`, `Apply${name}`),
      alias(other.builder, builder),
      constant(`Apply${other.name}`, startType(struct, builder, scope), `Apply${name}`, docs),
    ]),
  ];
}

/** Everything that a module declares for one struct. */
function structStatements(struct: Struct, scope: Scope): Statement[] {
  const { resource } = struct;
  const fields = fieldsOf(struct.schema).map(([name, schema]) => ({
    name,
    schema,
    docs: fieldDocs(schema),
  }));
  const interfaces = [
    dataInterface(struct, fields, 'full', scope),
    ...(struct.stored ? [storedInterface(struct, fields, scope)] : []),
    dataInterface(struct, fields, 'apply', scope),
    builderInterface(struct, fields, scope),
  ];
  return [
    ...interfaces.map((declared): Statement => ({
      ...declared,
      kind: 'Interface',
    })),
    ...(resource ? kindValues(struct, resource, scope) : nestedValues(struct, scope)),
  ];
}

/** What a module is imported as: `core/v1` as `coreV1`. It starts in lower case, as no type does. */
function aliasOf(module: string): string {
  const [group = '', version = ''] = module.split('/');
  return `${/^[a-z][a-z\d]*/.exec(group)?.[0] ?? 'api'}${pascalCase(version)}`;
}

/** The imports and declarations of one generated module. */
export function moduleOutline(
  module: string,
  structs: readonly Struct[],
  structOf: StructLookup,
  importExtension: string,
): ModuleOutline {
  const aliases = new Map<string, string>();
  const runtime = new Set([codegenImport]);
  const scope: Scope = {
    structOf,
    usePattern: () => runtime.add(patternImport),
    qualify({ module: home }, name) {
      if (home === module) return name;
      const alias =
        aliases.get(home) ??
        numbered(aliasOf(home), (free) => ![...aliases.values()].includes(free));
      aliases.set(home, alias);
      return `${alias}.${name}`;
    },
  };

  const statements = structs
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((struct) => structStatements(struct, scope));
  const siblings = [...aliases].sort().map(([home, namespaceImport]): Statement => {
    const path = posix.relative(posix.dirname(module), home).replace(/^(?!\.\.\/)/, './');
    return { kind: 'ImportDeclaration', moduleSpecifier: path + importExtension, namespaceImport };
  });
  return { imports: [...runtime, ...siblings], statements };
}
