// Where prettier is sure to put each member on lines of its own, the layout of one sways neither
// the others nor the code around them. Generated code is cut at those places.

/** Such members, one on each line, with the lines of their comments. */
export interface Block {
  readonly holds: 'signatures' | 'properties' | 'arguments';
  readonly lines: readonly string[];
}

/** Code in which one short line, a stand-in, takes the place of each block. */
export interface Cut {
  /** The line of its comment, if it has one. */
  readonly comment?: string;
  readonly frame: string;
  readonly blocks: readonly Block[];
}

export const emptyComment = '/** */';

const memberStandIn = '\n  $: 0';
const argumentStandIn = '() => $';

/** The stand-ins of a frame that prettier has laid out. */
export const standInLines: RegExp = /^[ \t]*(?:\$: 0|\(\) => \$).?$/gm;

/** Whether prettier quotes a key depends on the keys beside it. */
export function mustStayWhole(statement: string): boolean {
  return statement.includes("\n  '");
}

/** Cuts up a statement as `moduleFile` writes it. */
export function cutStatement(text: string): Cut {
  const comment = text.startsWith(emptyComment) ? `${emptyComment}\n` : '';
  const blocks: Block[] = [];
  const frame = text
    .slice(comment.length)
    .replace(/(?:\n {2}.*)+/g, (lines) => {
      const holds = lines.endsWith(';') ? 'signatures' : 'properties';
      blocks.push({ holds, lines: lines.slice(1).split('\n') });
      return memberStandIn;
    })
    // A call with two functions has each argument on a line of its own.
    .replace(/(?<=\n\}\), )\(\) => .*(?=\);$)/, (rules) => {
      blocks.push({ holds: 'arguments', lines: [`${rules},`] });
      return argumentStandIn;
    });
  return { comment, frame, blocks };
}

/** The offsets of the opening brace and of the commas of the object that ends a line's call. */
function lastObjectSeparators(line: string): number[] {
  let separators: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of line.matchAll(/'(?:[^'\\]|\\.)*'|[()[\]{},]/g)) {
    if (token === '{' && depth === 1) separators = [index];
    if (token === ',' && depth === 2) separators.push(index);
    if ('([{'.includes(token)) depth++;
    if (')]}'.includes(token)) depth--;
  }
  return separators;
}

/** Cuts out the object of rules that ends a member, if it is too wide for any one line. */
export function cutRules(line: string, printWidth: number): Cut {
  const end = ' }),';
  const uncut = { frame: line, blocks: [] };
  if (line.length <= printWidth || !line.endsWith(end)) return uncut;
  const separators = lastObjectSeparators(line);
  const start = (separators[0] ?? line.length) + 1;
  // Prettier may drop spaces, quotes and escapes, and some other characters have no width.
  if (line.slice(start).replace(/[^!-~]|['\\]/g, '').length <= printWidth) return uncut;
  const lines = separators.map(
    (offset, index) => `${line.slice(offset + 1, separators[index + 1] ?? -end.length)},`,
  );
  const frame = `${line.slice(0, start)}${memberStandIn}\n}),`;
  return { frame, blocks: [{ holds: 'properties', lines }] };
}
