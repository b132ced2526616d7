import * as prettier from 'prettier';
import { expect, test } from 'vitest';
import { formatFiles } from '../../generator/format/format-files.js';
import { readDocuments } from '../../src/manifest/read-documents.js';
import { isCrd } from '../../src/schema/resource.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { crdWith, emitCrds } from '../support/emitted.js';
import { randomProperties } from './emit/random-schemas.js';
import { scratchFolder } from './sources/support.js';

const styles: prettier.Options[] = [
  {},
  { useTabs: true, semi: false, trailingComma: 'none', printWidth: 60, endOfLine: 'crlf' },
  { singleQuote: true, printWidth: 120, tabWidth: 4, quoteProps: 'consistent' },
  {
    bracketSpacing: false,
    arrowParens: 'avoid',
    quoteProps: 'preserve',
    trailingComma: 'es5',
    printWidth: 40,
  },
];

async function expectAsPrettier(
  { modules, files }: ReturnType<typeof emitCrds>,
  style: prettier.Options,
) {
  const formatted = await formatFiles(
    scratchFolder({ '.prettierrc': style }),
    modules,
    () => undefined,
  );
  for (const [filepath, text] of files) {
    expect(formatted.files.get(filepath)).toBe(await prettier.format(text, { ...style, filepath }));
  }
}

const object = (properties: object) => ({ type: 'object', properties });

/** Names of every length, so that some line of each form ends at each column. */
const growing = Array.from({ length: 40 }, (_, length) => [
  `f${'o'.repeat(length)}`,
  {
    type: 'array',
    maxItems: 10 ** (length % 5),
    items: {
      ...object({ [`g${'o'.repeat(length)}`]: { type: 'string', default: 'a' } }),
      ...(length % 2 === 0 && { required: [`g${'o'.repeat(length)}`] }),
    },
  },
]);

const rule = { rule: 'self.size() > 0', message: "it can't be empty" };
const unusual = {
  ...Object.fromEntries(
    [30, 60, 90].map((length) => [
      `p${'o'.repeat(length / 2)}`,
      { type: 'string', maxLength: 9, pattern: `^'a, {b}${'c'.repeat(length)}` },
    ]),
  ),
  signs: { type: 'array', items: { type: 'integer', enum: [-1] } },
  checked: { ...object({ size: { type: 'number' } }), 'x-kubernetes-validations': [rule, rule] },
};

test('lines too narrow for pieces are formatted whole', async () => {
  await expectAsPrettier(emitCrds([crdWith(object(unusual))]), { printWidth: 10 });
});

test.each([...styles, { objectWrap: 'collapse' as const }])(
  'formatting in pieces gives what prettier gives for whole files, with %j',
  async (style) => {
    const specs = [Object.fromEntries(growing), unusual, ...randomProperties(3, 10)];
    const crds = specs.map((spec, index) => crdWith(object(spec), `Kind${index}`));
    await expectAsPrettier(emitCrds(crds), style);
  },
);

describeCorpus('formatting the CRDs of other projects', () => {
  // KUBE_APPLY_FORMAT_ALL=1 tries the whole corpus in every style, which takes minutes.
  const all = Boolean(process.env.KUBE_APPLY_FORMAT_ALL);
  test.each(all ? styles : styles.slice(0, 1))('with %j', { timeout: 900_000 }, async (style) => {
    const documents = await readDocuments([corpusPath('crds', all ? '' : 'gateway-api')]);
    await expectAsPrettier(emitCrds(documents.map(({ value }) => value).filter(isCrd)), style);
  });
});
