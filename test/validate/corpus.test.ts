import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { itemSegment } from '../../src/fieldpath/element.js';
import { formatPath, type Path } from '../../src/fieldpath/path.js';
import { stringifyExact } from '../../src/internal/exact-json.js';
import { isObject, type JsonObject } from '../../src/internal/json.js';
import { readDocuments } from '../../src/manifest/read-documents.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { readOpenApi } from '../../src/schema/openapi/read-openapi.js';
import { isCrd, type KubeObject, type Resource } from '../../src/schema/resource.js';
import {
  entrySchema,
  itemSchema,
  type Schema,
  type ValidationRule,
} from '../../src/schema/schema.js';
import { compile } from '../../src/validate/cel/compile.js';
import { cel } from '../../src/validate/cel/index.js';
import { validate } from '../../src/validate/verdict.js';
import { type ApiServer, startApiServer } from '../support/api-server.js';
import { describeCluster, installCrd } from '../support/cluster.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { testCrd } from '../support/crd.js';
import { rawRequest } from '../support/raw-request.js';
import { dryRun, inBatches } from './dry-run.js';
import { compareMutations } from './mutations.js';

interface Site {
  parent: JsonObject;
  name: string;
  path: Path;
  parentSchema: Schema;
}

/** The typed fields of a value. List keys are left out, since changing one changes the path. */
function* sitesOf(
  schema: Schema,
  value: unknown,
  path: Path,
  keys: readonly string[] = [],
): Generator<Site> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) {
      yield* sitesOf(
        itemSchema(schema),
        item,
        [...path, itemSegment(schema, item, index)],
        schema.keys,
      );
    }
  } else if (isObject(value)) {
    for (const [name, entry] of Object.entries(value)) {
      const field = entrySchema(schema, name);
      if (!field || field.type === 'any' || keys.includes(name)) continue;
      yield { parent: value, name, path, parentSchema: schema };
      yield* sitesOf(field, entry, [...path, name]);
    }
  }
}

const plants = {
  'wrong type': ({ parent, name, parentSchema }: Site) => {
    parent[name] = entrySchema(parentSchema, name)?.type === 'boolean' ? 'true' : true;
    return name;
  },
  'misspelt field': ({ parent, name }: Site) => {
    const slip = name + name.slice(-1);
    parent[slip] = parent[name];
    delete parent[name];
    return slip;
  },
};

type Ruled = JsonObject & { 'x-kubernetes-validations': ValidationRule[] };

/** The schemas in a CRD that have rules. */
function* ruledSchemasIn(source: unknown): Generator<Ruled> {
  if (typeof source !== 'object' || source === null) return;
  if (Array.isArray((source as Ruled)['x-kubernetes-validations'])) yield source as Ruled;
  for (const each of Object.values(source)) yield* ruledSchemasIn(each);
}

describeCorpus('the corpus manifests', () => {
  describeCluster('on a server that has their CRDs', () => {
    let server: ApiServer;
    let cases: { source: string; resource: Resource; object: KubeObject }[];
    let invalid: typeof cases;
    let ruled: Ruled[];
    const kindOf = ({ apiVersion, kind }: { apiVersion: string; kind: string }) =>
      `${apiVersion} ${kind}`;

    beforeAll(async () => {
      const starting = startApiServer().then((started) => (server = started));
      const read = (folder: string) => {
        const files = readdirSync(corpusPath(folder), { recursive: true, encoding: 'utf8' });
        return readDocuments(
          files
            .filter((file) => /\.(ya?ml|json)$/.test(file))
            .sort()
            .map((file) => corpusPath(folder, file)),
        );
      };
      const [manifests, refused, crds] = await Promise.all([
        read('manifests'),
        read('invalid'),
        read('crds'),
      ]).finally(() => starting);
      const builtIn = readOpenApi([
        JSON.parse((await rawRequest(server.access, 'GET', '/openapi/v2')).text),
      ]);
      const kinds = new Map(builtIn.resources.map((resource) => [kindOf(resource), resource]));
      const used = new Set(
        [...manifests, ...refused].map(({ value }) => kindOf(value as unknown as KubeObject)),
      );
      await inBatches(crds.map(({ value }) => value).filter(isCrd), async (crd) => {
        const resources = readCrd(crd).filter((resource) => used.has(kindOf(resource)));
        for (const resource of resources) kinds.set(kindOf(resource), resource);
        if (resources.length > 0) await installCrd(crd as never, server.access);
      });
      const toCase = ({ value, source }: (typeof manifests)[number]) => {
        const object = value as unknown as KubeObject;
        const resource = kinds.get(kindOf(object));
        if (!resource) throw new Error(`${source}: no schema for ${kindOf(object)}`);
        if (object.metadata?.namespace) object.metadata.namespace = 'default';
        return { source, resource, object };
      };
      cases = manifests.map(toCase);
      invalid = refused.map(toCase);
      ruled = crds.flatMap(({ value }) => [...ruledSchemasIn(value)]);
    }, 400_000);
    afterAll(() => server?.stop());

    it.each(['full', 'apply'] as const)(
      'are never refused as %s when the server takes them',
      async (as) => {
        const falseRefusals: unknown[] = [];
        const counts = {
          documents: cases.length,
          accepted: 0,
          refusedByBoth: 0,
          refusedByServerOnly: 0,
        };
        await inBatches(cases, async ({ source, resource, object }) => {
          const { status } = await dryRun(server.access, resource, object, as);
          const issues = validate(resource, object, { as, cel });
          if (status < 300 && issues.length > 0) falseRefusals.push({ source, issues });
          counts[
            status < 300 ? 'accepted' : issues.length > 0 ? 'refusedByBoth' : 'refusedByServerOnly'
          ]++;
        });
        console.log(as, JSON.stringify(counts));
        expect(falseRefusals).toEqual([]);
        expect(counts.accepted).toBeGreaterThan(0.9 * cases.length);
      },
    );

    it('have no CEL rule with syntax or a function that is unknown here', () => {
      const all = ruled.flatMap((schema) => schema['x-kubernetes-validations']);
      const rules = new Set(
        all.flatMap(({ rule, messageExpression = rule }) => [rule, messageExpression]),
      );
      console.log('distinct rules', rules.size);
      for (const rule of rules) expect(() => compile(rule), rule).not.toThrow();
      expect(rules.size).toBeGreaterThan(100);
    });

    it('are refused where their project lists them as invalid', async () => {
      const missed: string[] = [];
      await inBatches(invalid, async ({ source, resource, object }) => {
        expect((await dryRun(server.access, resource, object, 'full')).status).toBe(422);
        if (validate(resource, object, { cel }).length === 0) missed.push(source);
      });
      console.log('invalid', JSON.stringify({ documents: invalid.length, missed: missed.length }));
      expect(missed).toEqual([]);
      expect(invalid.length).toBeGreaterThan(30);
    });

    async function expectSameVerdicts(
      title: string,
      sources: Omit<(typeof cases)[number], 'source'>[],
      usual: number,
    ) {
      const count = Number(process.env.KUBE_APPLY_RUNS ?? usual);
      const seed = Number(process.env.KUBE_APPLY_SEED ?? 15);
      const { tallies, ...found } = await compareMutations(server.access, sources, count, seed);
      console.log(title, JSON.stringify(tallies), found.missed);
      expect([...found.falseRefusals, ...found.unevaluated]).toEqual([]);
      const { create, update } = tallies;
      expect(create.caught + update.caught).toBeGreaterThanOrEqual(
        0.99 * (create.refused + update.refused),
      );
      for (const { refused, accepted } of [create, update])
        expect(Math.min(refused, accepted)).toBeGreaterThan(count / 20);
    }

    it(
      "get the server's verdict once mutated, as creates and as updates",
      () => expectSameVerdicts('mutations', cases, 800),
      3_600_000,
    );

    // Many rules belong to kinds or fields that no manifest uses.
    it("get the server's verdict on made-up values under each small schema with rules", async () => {
      const small = ruled.filter(
        (schema) =>
          !('metadata' in Object(schema.properties)) && stringifyExact(schema).length < 10_000,
      );
      const distinct = new Map(
        small.map(({ default: _, ...schema }) => [
          JSON.stringify(schema['x-kubernetes-validations']),
          schema,
        ]),
      );
      const spec = Object.fromEntries(
        Array.from(distinct.values(), (schema, index) => [`field${index}`, schema]),
      );
      const crd = testCrd({ spec });
      await installCrd(crd, server.access);
      const object = {
        apiVersion: 'example.com/v1',
        kind: 'Widget',
        metadata: { name: 'w' },
        spec: {},
      };
      await expectSameVerdicts(
        `${distinct.size} schemas`,
        [{ resource: readCrd(crd)[0]!, object }],
        400,
      );
    }, 3_600_000);

    it.each(Object.entries(plants))('have a planted %s found at its exact path', (fault, plant) => {
      const picks = fc.sample(fc.noBias(fc.nat()), { seed: 34, numRuns: cases.length });
      const missed = cases.filter(({ resource, object }, index) => {
        const copy = structuredClone(object);
        const sites = [...sitesOf(resource.schema, copy, [])].filter(
          ({ parentSchema }) => fault === 'wrong type' || !entrySchema(parentSchema, '?'),
        );
        const site = sites[picks[index]! % sites.length]!;
        const path = formatPath([...site.path, plant(site)]);
        const wording = fault === 'wrong type' ? 'expected ' : 'unknown field; did you mean';
        return (['full', 'apply'] as const).some(
          (as) =>
            !validate(resource, copy, { as }).some(
              (issue) => issue.path === path && issue.message.startsWith(wording),
            ),
        );
      });
      console.log(fault, JSON.stringify({ planted: cases.length, missed: missed.length }));
      expect(missed.map(({ source }) => source)).toEqual([]);
    });
  });
});
