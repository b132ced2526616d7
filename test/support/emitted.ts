import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { onTestFinished } from 'vitest';
import { emitModules } from '../../generator/emit/emit-modules.js';
import type { Names } from '../../generator/emit/names.js';
import type { OutputFile } from '../../generator/output-folder.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import type { Schema } from '../../src/schema/schema.js';
import { testCrd } from './crd.js';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));

/** A CRD of the API `example.com/v1` whose `spec` has the given schema. */
export function crdWith(spec: unknown, kind = 'Widget', root: object = {}) {
  return testCrd({ kind, schema: { type: 'object', properties: { spec, ...root } } });
}

export function textsOf(modules: Map<string, OutputFile>) {
  return new Map([...modules].map(([path, file]) => [path, file.text()]));
}

export function emitCrds(crds: unknown[], earlier?: Names) {
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const resources = crds.flatMap((crd) => readCrd(crd, warn));
  const model = { resources, definitions: [] };
  const { files: modules, names } = emitModules(model, {
    importExtension: '.js',
    warn,
    names: earlier,
  });
  const files = textsOf(modules);
  return { modules, files, names, warnings, resources, text: files.get('example.com/v1.ts') ?? '' };
}

/** Writes files to a folder of ES modules that is removed after the test. */
export function writeModules(files: Iterable<[string, string]>): string {
  const folder = mkdtempSync(join(tmpdir(), 'kube-apply-modules-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  for (const [path, text] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/** A program under the project's strict options, in which `kube-apply` is this source tree. */
export function compile(roots: string[], overrides: ts.CompilerOptions = {}): ts.Program {
  const { config } = ts.readConfigFile(join(projectRoot, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, projectRoot);
  return ts.createProgram(roots, {
    ...options,
    paths: {
      ...options.paths,
      '@opentelemetry/api': ['./node_modules/@opentelemetry/api/dist/index.d.mts'],
      pino: ['./node_modules/pino/pino.d.ts'],
      'prom-client': ['./node_modules/prom-client/index.d.ts'],
      '@kubernetes/client-node': ['./node_modules/@kubernetes/client-node/dist/index.d.ts'],
    },
    pathsBasePath: projectRoot,
    rootDir: '/',
    typeRoots: [join(projectRoot, 'node_modules/@types')],
    declaration: false,
    isolatedDeclarations: false,
    ...overrides,
  });
}

/** The compiler's errors in the given files, one line each. */
export function typeErrors(files: Iterable<[string, string]>): string[] {
  const listed = [...files];
  const folder = writeModules(listed);
  const program = compile(listed.map(([path]) => join(folder, path)));
  return program.getRootFileNames().flatMap((path) => {
    const file = program.getSourceFile(path)!;
    const found = [
      ...program.getSyntacticDiagnostics(file),
      ...program.getSemanticDiagnostics(file),
    ];
    return found.map(({ start = 0, messageText }) => {
      const { line } = file.getLineAndCharacterOfPosition(start);
      const message = ts.flattenDiagnosticMessageText(messageText, ' ');
      return `${relative(folder, path)}:${line + 1}: ${message}`;
    });
  });
}

/** All that a schema means at run time, as plain data. A type that holds itself is cut there. */
export function behaviourOf(schema: Schema, within: unknown[] = []): unknown {
  if (schema.fields && within.includes(schema.fields)) return 'itself';
  const { description, definition, alternatives, returned, setters, deprecated, ...rules } = schema;
  const nested = (inner: Schema) => behaviourOf(inner, [...within, schema.fields]);
  const fields = [...(schema.fields?.() ?? [])].map(([name, field]) => [name, nested(field)]);
  return {
    ...rules,
    atomic: schema.atomic || undefined,
    pattern: schema.pattern?.source,
    validations: schema.validations?.length ? schema.validations : undefined,
    fields: fields.sort(([a], [b]) => (a! < b! ? -1 : 1)),
    items: schema.items && nested(schema.items),
    values: schema.values && nested(schema.values),
    not: schema.not && nested(schema.not),
    allOf: schema.allOf?.map(nested),
    anyOf: schema.anyOf?.map(nested),
    oneOf: schema.oneOf?.map(nested),
  };
}
