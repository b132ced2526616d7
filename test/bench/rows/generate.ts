import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ApiServer } from '../../support/api-server.js';
import { rawRequest } from '../../support/raw-request.js';
import { cli, compare, measure, modules, save } from '../harness.js';

const figures = ['CPU ms', 'wall ms', 'peak MB'];
/** Outside the project, whose prettier configuration would otherwise apply. */
const out = join(tmpdir(), `kube-apply-bench-${process.pid}`);
const peer = (name: string) => join(modules, '.bin', name);

/** Runs a generator into an empty folder. Its result is which of the given kinds it declared. */
function generator(kinds: string[], args: string[], prettier = false) {
  return async () => {
    mkdirSync(out);
    if (prettier) writeFileSync(join(out, '.prettierrc'), '{}');
    const sample = await measure(args);
    const files = readdirSync(out, { recursive: true, encoding: 'utf8' });
    const code = files
      .filter((path) => path.endsWith('.ts'))
      .map((path) => readFileSync(join(out, path), 'utf8'))
      .join('');
    rmSync(out, { recursive: true });
    return {
      ...sample,
      result: kinds.filter((kind) => new RegExp(`(class |interface |\\.)${kind}\\b`).test(code)),
    };
  };
}

/** One v3 document for the whole built-in API, since openapi-typescript reads no more than one. */
async function builtInApi({ access }: ApiServer) {
  const get = async (path: string) => JSON.parse((await rawRequest(access, 'GET', path)).text);
  const paths = Object.keys((await get('/openapi/v3')).paths).filter(
    (path) => /^(api\/v1|apis\/.+\/.+)$/.test(path) && !path.includes('example.com'),
  );
  const [first, ...rest] = await Promise.all(paths.map((path) => get(`/openapi/v3/${path}`)));
  for (const { paths, components } of rest) {
    Object.assign(first.paths, paths);
    Object.assign(first.components.schemas, components.schemas);
  }
  return save('openapi.json', first);
}

export async function generate(server: ApiServer) {
  const api = await builtInApi(server);
  const builtIn = ['Pod', 'Deployment', 'Lease'];
  const ours = (source: string) => [cli, 'generate', source, '--out', out];
  await compare('Generate the built-in API', figures, {
    'kube-apply': generator(builtIn, ours(api)),
    'kube-apply with prettier': generator(builtIn, ours(api), true),
    'openapi-typescript': generator(builtIn, [
      peer('openapi-typescript'),
      api,
      '-o',
      join(out, 'api.ts'),
    ]),
  });

  const corpus = process.env.KUBE_APPLY_CORPUS;
  if (!corpus)
    return console.log('SKIPPED: generating from CRDs, since KUBE_APPLY_CORPUS is not set.\n');
  const folder = join(corpus, 'crds/prometheus-operator');
  const texts = readdirSync(folder)
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => readFileSync(join(folder, name), 'utf8').replace(/^---\n/, ''));
  const crds = save('prometheus.yaml', texts.join('\n---\n'));
  const custom = ['Prometheus', 'Alertmanager', 'ScrapeConfig'];
  await compare(`Generate ${texts.length} Prometheus CRDs`, figures, {
    'kube-apply': generator(custom, ours(crds)),
    'kube-apply with prettier': generator(custom, ours(crds), true),
    cdk8s: generator(custom, [
      peer('cdk8s'),
      'import',
      crds,
      '-l',
      'typescript',
      '-o',
      out,
      '--no-save',
      '--no-check-upgrade',
    ]),
    'kubernetes-fluent-client': generator(custom, [
      peer('kubernetes-fluent-client'),
      'crd',
      crds,
      out,
    ]),
    'kubernetes-models': generator(custom, [
      peer('crd-generate'),
      '--input',
      crds,
      '--output',
      out,
    ]),
  });
  await compare('Generate the whole CRD corpus', figures, {
    'kube-apply': generator(custom, ours(join(corpus, 'crds'))),
  });
}
