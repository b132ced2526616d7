// `validate` with CEL on a folder, through the function and the command. These need no server.
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { formatYaml } from '../../../src/manifest/format-yaml.js';
import { testCrd } from '../../support/crd.js';
import { cli, compare, measure, save, scratch, work } from '../harness.js';

const text = { type: 'string', maxLength: 253 };
const list = (items: object) => ({ type: 'array', maxItems: 16, items });

/** A kind like the Gateway API's routes, with or without its rules. */
function routeCrd(hasRules: boolean) {
  const object = (properties: object, ...rules: string[]) => ({
    type: 'object',
    properties,
    ...(hasRules && { 'x-kubernetes-validations': rules.map((rule) => ({ rule })) }),
  });
  const path = object(
    { type: { ...text, enum: ['Exact', 'Prefix'], default: 'Prefix' }, value: text },
    "self.value.startsWith('/')",
    "['//', '/./', '/../', '%2f', '#'].all(part, !self.value.contains(part))",
    "self.value.matches('^(?:[-A-Za-z0-9/._~]|%[0-9a-fA-F]{2})+$')",
  );
  const backend = object(
    {
      name: text,
      kind: { ...text, default: 'Service' },
      port: { type: 'integer' },
      weight: { type: 'integer' },
    },
    "self.kind != 'Service' || has(self.port)",
    '!format.dns1123Label().validate(self.name).hasValue()',
  );
  const rule = object(
    { path, backends: list(backend), timeout: text, maxBody: text },
    'self.backends.all(a, self.backends.exists_one(b, a.name == b.name))',
    'self.backends.map(each, each.?weight.orValue(0)).sum() == 100',
    "!has(self.timeout) || duration(self.timeout) <= duration('5m')",
    "!has(self.maxBody) || quantity(self.maxBody).isLessThan(quantity('1Gi'))",
  );
  const spec = object(
    { hostnames: list(text), sources: list(text), rules: list(rule) },
    'self.hostnames.all(name, !isIP(name))',
    'self.sources.all(block, isCIDR(block) && cidr(block).prefixLength() >= 8)',
    'self.hostnames == oldSelf.hostnames',
  );
  return testCrd({ kind: 'Route', schema: { type: 'object', properties: { spec } } });
}

function route(index: number) {
  const name = `shop-${index}`;
  const rules = ['/', `/api/v${index}`, '/static'].map((value, at) => ({
    path: { value },
    backends: [90, 10].map((weight) => ({ name: `${name}-${weight}`, port: 8080 + at, weight })),
    timeout: `${1 + (index % 200)}s`,
    maxBody: `${1 + (index % 500)}Mi`,
  }));
  const spec = { hostnames: [`${name}.example.com`], sources: [`10.${index % 256}.0.0/16`], rules };
  return {
    apiVersion: 'example.com/v1',
    kind: 'Route',
    metadata: { name, labels: { app: name } },
    spec,
  };
}

export async function cel() {
  const [ruled, plain] = [true, false].map((hasRules) =>
    save(`crd-${hasRules}.json`, routeCrd(hasRules)),
  );
  await measure([cli, 'generate', ruled!, '--out', join(scratch, 'routes')]);
  const kinds = join(scratch, 'routes.js');
  buildSync({
    entryPoints: [join(scratch, 'routes/example.com/v1.ts')],
    outfile: kinds,
    bundle: true,
    packages: 'external',
    format: 'esm',
    tsconfigRaw: {},
  });
  for (const size of [500, 5000]) {
    const folder = join(scratch, `routes-${size}`);
    for (let index = 0; index < size; index++)
      save(`routes-${size}/${index}.yaml`, formatYaml(route(index)));
    const command = (crd: string) => async () => {
      const sample = await measure([cli, 'validate', folder, '--schema', crd, '-o', 'json']);
      return { ...sample, result: JSON.parse(sample.stdout as string).objects };
    };
    await compare(`Validate a folder of ${size} routes with CEL rules`, ['CPU ms', 'peak MB'], {
      'the command': command(ruled!),
      'the command, CRD without rules': command(plain!),
      'the function': () => work('cel', { folder, kinds, checks: 'cel' }),
      'the function, without CEL': () => work('cel', { folder, kinds, checks: 'schema' }),
      'reading alone': () => work('cel', { folder }),
    });
  }
}
