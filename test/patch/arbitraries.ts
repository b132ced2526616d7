import fc from 'fast-check';
import type { Deployment } from 'kube-apply/v1.34/apps/v1';
import { cloneJson } from '../../src/internal/json.js';
import { deployment } from './samples.js';

// Few names, so that objects and patches often meet.
const names = ['a', 'b', 'c', 'd', 'e'];
const word = fc.constantFrom('x', 'y', 'z');
const some = <Item>(items: Item[], minLength = 0) => fc.shuffledSubarray(items, { minLength });
const maybe = <Value>(value: fc.Arbitrary<Value>) => fc.option(value, { nil: undefined, freq: 2 });
const orNull = <Value>(value: fc.Arbitrary<Value>) => maybe(fc.option(value, { freq: 5 }));
const textMap = <Value>(value: fc.Arbitrary<Value>, minKeys = 0) =>
  fc.dictionary(fc.constantFrom(...names), value, { minKeys, maxKeys: 3, noNullPrototype: true });
const ports = [81, 82, 83, 84];
const finalizers = names.map((name) => `example.com/${name}`);

function keyed(key: string, keys: unknown[], rest: fc.Arbitrary<object>, minLength = 0) {
  return some(keys, minLength).chain((chosen) =>
    fc.tuple(...chosen.map((value) => rest.map((fields) => ({ [key]: value, ...fields })))),
  );
}

const volumeSource = fc.oneof(
  fc.constant({ emptyDir: {} }),
  word.map((secretName) => ({ secret: { secretName } })),
);

const container = fc.record({
  image: word,
  args: maybe(fc.array(word, { minLength: 1, maxLength: 3 })),
  env: maybe(keyed('name', names, fc.record({ value: word }), 1)),
  ports: maybe(keyed('containerPort', ports, fc.record({ hostIP: maybe(fc.constant('::1')) }), 1)),
});

/** Valid Deployments with merged, nested, scalar and atomic lists. */
export const deployments: fc.Arbitrary<Deployment> = fc
  .record({
    labels: textMap(word, 1),
    finalizers: maybe(some(finalizers, 1)),
    containers: keyed('name', names, container, 3),
    volumes: maybe(keyed('name', names, volumeSource, 1)),
    nodeSelector: textMap(word, 1),
    tolerations: maybe(keyed('key', names, fc.constant({}), 1)),
  })
  .map(({ labels, finalizers, ...pod }) => {
    const object = deployment();
    Object.assign(object.metadata, { labels, finalizers });
    Object.assign(object.spec!.template, { spec: pod });
    return cloneJson(object);
  });

/** The entries that patch one merged list: changes, deletions, a replacement, or an order. */
function listPatch(field: string, key: string, keys: unknown[], change: fc.Arbitrary<object>) {
  const entry = fc.oneof({ weight: 3, arbitrary: change }, fc.constant({ $patch: 'delete' }));
  const named = (item: object) => ({ [key]: (item as Record<string, unknown>)[key] });
  const ordered = fc
    .tuple(keyed(key, keys, entry, 1), fc.array(fc.boolean(), { minLength: 5, maxLength: 5 }))
    .map(([items, inPatch]) => {
      const given = items.filter((_, index) => inPatch[index]);
      return {
        [field]: given.length > 0 ? given : undefined,
        [`$setElementOrder/${field}`]: items.filter((item) => !('$patch' in item)).map(named),
      };
    });
  return fc.oneof(
    { weight: 2, arbitrary: fc.constant({}) },
    { weight: 4, arbitrary: keyed(key, keys, entry, 1).map((items) => ({ [field]: items })) },
    { weight: 4, arbitrary: ordered },
    keyed(key, keys, change, 1).map((items) => ({ [field]: [...items, { $patch: 'replace' }] })),
  );
}

const merged = (...parts: fc.Arbitrary<object>[]) =>
  fc.tuple(...parts).map((objects): object => Object.assign({}, ...objects));

const mapPatch = fc.oneof(
  { weight: 3, arbitrary: orNull(textMap(fc.option(word))) },
  textMap(word).map((entries) => ({ ...entries, $patch: 'replace' })),
  fc.constant({ $patch: 'delete' }),
  textMap(word).map((entries) => ({ ...entries, $retainKeys: [...Object.keys(entries), 'a'] })),
);

const finalizersPatch = fc
  .tuple(some(finalizers, 1), fc.nat(5), fc.constantFrom('add', 'delete', 'order', 'all', 'none'))
  .map(([values, cut, kind]) => {
    const [kept, deleted] = [values.slice(0, cut + 1), values.slice(cut + 1)];
    return {
      finalizers: kind === 'add' ? values : kind === 'all' ? kept.slice(0, 1) : undefined,
      '$deleteFromPrimitiveList/finalizers':
        kind === 'delete' ? values : kind === 'all' ? deleted : undefined,
      '$setElementOrder/finalizers': kind === 'order' || kind === 'all' ? kept : undefined,
    };
  });

const containerPatch = merged(
  fc.record({ image: word, args: orNull(fc.array(word, { maxLength: 2 })) }),
  fc.oneof(
    { weight: 2, arbitrary: fc.constant({}) },
    fc.constant({ env: null }),
    listPatch('env', 'name', names, fc.record({ value: orNull(word) })),
    listPatch('ports', 'containerPort', ports, fc.record({ hostIP: orNull(fc.constant('::2')) })),
  ),
);

const volumePatch = fc.oneof(
  volumeSource.map((source) => ({ ...source, $retainKeys: ['name', ...Object.keys(source)] })),
  {
    weight: 4,
    arbitrary: volumeSource.map((source) => ({ emptyDir: null, secret: null, ...source })),
  },
);

/** Strategic merge patches for `deployments`, with every directive. */
export const strategicPatches: fc.Arbitrary<object> = fc
  .record({
    metadata: merged(fc.record({ labels: mapPatch }), finalizersPatch),
    spec: fc.record({
      replicas: orNull(fc.nat(3)),
      strategy: maybe(fc.constant({ type: 'Recreate', $retainKeys: ['type'] })),
      template: fc.record({
        spec: merged(
          listPatch('containers', 'name', names, containerPatch),
          listPatch('volumes', 'name', names, volumePatch),
          fc.record({
            nodeSelector: mapPatch,
            tolerations: orNull(keyed('key', names, fc.constant({}))),
          }),
        ),
      }),
    }),
  })
  .map((patch) => cloneJson(patch));
