import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { ApplyContainer, ConfigMap, Pod, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { NetworkPolicy } from 'kube-apply/v1.34/networking.k8s.io/v1';
import { describe, expect, it } from 'vitest';
import { formatIssue, ValidationError } from '../../src/internal/errors.js';
import type { Resource } from '../../src/schema/resource.js';
import { toIssue } from '../../src/validate/find-issues.js';
import { assertValid, findObjectIssues, type ObjectOptions } from '../../src/validate/validate.js';
import { validate } from '../../src/validate/verdict.js';
import { widgetKind } from './widget.js';

const { Widget } = widgetKind();

function lines(resource: Resource, rest: object, options?: ObjectOptions) {
  const { apiVersion, kind } = resource;
  const object = { apiVersion, kind, metadata: { name: 'a' }, ...rest };
  return findObjectIssues(resource, object, options).map(toIssue).map(formatIssue);
}
const ofWidget = (spec: object, options?: ObjectOptions) => lines(Widget, { spec }, options);
const ofContainer = (container: object, options?: ObjectOptions) =>
  lines(Pod, { spec: { containers: [{ name: 'app', ...container }] } }, options).map((line) =>
    line.replace('spec.containers[name=app].', ''),
  );

describe('messages', () => {
  it('name every fault with its path, what was expected, what was given and a hint', () => {
    const containers = [{ name: 'app', env: [{ name: 'DEBUG', value: true }] }];
    expect(
      lines(Deployment, { spec: { replicas: '1', template: { spec: { containers } } } }),
    ).toEqual([
      'spec.replicas: expected an integer, got the string "1"; remove the quotes',
      'spec.template.spec.containers[name=app].env[name=DEBUG].value: expected a string, got the boolean true; quote it',
    ]);
  });

  it.each([
    [{ iamge: 'a' }, 'iamge: unknown field; did you mean "image"?'],
    [{ WorkingDIR: 'a' }, 'WorkingDIR: unknown field; did you mean "workingDir"?'],
    [{ limits: {} }, 'limits: unknown field; does it belong under "resources"?'],
    [
      { resources: { zebra: 1 } },
      'resources.zebra: unknown field; expected one of claims, limits, requests',
    ],
    [
      { constructor: 'a', resources: { toString: 1 } },
      /constructor: unknown field.*resources.toString: unknown field/,
    ],
    [JSON.parse('{"__proto__":{}}'), '__proto__: unknown field'],
    [{ args: 'a' }, 'args: expected a list, got the string "a"; put it in a list'],
    [{ args: ['a', undefined] }, 'args[1]: expected a string, got undefined; leave it out'],
    [{ tty: 'true' }, 'tty: expected a boolean, got the string "true"; remove the quotes'],
    [
      { imagePullPolicy: 'always' },
      'expected one of "Always", "IfNotPresent", "Never", got the string "always"; did you mean "Always"?',
    ],
    [
      { resources: { limits: { memory: '1GB' } } },
      'resources.limits.memory: expected a quantity such as "500m" or "2Gi", got the string "1GB"',
    ],
    [
      { resources: new Map() },
      'resources: expected an object, got a Map; use Object.fromEntries(map)',
    ],
    [{ resources: Buffer.from('a') }, 'resources: expected an object, got a Uint8Array'],
    [{ image: () => 'a' }, 'image: expected a string, got a function'],
    [{ ports: [{ containerPort: 1.5 }] }, 'containerPort: expected an integer, got the number 1.5'],
    [{ ports: [{ name: 'a' }] }, 'ports[0].containerPort: list key is missing'],
    [{ env: [null] }, 'env[0]: expected an item, got null'],
    [
      { env: [{ name: 'A' }, { name: 'B' }, { name: 'A' }] },
      'env[name=A]: duplicate key: items 0 and 2 have the same name',
    ],
    [
      { ports: [{ containerPort: 53 }, { containerPort: 53, protocol: 'TCP' }] },
      'ports[containerPort=53,protocol=TCP]: duplicate key',
    ],
  ])('explain %j', (container, expected) => {
    expect(ofContainer(container).join(' ')).toMatch(expected);
  });

  it.each([
    [{ count: 10 }, 'spec.count: expected less than 10, got the number 10'],
    [{ word: '😀😀😀' }, 'spec.word: expected at most 2 characters, got 3'],
    [{ code: 'x' }, 'spec.code: expected a string that matches ^(?i)a|b\\pL$, got the string "x"'],
    [{ tags: ['a', 'a'] }, 'spec.tags[1]: duplicate member: the string "a" is also item 0'],
    [{ either: {} }, 'spec.either: matches none of the allowed forms: set a; or set b'],
    [{ either: { a: '', b: '' } }, 'spec.either: expected only one of a, b, got 2: a, b'],
    [{ never: { a: '', b: '' } }, 'spec.never: expected an object without a and b, got an object'],
    [{ template: { apiVersion: 'v1' } }, 'spec.template.kind: required field is missing'],
    [{ anything: { a: [NaN] } }, 'spec.anything.a[0]: expected a JSON value, got NaN'],
    [
      { loose: { at: new Date(0) } },
      'spec.loose.at: expected a JSON value, got a Date; use toTime(date)',
    ],
  ])('explain the custom %j', (spec, expected) => {
    expect(ofWidget(spec, { as: 'full' })).toEqual([expected]);
  });

  it('suggest wire names and the right time formatter', () => {
    expect(lines(NetworkPolicy, { spec: { ingress: [{ _from: [] }] } })).toEqual([
      'spec.ingress[0]._from: unknown field; did you mean "from"?',
    ]);
    for (const renewTime of [new Date(0), new Date(0).toISOString()]) {
      expect(lines(Lease, { spec: { renewTime } })[0]).toMatch(/; use toMicroTime\(date\)$/);
    }
  });

  it('are thrown together by assertValid', () => {
    const assert = () =>
      assertValid(Deployment, {
        metadata: { name: 'a', namespace: 'b' },
        spec: { replcas: 9, paused: 1 },
      });
    expect(assert).toThrow(ValidationError);
    expect(assert).toThrow(
      /^Invalid Deployment b\/a:\n {2}spec.replcas: .*"replicas"\?\n {2}spec.paused/,
    );
  });
});

describe('integers', () => {
  it.each([
    [{ replicas: 2 ** 31 - 1 }, undefined],
    [{ replicas: 2 ** 31 }, 'from -2147483648 to 2147483647'],
    [{ strategy: { rollingUpdate: { maxSurge: 2 ** 32 + 1 } } }, 'to 2147483647'],
    [{ template: { spec: { activeDeadlineSeconds: 2n ** 63n - 1n } } }, undefined],
    [{ template: { spec: { activeDeadlineSeconds: 2n ** 63n } } }, 'to 9223372036854775807'],
    [{ template: { spec: { activeDeadlineSeconds: 2 ** 53 } } }, 'give it as a bigint'],
  ])('keep to their range (%#)', (spec, expected) => {
    expect(lines(Deployment, { spec })).toEqual(
      expected ? [expect.stringContaining(expected)] : [],
    );
  });

  it('are refused wherever they may have been rounded, even in a field that is let through', () => {
    const spec = { anything: [2 ** 53, 1e300, 2n ** 53n + 1n], newer: { id: 2 ** 60 } };
    for (const options of [{ allowUnknown: true }, { previous: { spec } }]) {
      expect(ofWidget(spec, options).map((line) => line.split(':')[0])).toEqual([
        'spec.anything[0]',
        'spec.newer.id',
      ]);
    }
  });
});

describe('modes', () => {
  it('take a builder, but not one left inside plain data', () => {
    expect(validate(Deployment, ApplyDeployment('a', 'b').withSpec({ replicas: 1 }))).toEqual([]);
    expect(
      validate(Deployment, ApplyDeployment('a', 'b').withSpec({ replicas: 0.5 })),
    ).toHaveLength(1);
    expect(lines(Pod, { spec: { containers: [ApplyContainer('a')] } })[0]).toMatch(
      /call build\(\)/,
    );
  });

  it('ask for identity', () => {
    const paths = (value: unknown, as: 'apply' | 'full') =>
      validate(Deployment, value, { as }).map(({ path }) => path);
    expect(paths({}, 'apply')).toEqual(['metadata.name']);
    expect(paths({ metadata: { generateName: 'a' }, spec: {} }, 'full')).toEqual([
      'spec.selector',
      'spec.template',
      'apiVersion',
      'kind',
    ]);
    for (const value of [null, undefined, [], 'a', new Date()])
      expect(paths(value, 'apply')).toEqual(['']);
    expect(lines(Deployment, { kind: 'Pod', metadata: { name: 'a', managedFields: [] } })).toEqual([
      'kind: expected "Deployment", got the string "Pod"',
      expect.stringMatching(/^metadata.managedFields: must not be set in an apply/),
    ]);
  });

  it('leave to the merged object what an apply cannot settle', () => {
    const partial = { needs: {}, either: {}, sizes: {}, tags: ['a'], template: {} };
    expect(ofWidget(partial)).toEqual([]);
    expect(ofWidget(partial, { as: 'full' })).toHaveLength(7);
    expect(ofWidget({ args: [], either: { a: '', b: '' }, both: 'aa' })).toHaveLength(3);
  });

  it('treat null as the server does', () => {
    expect(
      lines(Service, {
        metadata: { name: 'a', labels: null },
        spec: { selector: null, type: null },
      }),
    ).toEqual([]);
    expect(ofWidget({ maybe: null, preset: null, sizes: null })).toEqual([]);
    expect(ofWidget({ flag: null })).toEqual([
      'spec.flag: expected a boolean, got null; leave it out',
    ]);
    expect(ofWidget({ flag: null }, { as: 'full' })).toEqual([]);
  });

  it('take the objects of a merge patch as partial and its lists as whole', () => {
    const spec = { flag: null, needs: { a: null }, routes: [{ c: 1 }] };
    expect(ofWidget(spec, { as: 'merge' })).toEqual([
      'spec.routes[0].a: required field is missing',
    ]);
    expect(ofWidget(spec, { as: 'partial' })).toEqual([]);
    expect(ofWidget({ falg: null }, { as: 'merge' })).toHaveLength(1);
  });

  it('check only the types of the part that the server drops', () => {
    const object = { spec: { count: -1 }, status: { phase: 'Gone' } };
    expect(lines(Widget, object)).toHaveLength(2);
    expect(lines(Widget, object, { part: 'main' })).toEqual([expect.stringMatching(/^spec.count/)]);
    expect(lines(Widget, object, { part: 'status' })).toEqual([
      expect.stringMatching(/^status.phase/),
    ]);
    expect(lines(Widget, { status: { phase: 1 } }, { as: 'full' })).toHaveLength(1);
  });

  it('let what is newer than the schema pass, and still find a new slip', () => {
    const newer = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`new${index}`, 1]));
    const spec = { ...newer, colour: 'c' };
    expect(ofWidget(spec, { allowUnknown: true })).toEqual([]);
    expect(ofWidget({ ...spec, falg: true }, { previous: { spec } })).toEqual([
      'spec.falg: unknown field; did you mean "flag"?',
    ]);
  });
});

it('excuses a newer field in a list item that has moved or been copied', () => {
  const newer = { key: 'a', future: true };
  const previous = { spec: { tolerations: [newer] } };
  const tolerations = [{ kye: 'b' }, ...Array(150).fill(newer), { vaule: 'c' }];
  expect(
    lines(Pod, { spec: { tolerations } }, { previous }).map((line) => line.split(':')[0]),
  ).toEqual(['spec.tolerations[0].kye', 'spec.tolerations[151].vaule']);
});

it('suggests a list only around what could be an item', () => {
  expect(ofContainer({ env: { name: 'A' } })[0]).toMatch(/put it in a list$/);
  expect(ofContainer({ env: { A: 'b' } })).toEqual(['env: expected a list, got an object']);
});

describe('secrets', () => {
  it('include what a variable calls a pass', () => {
    expect(ofContainer({ env: ['DB_PASS=hunter2'] })).toEqual([
      'env[0]: expected an object, got a string',
    ]);
  });

  const password = 'hunter2!';
  it.each([
    [Secret, { data: { a: password }, stringData: { pin: 12345678 } }],
    [Secret, { data: password, strngData: { a: password }, immutable: password }],
    [Secret, { data: { a: { b: password } }, stringData: [password] }],
    [Secret, { metadata: { name: 'a', annotations: password, finalizers: [password, password] } }],
    [ConfigMap, { kind: 'Secret', data: { pin: 12345678 } }],
    [ConfigMap, { binaryData: { a: password } }],
    [Pod, { spec: { containers: [{ name: 'a', args: ['--password', 12345678] }] } }],
    [Widget, { spec: { template: { kind: 'Secret', metadata: { labels: password } } } }],
    [
      Pod,
      {
        spec: {
          containers: [
            { name: 'a', env: [{ name: 'DB_PASSWORD', value: 12345678 }, `TOKEN=${password}`] },
          ],
        },
      },
    ],
  ] as [Resource, object][])('stay out of messages (%#)', (resource, rest) => {
    const found = lines(resource, rest).join('\n');
    expect(found).toContain('got');
    expect(found).not.toMatch(/hunter2|12345678/);
  });
});

describe('limits', () => {
  it('name a cycle where it closes', () => {
    const loop: Record<string, unknown> = {};
    loop.a = { b: loop, c: loop };
    expect(ofWidget({ anything: loop })).toEqual([
      'spec.anything.a.b: expected a JSON value, got a circular reference',
    ]);
  });

  it('refuse deep nesting, and a small value that unfolds into a huge one', () => {
    const fold = (depth: number, wrap: (inner: unknown) => unknown) =>
      Array.from({ length: depth }).reduce(wrap, 0);
    expect(ofWidget({ anything: fold(490, (inner) => [inner]) })).toEqual([]);
    expect(ofWidget({ anything: fold(100_000, (inner) => [inner]) })).toEqual([
      expect.stringMatching(/nested more than 500 levels deep$/),
    ]);
    expect(ofWidget({ anything: fold(60, (inner) => [inner, inner]) })).toEqual([
      expect.stringMatching(/more than 2000000 objects/),
    ]);
  });

  it('bound the number and the length of issues', () => {
    const many = ofContainer({ args: Array.from({ length: 100_000 }, () => 1) });
    expect(many).toHaveLength(101);
    expect(many.at(-1)).toBe('has more faults than are listed');
    const long = 'x'.repeat(1_000_000);
    const found = ofContainer({ name: long, tty: long, [long]: 1 });
    expect(found.map((line) => line.length < 1000)).toEqual([true, true]);
  });

  it('find one duplicate in a long list', () => {
    const env = Array.from({ length: 50_001 }, (_, index) => ({ name: `V${index % 50_000}` }));
    expect(ofContainer({ env })).toEqual([
      'env[name=V0]: duplicate key: items 0 and 50000 have the same name',
    ]);
  });
});

it.each([{ mode: 'full' }, { as: 'Full' }])('the options %j are refused', (options) => {
  expect(() => validate(Deployment, {}, options as never)).toThrow('Invalid options');
});
