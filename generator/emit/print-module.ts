import { createRequire } from 'node:module';
import type * as TsMorph from 'ts-morph';
import { lazy } from '../../src/internal/lazy.js';
import { generatedHeader, type OutputFile } from '../output-folder.js';

/** A ts-morph structure with its kind by name, since the enum would load ts-morph. */
type Named<Kind, Structure> = { kind: Kind } & Omit<Structure, 'kind'>;

export type Statement =
  | Named<'ImportDeclaration', TsMorph.ImportDeclarationStructure>
  | Named<'Interface', TsMorph.InterfaceDeclarationStructure>
  | Named<'TypeAlias', TsMorph.TypeAliasDeclarationStructure>
  | Named<'VariableStatement', TsMorph.VariableStatementStructure>;

/** All that a generated module says, as plain data. */
export interface ModuleOutline {
  readonly imports: readonly Statement[];
  readonly statements: readonly Statement[];
}

/** An `import` would first scan ts-morph's megabytes of CommonJS for the names it exports. */
const tsMorph = lazy(() => createRequire(import.meta.url)('ts-morph') as typeof TsMorph);

function print(statement: Statement): string {
  const { printStructure, StructureKind, VariableDeclarationKind } = tsMorph();
  const kind = StructureKind[statement.kind];
  const structure = { ...statement, kind, declarationKind: VariableDeclarationKind.Const };
  const settings = { indentNumberOfSpaces: 2, useSingleQuote: true };
  const text = printStructure(structure as TsMorph.Structures, settings).trimEnd();
  if (statement.kind !== 'VariableStatement') return text;
  // ts-morph hangs the lines of a type or an initialiser further in than their one level needs.
  return text.replace(/^ {2,}(\}?)/gm, (_, brace: string) => brace || '  ');
}

/** A module as a file, in which blank lines part the header, the imports and each statement. */
export function moduleFile(outline: ModuleOutline): OutputFile {
  const { imports, statements } = outline;
  return {
    identity: () => JSON.stringify(outline),
    text: () =>
      `${[generatedHeader, imports.map(print).join('\n'), ...statements.map(print)].join('\n\n')}\n`,
  };
}
