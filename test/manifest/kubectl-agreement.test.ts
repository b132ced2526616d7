import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { formatJson } from '../../src/internal/exact-json.js';
import { formatYaml } from '../../src/manifest/format-yaml.js';
import { parseDocuments } from '../../src/manifest/parse-documents.js';
import { expandInput, readDocuments } from '../../src/manifest/read-documents.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { describeKubectl, header, readWithKubectl } from './kubectl.js';
import { refusals, scalars, structures } from './samples.js';

const read = (text: string) => parseDocuments(text, 'a.yaml').map(({ value }) => value);
const stream = (values: string[]) =>
  values.map((text) => `${header}value: ${text}\n`).join('---\n');
const json = '{"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "one"}}';
const textOf = (characters: string[], maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...characters), maxLength });

describeKubectl('kubectl', () => {
  test('reads the samples as the tables say', async () => {
    const rows = [...scalars, ...structures.map(([, ...row]) => row)];
    const objects = await readWithKubectl(stream(rows.map(([text]) => text)));
    expect(objects).toMatchObject(rows.map(([, value]) => ({ value })));
  });

  test('refuses what we refuse', async () => {
    const results = await Promise.all(refusals.map(([text]) => readWithKubectl(stream([text]))));
    expect(results).toEqual(refusals.map(() => undefined));
  });

  test('agrees on random text that looks like a number', async () => {
    const texts = fc.sample(textOf([...'000117899__..+-eExXoObf'], 6), { seed: 1, numRuns: 5000 });
    const text = stream([texts.map((scalar, index) => `\n  k${index}: ${scalar}`).join('')]);
    const input = text.replace(/: -$/gm, ':');
    // kubectl prints the float 9e19 as an integer, so compare what would be sent.
    const sent = (objects: unknown) => JSON.parse(formatJson(objects));
    expect(sent(read(input))).toEqual(sent(await readWithKubectl(input)));
  });

  test.each([
    ['empty documents', `---\n# a\n---\n\n--- # b\n${header}---\nnull\n---\n${header}---`],
    ['CRLF and byte order marks', `\uFEFF${header}---\n\uFEFF${header}`.replaceAll('\n', '\r\n')],
    ['a List', `apiVersion: v1\nkind: List\nitems:\n- ${json}\n- ${json}\n---\n${header}`],
    ['a typed list', 'apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: one}}]'],
    ['JSON objects in a row', `${json}${json}\n${json}`],
    ['JSON, then YAML', `${json}\n---\n${header}`],
    ['a block scalar with no final line break', `${header}value: |\n  a`],
  ])('agrees on %s', async (_, text) => {
    expect(read(text)).toEqual(await readWithKubectl(text));
  });

  test('agrees on UTF-16', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'kube-apply-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    const bytes = () => Buffer.from(`\uFEFF${stream(['é😀', '2'])}`, 'utf16le');
    await writeFile(join(folder, 'le.yaml'), bytes());
    await writeFile(join(folder, 'be.yaml'), bytes().swap16());
    const ours = (await readDocuments([folder])).map(({ value }) => value);
    expect(ours).toEqual(await readWithKubectl([folder]));
  });

  test('reads back whatever strings we write, as values and as keys', async () => {
    const awkward = [...' \t\n\r#:-?|>"\'\\{[,&*!%@`ay0.\u0085\u2028\u00a0\uFEFF\u007f😀', '---'];
    const strings = [
      ...scalars.map(([text]) => text),
      ...fc.sample(textOf(awkward, 6), { seed: 2, numRuns: 3000 }),
      ...fc.sample(textOf([...'0019_.+-eExob:'], 5), { seed: 3, numRuns: 2000 }),
    ];
    const value = strings.map((text) => ({ [text]: text }));
    const object = { ...JSON.parse(json), value, numbers: [1e21, 1e-7, 0.5, 2n ** 60n + 1n] };
    expect(await readWithKubectl(formatYaml(object))).toEqual([object]);
  });

  describeCorpus('on the corpus', () => {
    test('agrees on every manifest', async () => {
      const files = await expandInput(corpusPath('manifests'));
      const ours = (await readDocuments(files)).map(({ value }) => value);
      expect(ours.length).toBeGreaterThan(100);
      expect(ours).toEqual(await readWithKubectl(files));
    });
  });
});
