import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { compile } from '../support/emitted.js';

/** How many type instantiations checking each file may take. */
const budgets: Record<string, number> = { 'builders.ts': 1_500, 'patch.ts': 75_000 };

const files = readdirSync(import.meta.dirname).filter((name) => !name.endsWith('.test.ts'));

test.each([true, false])('the type tests hold with exactOptionalPropertyTypes %s', (exact) => {
  const roots = files.map((name) => join(import.meta.dirname, name));
  const program = compile(roots, { exactOptionalPropertyTypes: exact });
  for (const name of files) {
    const before = program.getInstantiationCount();
    const found = program.getSemanticDiagnostics(
      program.getSourceFile(join(import.meta.dirname, name)),
    );
    expect(ts.formatDiagnostics(found, ts.createCompilerHost({}))).toBe('');
    expect
      .soft(program.getInstantiationCount() - before, name)
      .toBeLessThan(budgets[name] ?? 10_000);
  }
});
