// Seeded mutations of real manifests, each judged both by a server and by `validate`.
import fc from 'fast-check';
import { formatIssue } from '../../src/internal/errors.js';
import { isObject, type JsonObject } from '../../src/internal/json.js';
import type { KubeObject, Resource } from '../../src/schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../../src/schema/schema.js';
import { cel } from '../../src/validate/cel/index.js';
import { validate, type ValidateOptions } from '../../src/validate/verdict.js';
import type { ServerAccess } from '../support/api-server.js';
import { createNamespace } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';
import { collectionPath, inBatches } from './dry-run.js';

interface Site {
  schema: Schema;
  value: unknown;
  /** The texts that the rules at and above the site mention. */
  words: string[];
  replace(value: unknown): void;
}

const texts = [
  '',
  'a',
  'a',
  'b',
  'A_b',
  '-a',
  'a.b',
  'a b',
  '*',
  '*.a.com',
  '/',
  '/a/../b',
  '//',
  'a/b',
  '80',
  '50%',
  '0s',
  '1ms',
  '10s',
  '1h',
  '1Gi',
  '10.0.0.1',
  '10.0.0.0/8',
  '::1',
  'https://a.com',
  'oci://a/b',
  'http://a b',
  '2025-01-31T12:00:00Z',
  'é',
  'a'.repeat(64),
  'a'.repeat(254),
];
const numbers = [-1, 0, 0, 1, 1, 2, 100, 101, 301, 65535, 65536, 2 ** 31];
const strays = [null, true, 1, 1.5, 'a', [], {}];
/** Changing these makes the request one for another object, or another version of it. */
const addressFields =
  /^(apiVersion|kind|metadata\.(namespace|uid|resourceVersion|managedFields|generation|(creation|deletion).*))$/;

class Mutator {
  private readonly choices: number[];

  constructor(choices: number[]) {
    this.choices = choices;
  }

  pick<Item>(items: readonly Item[]): Item {
    const choice = this.choices.shift()!;
    this.choices.push(choice + 1);
    return items[choice % items.length]!;
  }

  /** A value of a schema's type, with its required fields and a few others. */
  sample(schema: Schema, words: string[], depth = 0): unknown {
    if (schema.enum) return this.pick(schema.enum);
    const near = [...words, ...wordsOf(schema)];
    const text = () => this.pick(this.pick([texts, ['a', 'b'], near.length > 0 ? near : texts]));
    const bounds = [schema.minimum, schema.maximum].flatMap((bound) =>
      bound !== undefined && Math.abs(bound) < 1e15 ? [bound - 1, bound, bound + 1] : [],
    );
    switch (schema.type) {
      case 'boolean':
        return this.pick([true, false]);
      case 'integer':
      case 'number':
        return this.pick([...numbers, ...bounds]);
      case 'int-or-string':
        return this.pick([text(), this.pick(numbers)]);
      case 'list':
        return Array.from({ length: this.pick([1, 1, 2]) }, () =>
          this.sample(itemSchema(schema), near, depth + 1),
        );
      case 'object': {
        if (schema.values) return { [text()]: this.sample(schema.values, near, depth + 1) };
        const fields = [...(schema.fields?.() ?? [])];
        const extra =
          depth < 3 && fields.length > 0 ? [this.pick(fields)[0], this.pick(fields)[0]] : [];
        const chosen = fields.filter(
          ([name]) => schema.required?.includes(name) || extra.includes(name),
        );
        return Object.fromEntries(
          chosen.map(([name, field]) => [name, this.sample(field, near, depth + 1)]),
        );
      }
      default:
        return text();
    }
  }

  /** Makes one change, more often than not where a rule may notice. */
  mutate(root: Schema, object: JsonObject, reaches: (path: string) => boolean): void {
    const all = [...sitesOf(root, object, '', [], reaches)];
    const ruled = all.filter(
      ({ schema, words }) =>
        words.length > 0 ||
        [schema, ...(schema.fields?.().values() ?? [])].some(
          ({ validations }) => validations?.length,
        ),
    );
    const { schema, value, words, replace } = this.pick(
      this.pick([all, ruled.length > 0 ? ruled : all]),
    );
    const changes = [
      () => this.sample(schema, words),
      () => this.sample(schema, words),
      () => undefined,
    ];
    if (Array.isArray(value) && value.length > 0) {
      const added = () => [...value, this.sample(itemSchema(schema), words)];
      changes.push(
        () => [...value, structuredClone(this.pick(value))],
        () => value.toReversed(),
        () => value.slice(1),
        added,
      );
    } else if (isObject(value)) {
      const grown = () => ({
        ...value,
        ...(this.sample({ ...schema, required: [] }, words) as object),
      });
      changes.push(grown, grown, grown, grown);
    }
    // The server stores a list in place of a string that has a format. We refuse that on purpose.
    const wrong = schema.format ? strays.filter((stray) => !Array.isArray(stray)) : strays;
    const slip = () => (isObject(value) ? { ...value, unknown: 1 } : this.pick(wrong));
    replace(structuredClone(this.pick([...changes, ...changes, slip])()));
  }
}

function wordsOf({ validations = [] }: Schema): string[] {
  return validations.flatMap(({ rule }) =>
    Array.from(rule.matchAll(/['"]([^'"]*)['"]/g), (match) => match[1]!),
  );
}

function* sitesOf(
  schema: Schema,
  parent: unknown,
  path: string,
  above: string[],
  reaches: (path: string) => boolean,
): Generator<Site> {
  if (typeof parent !== 'object' || parent === null) return;
  const words = [...above, ...wordsOf(schema)];
  const names = new Set(Object.keys(parent));
  if (path === '' || path === 'metadata')
    for (const name of schema.fields?.().keys() ?? []) names.add(name);
  for (const name of names) {
    const at = path ? `${path}.${name}` : name;
    if (addressFields.test(at) || !reaches(at)) continue;
    const own = Array.isArray(parent)
      ? itemSchema(schema)
      : (entrySchema(schema, name) ?? anySchema);
    const value = (parent as JsonObject)[name];
    const replace = (next: unknown) => {
      if (next === undefined && Array.isArray(parent)) parent.splice(Number(name), 1);
      else (parent as JsonObject)[name] = next;
    };
    if (at !== 'metadata') yield { schema: own, value, words, replace };
    yield* sitesOf(own, value, at, words, reaches);
  }
}

/** The paths that the mutations of each kind of write reach. */
const writes = {
  create: (path: string) => !path.startsWith('status'),
  update: (path: string) => !path.startsWith('status') && path !== 'metadata.name',
  status: (path: string) => path.startsWith('status'),
  builtIn: (path: string) => !path.startsWith('status'),
};

export async function compareMutations(
  access: ServerAccess,
  cases: readonly { resource: Resource; object: KubeObject }[],
  count: number,
  seed: number,
) {
  const namespace = await createNamespace(access);
  const send = (method: string, resource: Resource, rest: string, body: unknown) =>
    rawRequest(access, method, collectionPath(resource, namespace) + rest, body);
  const sources = cases.map(({ resource, object }, index) => ({
    resource,
    object: { ...object, metadata: { ...object.metadata, namespace: undefined } },
    stored: undefined as KubeObject | undefined,
    index,
  }));
  await inBatches(
    sources.filter(({ resource }) => resource.custom),
    async (source) => {
      const { resource, object, index } = source;
      const metadata = { ...object.metadata, name: `${namespace}-${index}` };
      const { status, json } = await send('POST', resource, '', { ...object, metadata });
      if (status === 201) source.stored = json;
    },
  );
  const custom = sources.filter(({ stored }) => stored);
  const pools = {
    create: custom,
    update: custom,
    status: custom.filter(({ resource }) => resource.subresources.includes('status')),
    builtIn: sources.filter(({ resource }) => !resource.custom),
  };

  const turns = (
    ['create', 'create', 'create', 'update', 'update', 'update', 'status', 'builtIn'] as const
  ).filter((write) => pools[write].length > 0);

  const tally = () => ({ accepted: 0, refused: 0, caught: 0, onlyByCel: 0 });
  const tallies = { create: tally(), update: tally(), status: tally(), builtIn: tally() };
  const found = {
    missed: [] as string[],
    falseRefusals: [] as string[],
    unevaluated: [] as string[],
  };
  const choices = fc.noBias(fc.array(fc.nat(), { minLength: 60, maxLength: 60 }));
  await inBatches(fc.sample(choices, { seed, numRuns: count }), async (numbers) => {
    const mutator = new Mutator(numbers);
    const write = mutator.pick(turns);
    const { resource, object, stored } = mutator.pick(pools[write]);
    const previous = write === 'update' || write === 'status' ? stored : undefined;
    const draft = structuredClone(previous ?? object) as unknown as JsonObject;
    for (let left = mutator.pick([1, 1, 2]); left > 0; left--)
      mutator.mutate(resource.schema, draft, writes[write]);
    const body = JSON.stringify(draft);

    const target = previous
      ? `/${previous.metadata.name}${write === 'status' ? '/status' : ''}`
      : '';
    const { status, json } = await send(
      previous ? 'PUT' : 'POST',
      resource,
      `${target}?dryRun=All&fieldValidation=Strict`,
      body,
    );
    if (status === 429 || status > 500) throw new Error(json?.message);
    const options: ValidateOptions = {
      as: 'full',
      previous,
      part: write === 'status' ? 'status' : 'main',
    };
    const onUnevaluated: ValidateOptions['onUnevaluated'] = ({ message }) =>
      found.unevaluated.push(message);
    const [issue] = validate(resource, JSON.parse(body), { ...options, cel, onUnevaluated });
    if (status < 300) {
      tallies[write].accepted++;
      // A dry run allocates no node port, so it passes any number that a real write refuses.
      if (issue && !issue.path.endsWith('.nodePort'))
        found.falseRefusals.push(`${write} ${resource.kind}: ${formatIssue(issue)}`);
      return;
    }
    tallies[write].refused++;
    if (issue) tallies[write].caught++;
    else if (resource.custom) found.missed.push(`${write}: ${json.message.slice(0, 400)}`);
    if (issue && validate(resource, JSON.parse(body), options).length === 0)
      tallies[write].onlyByCel++;
  });
  return { tallies, ...found };
}
