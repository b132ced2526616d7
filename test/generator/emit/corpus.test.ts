import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { literal } from '../../../generator/emit/literal.js';
import { isList, isObject } from '../../../src/internal/json.js';
import { readDocuments } from '../../../src/manifest/read-documents.js';
import { isCrd, modulePath } from '../../../src/schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../../../src/schema/schema.js';
import { corpusPath, describeCorpus } from '../../support/corpus.js';
import {
  behaviourOf,
  emitCrds,
  projectRoot,
  typeErrors,
  writeModules,
} from '../../support/emitted.js';

/** The fixtures fill each string with a placeholder such as `typeValue`, which no enum lists. */
function withRealEnums(schema: Schema, value: unknown): unknown {
  if (schema.enum && typeof value === 'string' && value.endsWith('Value')) return schema.enum[0];
  if (isList(value)) return value.map((item) => withRealEnums(itemSchema(schema), item));
  if (!isObject(value)) return value;
  const entry = (name: string) =>
    withRealEnums(entrySchema(schema, name) ?? anySchema, value[name]);
  return Object.fromEntries(Object.keys(value).map((name) => [name, entry(name)]));
}

describeCorpus('the corpus', () => {
  test('every CRD generates, compiles, imports and describes the same schema', async () => {
    const documents = await readDocuments([corpusPath('crds')]);
    const crds = documents.map(({ value }) => value).filter(isCrd);
    const { files, resources, warnings } = emitCrds(crds);
    console.info(`${crds.length} CRDs, ${resources.length} served versions, ${files.size} modules`);
    expect(crds.length).toBeGreaterThan(0);
    expect(warnings).toEqual([]);
    expect(typeErrors(files)).toEqual([]);

    const folder = writeModules(files);
    for (const { apiVersion, kind, schema } of resources) {
      const module = await import(join(folder, `${apiVersion}.ts`));
      expect(JSON.stringify(module[`Apply${kind}`]('a'))).toBe(
        JSON.stringify({ apiVersion, kind, metadata: { name: 'a' } }),
      );
      expect(behaviourOf(module[kind].schema)).toEqual(behaviourOf(schema));
    }
  });

  test('every round-trip fixture of a generated kind has its full type', async () => {
    const files: [string, string][] = [];
    for (const name of readdirSync(corpusPath('roundtrip')).filter((file) =>
      file.endsWith('.json'),
    )) {
      const fixture = JSON.parse(readFileSync(corpusPath('roundtrip', name), 'utf8'));
      const module = `v1.34/${modulePath(fixture.apiVersion ?? '')}`;
      const path = join(projectRoot, 'generated', `${module}.ts`);
      const exported = existsSync(path) ? await import(path) : {};
      const schema = exported[fixture.kind]?.schema ?? exported[`Apply${fixture.kind}`]?.schema();
      if (!schema) continue;
      const value = literal(withRealEnums(schema, fixture));
      const type = `import('kube-apply/${module}').${fixture.kind}`;
      files.push([`${name}.ts`, `export const fixture: ${type} = ${value};`]);
    }
    console.info(`${files.length} fixtures`);
    expect(files.length).toBeGreaterThan(0);
    expect(typeErrors(files)).toEqual([]);
  });
});
