// An ESLint rule. Unlike eslint-plugin-import's, it counts type-only and dynamic imports too, since
// a reader has to follow those as well.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

const importsByFile = new Map();

function importsOf(file) {
  if (!importsByFile.has(file)) {
    const imports = ts
      .preProcessFile(readFileSync(file, 'utf8'))
      .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
      .map(({ fileName }) => resolve(dirname(file), fileName.replace(/\.js$/, '.ts')));
    importsByFile.set(file, imports.filter(existsSync));
  }
  return importsByFile.get(file);
}

/** The shortest chain of imports that leads from a file back to itself, if there is one. */
export function findCycle(start) {
  const chains = new Map([[start, [start]]]);
  for (const [file, chain] of chains) {
    for (const next of importsOf(file)) {
      if (next === start) return [...chain, start];
      if (!chains.has(next)) chains.set(next, [...chain, next]);
    }
  }
  return undefined;
}

export const noImportCycles = {
  create: (context) => ({
    Program(node) {
      const cycle = findCycle(context.filename)?.map((file) => relative(context.cwd, file));
      if (cycle) context.report({ node, message: `Import cycle: ${cycle.join(' -> ')}` });
    },
  }),
};
