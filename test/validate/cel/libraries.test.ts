import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cel } from '../../../src/validate/cel/index.js';
import { validate } from '../../../src/validate/verdict.js';
import { describeCluster, installCrd, sharedServer, uniqueName } from '../../support/cluster.js';
import { causesOf, dryRun } from '../dry-run.js';
import { failing, fields, holding, holdingFrom135 } from './expressions.js';
import { kindWith, object, ruled } from './rule-kinds.js';

const column = (index: number) =>
  Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field[index]]));
const expressions = [...holding, ...failing];
const rules = expressions.map((rule, index) => ({ rule, message: `#${index}` }));
const schema = object({ spec: ruled(object(column(0)), ...rules) });

/** The expressions that did not hold, each with its outcome. */
function outcomes(issues: readonly { message: string }[]) {
  return issues.map(({ message }) => {
    const outcome = /(evaluating|for) rule/.test(message) ? 'error' : 'false';
    return `${outcome}: ${expressions[Number(/#(\d+)$/.exec(message)?.[1])] ?? message}`;
  });
}

const expected = failing.map((rule) => `error: ${rule}`);

describe('CEL expressions', () => {
  it('hold or fail as listed', () => {
    const { Widget, widget } = kindWith(
      object({ spec: ruled(object(column(0)), ...rules, ...holdingFrom135) }),
    );
    const unevaluated: unknown[] = [];
    const issues = validate(Widget, widget(column(1)), {
      cel,
      onUnevaluated: (issue) => unevaluated.push(issue),
    });
    expect([...unevaluated, ...outcomes(issues)]).toEqual(expected);
  });
});

/** Texts made of the pieces, and of examples with one piece put in or one character taken out. */
function texts(examples: string, pieces: string) {
  const example = fc.constantFrom(...examples.split(' '));
  const piece = fc.constantFrom(' ', ...pieces.split(' '));
  const edited = fc
    .tuple(example, fc.nat(60), fc.nat(1), fc.oneof(piece, fc.constant('')))
    .map(
      ([text, at, cut, put]) =>
        text.slice(0, at % (text.length + 1)) + put + text.slice((at % (text.length + 1)) + cut),
    );
  return fc.oneof(
    example,
    edited,
    edited,
    fc.array(piece, { maxLength: 6 }).map((all) => all.join('')),
  );
}

const calls = (receiver: string, names: string) =>
  names.split(' ').map((name) => `${receiver}.${name}()`);
const addresses =
  '1.2.3.4 0.0.0.0 127.0.0.1 169.254.1.1 224.0.0.9 255.255.255.255 :: ::1 fe80::1 ff02::1 ff12::1 2001:DB8:0:0:1:0:0:1 ::ffff:1.2.3.4 ::1.2.3.4 1:2:3:4:5:6:7::';
const formats =
  'dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix dns1123SubdomainPrefix dns1035LabelPrefix labelValue uri uuid byte date datetime';

/** For each library, texts that are nearly right, and expressions of one whose values are compared. */
const probes: Record<string, [fc.Arbitrary<string>, ...string[][]]> = {
  url: [
    texts(
      'https://example.com:80/a/b?k=v&k=w&x#f HTTP://[::1]:80/%41 /a%20b?a+b=%2f mailto:a //h/p ftp://u@h * a/b',
      '/ // : ? # % %2f %zz @ [ ] é ; = & + a 1 \\ " { *',
    ),
    ['isURL(self)'],
    calls('url(self)', 'getScheme getHost getHostname getPort getEscapedPath getQuery'),
  ],
  ip: [
    texts(addresses, '. : :: 0 1 f F 256 %e'),
    ['isIP(self)'],
    [
      'ip.isCanonical(self)',
      'string(ip(self))',
      ...calls(
        'ip(self)',
        'family isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast',
      ),
    ],
  ],
  cidr: [
    texts(
      '10.1.2.3/8 0.0.0.0/0 10.0.0.0/32 2001:db8::1/32 ::/128 ::ffff:1.2.3.4/120',
      '/ . : 0 1 3 + -',
    ),
    ['isCIDR(self)'],
    [
      'string(cidr(self))',
      'string(cidr(self).masked())',
      'string(cidr(self).ip())',
      'cidr(self).prefixLength()',
    ],
    ["cidr(self).containsIP('10.1.0.1')", "cidr('10.0.0.1/8').containsCIDR(self)"],
  ],
  quantity: [
    texts(
      '1 -1.5 1000m 1.5k 1.5Gi 2Gi 100Ti 9Ei 1e3 12E-1 0.1n 9223372036854775807 999999999999999999 0.0',
      '. - + 0 1 e E i k K m Mi',
    )
      // The server would work out every digit.
      .filter((text) => !/e[+-]?\d{4}/i.test(text)),
    ['isQuantity(self)'],
    [
      'quantity(self).isInteger()',
      'sign(quantity(self))',
      'quantity(self).add(1).isInteger()',
      "quantity(self).compareTo(quantity('1500'))",
    ],
    ['quantity(self).asInteger()'],
    ['', ".add(quantity('0.7'))", '.sub(3)'].map(
      (more) => `string(quantity(self)${more}.asApproximateFloat())`,
    ),
  ],
  semver: [
    texts(
      '1.2.3 1.2.3-rc.1 1.2.3-rc.a+b.01 1.2.3-1 v1.2 01.02.03 1 0.0.0-0 1.10.0',
      '. - + 0 1 v a',
    ),
    ['isSemver(self)', 'isSemver(self, true)'],
    [
      ...calls('semver(self, true)', 'major minor patch'),
      "semver(self, true).compareTo(semver('1.2.3-rc.1'))",
    ],
  ],
  format: [
    texts(
      `a-b a.b example.com/A_b ${'a'.repeat(63)} 1a- aGk= 2024-02-29 2024-02-29T10:00:00Z 123e4567-e89b-12d3-a456-426614174000`,
      '- . / _ A a 1 = é',
    ),
    formats.split(' ').map((name) => `format.${name}().validate(self).hasValue()`),
  ],
  duration: [
    texts('1h30m -1.5s 0 .5ms 1µs 2562047h 1.h', '. - + 0 1 h m s d'),
    ['int(duration(self))'],
  ],
  timestamp: [
    texts(
      '2024-02-29T10:00:00Z 1969-12-31T23:59:59.5+01:30 0001-01-01T00:00:00Z',
      '0 1 9 . , Z z t -',
    ),
    [
      'int(timestamp(self))',
      'string(timestamp(self))',
      ...calls('timestamp(self)', 'getDayOfYear getMilliseconds'),
    ],
  ],
  number: [
    texts(
      '1 -12 0.00001 1234.5 1e6 123456789 1e21 2.5 0.125 9223372036854775807 inf NaN',
      '. - + 0 1 e _',
    ),
    ['int(self)'],
    ['uint(self)'],
    [
      'string(double(self))',
      'double(self)',
      ...['%s', '%f', '%.2f', '%.0f'].map((clause) => `'${clause}'.format([double(self)])`),
    ],
  ],
  literal: [
    texts('a é', '" \\ \t a'),
    [
      'self',
      '{self: 1.5}',
      'bytes(self)',
      'null',
      '1u',
      'type(self)',
      "duration('1.5s')",
      'timestamp(0)',
    ],
  ],
};

describeCluster('CEL, beside a real server', () => {
  const access = () => sharedServer().access;

  it('gives each listed expression its listed outcome', async () => {
    const { crd, Widget, widget } = kindWith(schema, `${uniqueName('cel')}.example.com`);
    await installCrd(crd);
    expect(outcomes(causesOf(await dryRun(access(), Widget, widget(column(1)), 'full')))).toEqual(
      expected,
    );
  });

  it('reads generated texts alike in each library', async () => {
    // A rule that never holds makes the server print the values, or `error`, in its message.
    const printing = (values: string[], index: number) => ({
      rule: 'false',
      message: `${index} error`,
      messageExpression: `'${index} %s'.format([[${values.map((one) => `dyn(${one})`).join()}]])`,
    });
    const spec = Object.entries(probes).map(([name, [, ...lists]]) => [
      name,
      {
        type: 'array',
        maxItems: 30,
        items: ruled({ type: 'string', maxLength: 400 }, ...lists.map(printing)),
      },
    ]);
    const { crd, Widget, widget } = kindWith(
      object({ spec: object(Object.fromEntries(spec)) }),
      `${uniqueName('cel')}.example.com`,
    );
    await installCrd(crd);

    const numRuns = Number(process.env.KUBE_APPLY_RUNS ?? 300);
    const differences: string[] = [];
    for (const [name, [arbitrary, ...lists]] of Object.entries(probes)) {
      const samples = [...new Set(fc.sample(arbitrary, { seed: 15, numRuns }))];
      while (samples.length > 0) {
        const batch = samples.splice(0, 25);
        const given = widget({ [name]: batch });
        const theirs = causesOf(await dryRun(access(), Widget, given, 'full'));
        const ours = validate(Widget, given, { cel });
        expect([theirs.length, ours.length]).toEqual([batch.length * lists.length, theirs.length]);
        for (const [index, { message }] of ours.entries()) {
          const text = batch[Math.floor(index / lists.length)]!;
          // Our messages hide a URL that may hold a password.
          if (theirs[index]!.message.endsWith(`: ${message}`) || /:\/\/.*@/.test(text)) continue;
          differences.push(`${name} ${theirs[index]!.message}, but here ${message}`);
        }
      }
    }
    expect(differences).toEqual([]);
  });
});
