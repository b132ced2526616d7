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

/** A statement or a member of one, as far as its comments go. */
interface Documented {
  readonly docs?: readonly unknown[];
  readonly properties?: readonly Documented[];
  readonly methods?: readonly Documented[];
}

/** A copy with empty comments. Their texts are added to `comments`, in the order of printing. */
function withoutComments<Node extends Documented>(node: Node, comments: string[]): Node {
  const { docs, properties, methods } = node;
  const strip = (member: Documented): Documented => withoutComments(member, comments);
  if (docs?.length) comments.push(docs[0] as string);
  return {
    ...node,
    docs: docs?.length ? [''] : undefined,
    properties: properties?.map(strip),
    methods: methods?.map(strip),
  };
}

function comment(text: string, indent: string): string {
  if (!text.includes('\n')) return `${indent}/** ${text} */`;
  const lines = `\n${text}`.replaceAll('\n', `\n${indent} * `).replaceAll(' \n', '\n');
  return `${indent}/**${lines}\n${indent} */`;
}

function withComments(code: string, comments: readonly string[]): string {
  // A field's comment is in its full type, its apply type and its builder.
  const ofMembers = new Map<string, string>();
  let next = 0;
  return code.replace(/^([ \t]*)\/\*\* \*\/$/gm, (_, indent: string) => {
    const text = comments[next++] ?? '';
    if (!indent) return comment(text, '');
    const printed = ofMembers.get(text) ?? comment(text, indent);
    ofMembers.set(text, printed);
    return printed;
  });
}

/** Stands for a line break in a type or an initialiser, whose lines ts-morph would indent further. */
const lineBreak = '\0';

function structureOf(statement: Statement): TsMorph.StatementStructures {
  const { StructureKind, VariableDeclarationKind } = tsMorph();
  if (statement.kind !== 'VariableStatement') {
    return { ...statement, kind: StructureKind[statement.kind] } as TsMorph.StatementStructures;
  }
  const onOneLine = (code: unknown): string => (code as string).replaceAll('\n', lineBreak);
  return {
    ...statement,
    kind: StructureKind.VariableStatement,
    declarationKind: VariableDeclarationKind.Const,
    declarations: statement.declarations.map(({ name, type, initializer }) => ({
      name,
      type: onOneLine(type),
      initializer: onOneLine(initializer),
    })),
  };
}

function print({ imports, statements }: ModuleOutline): string {
  const { printStructure, StructureKind } = tsMorph();
  const blankLine: TsMorph.WriterFunction = (writer) => void writer.blankLineIfLastNot();
  const body = statements.flatMap((statement) => [blankLine, structureOf(statement)]);
  const code = printStructure(
    { kind: StructureKind.SourceFile, statements: [...imports.map(structureOf), ...body] },
    { indentNumberOfSpaces: 2, useSingleQuote: true },
  );
  return `${generatedHeader}\n\n${code.replaceAll(lineBreak, '\n')}`;
}

/** A module as a file, in which blank lines part the header, the imports and each statement. */
export function moduleFile({ imports, statements }: ModuleOutline): OutputFile {
  const comments: string[] = [];
  const bare = {
    imports,
    statements: statements.map((statement) =>
      withoutComments(statement as Statement & Documented, comments),
    ),
  };
  return {
    identity: () => [JSON.stringify(bare), ...comments].join('\0'),
    code: () => print(bare),
    text: (code = print(bare)) => withComments(code, comments),
  };
}
