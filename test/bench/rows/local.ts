// The rows that need no server.
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { testCrd } from '../../support/crd.js';
import { cli, compare, measure, root, save, scratch, work } from '../harness.js';
import { deployment } from '../inputs.js';

const object = deployment('default');
const each = (worker: string, libraries: string[]) =>
  Object.fromEntries(
    libraries.map((library) => [library, () => work(worker, { library, object })]),
  );

export async function build() {
  const libraries = [
    'kube-apply',
    'kube-apply, from a literal',
    'kubernetes-models',
    'client-node',
    'bare literal, copied once',
    'bare literal',
  ];
  await compare('Build and serialise a Deployment', ['per CPU-second'], each('build', libraries));
}

/** CRDs of 1,000 fields each that share no type. A later release tightens one field in fifty. */
function crdList(count: number, release: number) {
  const fields = <Field>(length: number, prefix: string, make: (index: number) => Field) =>
    Object.fromEntries(Array.from({ length }, (_, index) => [`${prefix}x${index}`, make(index)]));
  const items = Array.from({ length: count }, (_, crd) =>
    testCrd({
      kind: `Kind${crd}`,
      spec: fields(20, 'part', (part) => ({
        type: 'object',
        properties: fields(50, `field${crd}x${part}`, (index) => ({
          type: 'string',
          description: `Setting ${index} of part ${part}.`,
          maxLength: index === 0 ? 64 - release : 64,
        })),
      })),
    }),
  );
  return save(`crds-${release}.json`, { apiVersion: 'v1', kind: 'List', items });
}

export async function comparing() {
  const figures = ['CPU ms', 'wall ms', 'peak MB'];
  // The newer side goes first, so that nothing breaks and the command exits 0.
  for (const count of [30, 300]) {
    const sides = [crdList(count, 1), crdList(count, 0)];
    await compare(`Compare ${count} CRDs of 1,000 fields`, figures, {
      'kube-apply compare': async () => {
        const sample = await measure([cli, 'compare', ...sides, '-o', 'json']);
        return { ...sample, result: JSON.parse(sample.stdout as string).changes.length };
      },
      'the compare function': () => work('compare', { sides }),
      'bare: parse both, and find the values that differ': () =>
        work('compare', { sides, bare: true }),
    });
  }
  await compare('Compare two bundled versions', figures, {
    'the compare function': () => work('compare', { sides: ['1.32', '1.36'] }),
  });
}

export async function validate() {
  const figures = ['per CPU-second', 'first use, ms', 'with the import, ms'];
  await compare(
    'Validate a Deployment',
    figures,
    each('validate', ['kube-apply', 'kubernetes-models']),
  );
}

const literal = `{ metadata: { name: 'web' }, spec: { replicas: 3, selector: {}, template: {} } }`;
const programs = {
  build: {
    'kube-apply': `import { ApplyDeployment } from 'kube-apply/v1.34/apps/v1';
      console.log(ApplyDeployment('web').withSpec((spec) => spec.withReplicas(3)).build());`,
    'kubernetes-models': `import { Deployment } from 'kubernetes-models/apps/v1/Deployment';
      console.log(new Deployment(${literal}).toJSON());`,
  },
  apply: {
    'kube-apply': `import { connect } from 'kube-apply';
      import { ApplyDeployment } from 'kube-apply/v1.34/apps/v1';
      const client = await connect({ fieldManager: 'bench' });
      await client.apply(ApplyDeployment('web').withSpec((spec) => spec.withReplicas(3)));`,
    'client-node': `import { KubeConfig, KubernetesObjectApi, type V1Deployment } from '@kubernetes/client-node';
      const config = new KubeConfig();
      config.loadFromDefault();
      const body: V1Deployment = ${literal};
      await KubernetesObjectApi.makeApiClient(config).patch(body);`,
  },
};

/** The size of the entry chunk and of the chunks that it imports at once. */
function bundled(code: string) {
  const { metafile } = buildSync({
    entryPoints: [save('entry.ts', code)],
    absWorkingDir: scratch,
    outdir: 'bundle',
    ...{ bundle: true, minify: true, splitting: true, metafile: true, write: false },
    ...({ format: 'esm', platform: 'node', tsconfigRaw: {}, logLevel: 'error' } as const),
  });
  const loaded = new Set(['bundle/entry.js']);
  let bytes = 0;
  for (const path of loaded) {
    const chunk = metafile!.outputs[path]!;
    bytes += chunk.bytes;
    for (const next of chunk.imports)
      if (!next.external && next.kind === 'import-statement') loaded.add(next.path);
  }
  return { kB: bytes / 1000, result: loaded.size };
}

export async function chunks() {
  for (const [name, sources] of Object.entries(programs)) {
    const contenders = Object.entries(sources).map(([library, code]) => [
      library,
      async () => bundled(code),
    ]);
    await compare(`Minified bundle: ${name}`, ['kB'], Object.fromEntries(contenders), {
      sameResult: false,
      runs: 1,
    });
  }
}

export async function typecheck() {
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    noEmit: true,
    skipLibCheck: true,
    types: ['node'],
  };
  const check = (code: string) => async () => {
    save('consumer/main.ts', code);
    const project = save('consumer/tsconfig.json', { compilerOptions });
    const sample = await measure([join(root, 'node_modules/typescript/bin/tsc'), '-p', project]);
    return { ...sample, result: sample.stdout };
  };
  await compare('Type-check a small program', ['CPU ms'], {
    'kube-apply, building': check(programs.build['kube-apply']),
    'kube-apply, applying': check(programs.apply['kube-apply']),
    'kubernetes-models, building': check(programs.build['kubernetes-models']),
    'client-node, applying': check(programs.apply['client-node']),
    'empty file': check(''),
  });
}

/** What has no peer, at growing sizes. The bare Map shows how linear work grows on the machine. */
export async function scaling() {
  const features = [
    'a bare Map of the items',
    'builder merge',
    'validate',
    'extract',
    'owners',
    'skipped apply',
    'apply on the fake',
    'merge patch',
    'strategic patch',
    'JSON Patch',
    'createPatch',
  ];
  for (const feature of features) {
    const at = (size: number) => () => work('scaling', { feature, size });
    const sizes = { '1,000 keyed items': at(1000), '10,000': at(10_000), '40,000': at(40_000) };
    await compare(feature, ['CPU ms'], sizes);
  }
}
