import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Path } from '../../src/fieldpath/path.js';
import { formatJson } from '../../src/internal/exact-json.js';
import { formatYaml } from '../../src/manifest/format-yaml.js';
import { Budget, maxBytes, maxDepth, maxValues } from '../../src/manifest/limits.js';
import { ManifestError } from '../../src/manifest/manifest-error.js';
import { parseDocuments, parseValues } from '../../src/manifest/parse-documents.js';
import { parseYaml } from '../../src/manifest/parse-yaml.js';
import { refusals, scalars, structures } from './samples.js';

const parse = (text: string) => parseDocuments(text, 'a.yaml');
const read = (text: string) => parse(text).map(({ value }) => value);

function failure(text: string) {
  try {
    parse(text);
  } catch (error) {
    if (error instanceof ManifestError) return error.message;
    throw error;
  }
  return 'accepted';
}

describe('values', () => {
  test.each(scalars)('%j', (text, value) => {
    expect(read(`value: ${text}`)).toEqual([{ value }]);
  });

  test.each(structures)('%s', (_, text, value) => {
    expect(read(`value: ${text}\n`)).toEqual([{ value }]);
  });

  test('integers stay exact in JSON, and beyond 64 bits', () => {
    const text =
      '{\n\t"a": [9007199254740993, 1.5, "\\ud83d\\ude00\\/"],\n\t"b": 18446744073709551617}';
    expect(read(text)).toEqual([{ a: [9007199254740993n, 1.5, '😀/'], b: 2n ** 64n + 1n }]);
  });

  test('an alias is a copy', () => {
    const [[first, second]] = read('[&a {b: 1}, *a]') as [object[]];
    expect(first).not.toBe(second);
  });

  test('whatever is written is read back', () => {
    const value = fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), fc.bigInt({ min: 2n ** 53n }));
    const roundTrip = fc.property(value, (entry) => {
      const text = formatJson({ entry });
      // Floats this large are integers, which the reader makes bigints.
      fc.pre(typeof entry === 'bigint' || !/[\s[]-?\d{16}/.test(text));
      expect(formatJson(read(formatYaml({ entry }))[0])).toBe(text);
      expect(formatJson(read(text)[0])).toBe(text);
    });
    fc.assert(roundTrip, { seed: 1, numRuns: 300 });
  });

  test('the writer quotes what YAML 1.1 would reinterpret', () => {
    const texts = ['yes', 'n', '0644', '1_000', '1:30', '2001-01-01', '1e3', '~', '<<', '='];
    expect(formatYaml({ on: texts })).toBe(`"on":\n${texts.map((t) => `- "${t}"\n`).join('')}`);
  });
});

describe('documents', () => {
  test('each knows its own text', () => {
    const text = '# a\r\n---\r\nb: 1 # c\r\n--- # d\n{"e": 1} {"f": "}{"}\n...\n--- [g]';
    const pieces = parse(text).map(({ origin: { range, format } }) => [
      text.slice(range.start, range.end),
      format,
    ]);
    expect(pieces).toEqual([
      ['b: 1 # c\r\n', 'yaml'],
      ['{"e": 1} ', 'json'],
      ['{"f": "}{"}\n', 'json'],
      ['[g]', 'yaml'],
    ]);
  });

  test('lists give their items, at any depth, and know the way to them', () => {
    const text = 'kind: List\nitems:\n- kind: A\n- kind: List\n  items:\n  - kind: B\n';
    expect(parse(text).map((one) => [one.value, one.origin.path, one.locate(['kind'])])).toEqual([
      [{ kind: 'A' }, ['items', 0], { line: 3, column: 3 }],
      [{ kind: 'B' }, ['items', 1, 'items', 0], { line: 6, column: 5 }],
    ]);
    expect(parseValues(text, 'a.yaml')).toHaveLength(1);
    expect(read('kind: List\nitems:')).toEqual([]);
  });

  test('a kind that only has items, or only a name like a list, is no list', () => {
    const objects = [
      { kind: 'Menu', items: [1] },
      { kind: 'AllowList', spec: {} },
    ];
    expect(read(objects.map(formatYaml).join('---\n'))).toEqual(objects);
  });

  test('repeated keys are noted, but not those that override a merge', () => {
    const [, document] = parse('a: 1\n---\n<<: {a: 1}\na: 2\nb: 1\nb: 2\n');
    expect(document?.origin.repeatedKeys).toEqual([{ line: 6, column: 1 }]);
  });
});

describe('locate', () => {
  const text = `first: 1
---
# comment
base: &base
  image: a
ports:
  - port: 53
    protocol: UDP
  -
  # comment
  - { port: 53, name: b }
finalizers: [a, b]
merged:
  <<: *base
  0x10: c
`;
  test.each<[Path, number, number]>([
    [[], 4, 1],
    [['base', 'image'], 5, 3],
    [['base', 'missing', 'deeper'], 4, 1],
    [['ports', 2], 11, 5],
    [['ports', { key: { port: 53, protocol: 'UDP' } }, 'protocol'], 8, 5],
    [['ports', { key: { port: 53, protocol: 'TCP' } }, 'name'], 11, 17],
    [['finalizers', { value: 'b' }], 12, 17],
    [['merged', 'image'], 5, 3],
    [['merged', '16'], 15, 3],
  ])('%j', (path, line, column) => {
    for (const lineBreak of ['\n', '\r\n']) {
      expect(parse(text.replaceAll('\n', lineBreak))[1]?.locate(path)).toEqual({ line, column });
    }
  });

  test('works in JSON', () => {
    const [, second] = parse('{"a": 1}\n{\n\t"a":[1,{"b":2}]\n}');
    expect(second?.locate(['a', 1, 'b'])).toEqual({ line: 3, column: 10 });
  });
});

describe('refusals', () => {
  test.each(refusals)('%s names its place and quotes nothing', (text, column, reason) => {
    const message = failure(`a: 1\n---\nvalue: ${text}\n`);
    expect(message).toMatch(new RegExp(`^a.yaml:3:${column}: .*${reason}`));
    expect(message).not.toContain('hunter2');
  });

  test('no damage to a Secret brings its text into the message', () => {
    const text = 'kind: Secret\nstringData:\n  a: hunter2\n  b: "hunter2"\n  c: [hunter2]\n';
    const damage = fc.string({
      unit: fc.constantFrom(...'*&!%<>|"\'{}[]:-? \t\n\\'),
      maxLength: 3,
    });
    const quotesNothing = fc.property(fc.nat(text.length), damage, (at, inserted) => {
      expect(failure(text.slice(0, at) + inserted + text.slice(at))).not.toMatch(/hun|ter2/);
    });
    fc.assert(quotesNothing, { seed: 1, numRuns: 3000 });
  });

  test('broken JSON is placed too', () => {
    expect(failure('{"a": 1}\n{\n "a": "b"\n "c": 2}')).toMatch(/^a.yaml:4:2: .*missed comma/);
  });

  test('a missing separator does not lose an object', () => {
    expect(failure('kind: A\nmetadata: {}\nkind: B\nmetadata: {}\n')).toBe(
      'a.yaml:3:1: a second object starts here; put a "---" line before it',
    );
  });

  test.each([
    ['a: 1\nname: {{ .Values.name }}\n', '2:7'],
    ['{{- if .Values.on }}\na: 1\n{{- end }}\n', '1:1'],
    ['labels:\n  {{- include "labels" . | nindent 2 }}\n', '2:3'],
    ['name: {{ name }}-db\n', '1:7'],
  ])('the template %j is called one', (text, place) => {
    expect(failure(text)).toContain(`a.yaml:${place}: this is a Helm template`);
  });

  test.each([
    ['```yaml\na: 1\n```\n', '1:1: a Markdown code fence'],
    ['a:\u00a01\nb: 2\n', '1:3: a no-break space'],
    ['// a\n{\n  "b": 1\n}', '1:1: comments start with "#"'],
  ])('the slip in %j is named', (text, message) => {
    expect(failure(text)).toContain(`a.yaml:${message}`);
  });

  test('braces in a string do not make a template', () => {
    expect(failure('a: "{{ $labels.pod }}"\nb: c: d\n')).toContain('a.yaml:2:5: invalid YAML');
  });
});

describe('limits', () => {
  const nestings: [string, (depth: number) => string][] = [
    ['JSON', (depth) => '['.repeat(depth) + ']'.repeat(depth)],
    ['flow YAML', (depth) => `${'['.repeat(depth)}a${']'.repeat(depth)}`],
    ['block YAML', (depth) => `${'- '.repeat(depth)}a`],
  ];
  test.each(nestings)('nesting in %s', (_, nest) => {
    expect(failure(nest(maxDepth))).toBe('accepted');
    expect(failure(nest(maxDepth + 1))).toContain('nested deeper than the limit of 256');
    expect(failure(nest(100_000))).toContain('nested deeper than the limit of 256');
  });

  test('an anchor that holds itself', () => {
    expect(failure('&a [*a, *a]')).toContain('nested deeper');
  });

  test('aliases that multiply, in one document or over many', () => {
    const level = (n: number) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(10)}]\n`;
    const laughs = (levels: number) =>
      `a0: &a0 x\n${[...Array(levels).keys()].map(level).join('')}`;
    expect(failure(laughs(4))).toBe('accepted');
    expect(failure(laughs(30))).toMatch(/^a.yaml:7:\d+: aliases expand past the limit/);
    expect(failure(`${laughs(5)}---\n`.repeat(10))).toContain('aliases expand past the limit');
  });

  test('aliases that repeat a long text', () => {
    expect(failure(`[&a ${'x'.repeat(2 ** 20)}${', *a'.repeat(100)}]`)).toContain('aliases expand');
  });

  test('merges within merges', () => {
    const wide = `{a: [${'1,'.repeat(10_000)}]}`;
    expect(failure('{<<: '.repeat(200) + wide + '}'.repeat(200))).toContain('aliases expand');
  });

  test('a long run of comments is no nesting', () => {
    expect(parse(`${'#\n'.repeat(4_000_000)}1: a`)).toHaveLength(1);
  });

  test.each([
    ['JSON values', () => `[${'{},'.repeat(6_000_000)}{}]`, '10000000 keys and values'],
    ['lines', () => `a: |\n${' b\n'.repeat(6_000_000)}`, '5000000 lines'],
    ['documents', () => '---\na: 1\n'.repeat(6_000_000), '250000 documents'],
    ['JSON objects in a row', () => '{}'.repeat(6_000_000), '250000 documents'],
    [
      'items of a list',
      () => `{"kind":"PodList","items":[${'{},'.repeat(300_000)}{}]}`,
      '250000 documents',
    ],
  ])('too many %s', (_, text, limit) => {
    expect(failure(text())).toContain(`more than the limit of ${limit}`);
  });

  test('YAML counts against the budget that the documents of a file share', () => {
    const budget = new Budget();
    budget.addValues(maxValues - 20, 0);
    expect(parseYaml('a: [b, c]', budget).root).toEqual({ a: ['b', 'c'] });
    expect(() => parseYaml('a: [b, c]', budget)).toThrow('keys and values in a file');
  });

  test('size', () => {
    expect(failure(' '.repeat(maxBytes + 1))).toBe('a.yaml: larger than the limit of 64 MiB');
  });
});

test('a tag with no value is refused, where kubectl would lose the text', () => {
  expect(() => parseDocuments('password: !hunter2\n', 'a.yaml')).toThrow(
    'a.yaml:1:11: a tag has no value; quote text that starts with "!"',
  );
});

test('a named object whose kind ends in List is not a list', () => {
  const value = { kind: 'AllowList', metadata: { name: 'a' }, items: [] };
  expect(parseDocuments(JSON.stringify(value), 'a.json')).toMatchObject([{ value }]);
});
