import { posix } from 'node:path';
import type { StatementStructures } from 'ts-morph';
import { generatedHeader } from '../output-folder.js';
import type { Scope } from './descriptor.js';
import { structStatements } from './struct-statements.js';
import type { Struct, StructLookup } from './struct.js';
import { tsMorph } from './ts-morph.js';
import { numbered, pascalCase } from './words.js';

const { printStructure, StructureKind } = tsMorph;

function print(structure: StatementStructures): string {
  const text = printStructure(structure, {
    indentNumberOfSpaces: 2,
    useSingleQuote: true,
  }).trimEnd();
  if (structure.kind !== StructureKind.VariableStatement) return text;
  // ts-morph hangs the lines of a type or an initialiser further in than their one level needs.
  return text.replace(/^ {2,}(\}?)/gm, (_, brace: string) => brace || '  ');
}

function printImport(
  from: string,
  clause: { namespaceImport: string } | { namedImports: string[] },
): string {
  return print({ kind: StructureKind.ImportDeclaration, moduleSpecifier: from, ...clause });
}

/** What a module is imported as: `core/v1` as `coreV1`. It starts in lower case, as no type does. */
function aliasOf(module: string): string {
  const [group = '', version = ''] = module.split('/');
  return `${/^[a-z][a-z\d]*/.exec(group)?.[0] ?? 'api'}${pascalCase(version)}`;
}

/** The text of one generated module. */
export function printModule(
  module: string,
  structs: readonly Struct[],
  structOf: StructLookup,
  importExtension: string,
): string {
  const aliases = new Map<string, string>();
  const runtime = new Set([printImport('kube-apply/codegen', { namespaceImport: 'k' })]);
  const patternImport = printImport('kube-apply/codegen/pattern', { namedImports: ['pattern'] });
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
    .flatMap((struct) => structStatements(struct, scope).map(print));
  const siblings = [...aliases].sort().map(([home, namespaceImport]) => {
    const path = posix.relative(posix.dirname(module), home).replace(/^(?!\.\.\/)/, './');
    return printImport(path + importExtension, { namespaceImport });
  });
  return `${[generatedHeader, [...runtime, ...siblings].join('\n'), ...statements].join('\n\n')}\n`;
}
