import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ValidationError } from '../../src/internal/errors.js';
import { diffJson } from '../../src/patch/json/diff.js';
import { applyPatchBody } from '../../src/patch/patch-object.js';
import { anySchema } from '../../src/schema/schema.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { deepFreeze } from './samples.js';

interface Case {
  doc: unknown;
  patch?: unknown;
  expected?: unknown;
  error?: string;
  disabled?: boolean;
}

describeCorpus('the JSON Patch test suite', () => {
  test.each(['spec_tests.json', 'tests.json'])('%s', (file) => {
    const cases: Case[] = JSON.parse(readFileSync(corpusPath('json-patch', file), 'utf8'));
    const enabled = deepFreeze(cases.filter(({ patch, disabled }) => patch && !disabled));
    expect(enabled.length).toBeGreaterThan(10);
    for (const each of enabled) {
      const apply = (patch: unknown) => applyPatchBody(anySchema, each.doc, 'json', patch);
      const story = JSON.stringify(each);
      if (each.error) expect(() => apply(each.patch), story).toThrow(ValidationError);
      else {
        expect(apply(each.patch), story).toEqual(each.expected);
        expect(apply(diffJson(each.doc, each.expected)), story).toEqual(each.expected);
      }
    }
  });
});
