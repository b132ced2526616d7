/** Plain scalars and what kubectl makes of them. */
export const scalars: [text: string, value: unknown][] = [
  ['0644', 420],
  ['0o644', 420],
  ['0O17', 15],
  ['089', 89],
  ['-0x1F', -31],
  ['0X1f', 31],
  ['0b11', 3],
  ['1_000', 1000],
  ['1__0_', 10],
  ['+1', 1],
  ['-0', 0],
  ['1e3', 1000],
  ['1.', 1],
  ['-.5', -0.5],
  ['.5_0', 0.5],
  ['1e21', 1e21],
  ['1e18', 10n ** 18n],
  ['9007199254740991', 9007199254740991],
  ['9007199254740993', 9007199254740993n],
  ['-9223372036854775808', -(2n ** 63n)],
  ...'y Y yes Yes YES on On ON true True TRUE'.split(' ').map((text) => pair(text, true)),
  ...'n N no No NO off Off OFF false False FALSE'.split(' ').map((text) => pair(text, false)),
  ...['~', 'null', 'Null', 'NULL', ''].map((text) => pair(text, null)),
  ...'yEs nULL _1 1:30 1e999 .e1 ._5 0x 0x1p2 0x1FFFFFFFFFFFFFFFF 1.2.3 = << 500m NaN'
    .split(' ')
    .map((text) => pair(text, text)),
  ['2001-01-01', '2001-01-01'],
  ['2001-01-01T00:00:00.10+02:00', '2001-01-01T00:00:00.10+02:00'],
];

function pair(text: string, value: unknown): [string, unknown] {
  return [text, value];
}

/** The text after `value:`, and what kubectl makes of it. */
export const structures: [name: string, text: string, value: unknown][] = [
  ['a closing bracket at the margin', '[\n  1,\n]', [1]],
  ['items at the margin', '\n  a: [\n1,\n2]', { a: [1, 2] }],
  ['a quoted line at the margin', '\n  a: "b\n  c\nd"', { a: 'b c d' }],
  ['a comment right after a quote', '"a"#b', 'a'],
  ['empty items and values', '\n-\n- a:\n- {b, c: 1}', [null, { a: null }, { b: null, c: 1 }]],
  ['a block scalar with CRLF', '|\r\n  a\r\n  b\r', 'a\nb\n'],
  ['dashes in a block scalar', '|\n  ---\n  a', '---\na\n'],
  ['an alias', '[&a {b: 1}, *a]', [{ b: 1 }, { b: 1 }]],
  ['a key after a merge', '{<<: {a: 1, b: 1}, a: 2}', { a: 2, b: 1 }],
  ['a key before a merge', '{a: 2, 80: x, <<: {a: 1, 80: z}}', { a: 1, 80: 'z' }],
  ['a merge of several', '{<<: [{a: 1}, {a: 2, b: 2}]}', { a: 1, b: 2 }],
  ['two merges', '\n  <<: {a: 1}\n  <<: {a: 2}', { a: 2 }],
  ['a quoted merge key', '{"<<": {a: 1}}', { '<<': { a: 1 } }],
  ['a repeated key', '{a: 1, a: 2}', { a: 2 }],
  ['an explicit key', '\n  ? a\n  # b: c\n  : 1\n  ? 2', { a: 1, 2: null }],
  ['boolean and integer keys', '{on: a, 0x10: b, 010: c}', { true: 'a', 16: 'b', 8: 'c' }],
  [
    'float keys',
    '{1.10: a, 1e6: b, 3.14159265358979: c, 1.0e-7: d}',
    { '1.1': 'a', '1e+06': 'b', '3.1415927': 'c', '1e-07': 'd' },
  ],
  [
    'names of Object.prototype',
    '{__proto__: {a: 1}, constructor: 2, <<: {toString: 3}}',
    JSON.parse('{"__proto__": {"a": 1}, "constructor": 2, "toString": 3}'),
  ],
  ['standard tags', '[!!str 1, !!int "1", !!float 1, !!bool yes]', ['1', 1, 1, true]],
  ['binary and time tags', '[!!binary aGk=, !!timestamp 2001-01-01]', ['hi', '2001-01-01']],
  ['unknown tags', '[!a 1, ! 2, !b {c: 3}, !!set {d}]', ['1', '2', { c: 3 }, { d: null }]],
];

/** The text after `value:` that kubectl refuses, the column of the fault, and our reason. */
export const refusals: [text: string, column: number, reason: string][] = [
  ['.inf', 8, 'JSON has no infinity or NaN'],
  ['{~: hunter2}', 9, 'null cannot be a key'],
  ['{[hunter2]: 1}', 9, 'a list or an object cannot be a key'],
  ['*hunter2', 16, 'an alias has no anchor'],
  ['!!int hunter2', 21, 'a value does not fit its tag'],
  ['!hunter2!x y', 18, 'a bad tag'],
  ['{<<: [[hunter2]]}', 9, 'merges only objects'],
  ['hunter2: 1', 15, 'invalid YAML: bad indentation'],
  ['"hunter2\\q"', 17, 'invalid YAML: unknown escape sequence'],
];
