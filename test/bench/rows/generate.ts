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

interface Setting {
  prettier?: boolean;
  /** A command that fills the folder first, unmeasured. */
  after?: string[];
}

/** Runs a generator. Its result is which of the given kinds the folder then declares. */
function generator(kinds: string[], args: string[], { prettier, after }: Setting = {}) {
  return async () => {
    mkdirSync(out);
    if (prettier) writeFileSync(join(out, '.prettierrc'), '{}');
    if (after) await measure(after);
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

/** Our command in each way that it is used. */
function ours(kinds: string[], source: string) {
  const args = [cli, 'generate', source, '--out', out];
  const again = { prettier: true, after: args };
  return {
    'kube-apply': generator(kinds, args),
    'with prettier': generator(kinds, args, { prettier: true }),
    'with prettier, unchanged': generator(kinds, args, again),
    'with prettier, --check': generator(kinds, [...args, '--check'], again),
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

/** The files of one project in the corpus as one file, since cdk8s reads no folder. */
function joined(folder: string, only: RegExp) {
  const texts = readdirSync(folder)
    .filter((name) => only.test(name))
    .map((name) => readFileSync(join(folder, name), 'utf8').replace(/^---\n/, ''));
  return save('crds.yaml', texts.join('\n---\n'));
}

const projects = [
  {
    title: 'one Flux CRD',
    folder: 'flux',
    only: /gitrepositories/,
    kinds: ['GitRepository'],
    allPeers: true,
  },
  { title: 'the Gateway API', folder: 'gateway-api', kinds: ['Gateway', 'GatewayClass'] },
  {
    title: 'the Prometheus CRDs',
    folder: 'prometheus-operator',
    kinds: ['Prometheus', 'Alertmanager', 'ScrapeConfig'],
    allPeers: true,
  },
];

export async function generate(server: ApiServer) {
  const api = await builtInApi(server);
  const builtIn = ['Pod', 'Deployment', 'Lease'];
  await compare('Generate the built-in API', figures, {
    ...ours(builtIn, api),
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
  for (const { title, folder, only = /\.yaml$/, kinds, allPeers } of projects) {
    const crds = joined(join(corpus, 'crds', folder), only);
    const cdk8s = [
      'import',
      crds,
      '-l',
      'typescript',
      '-o',
      out,
      '--no-save',
      '--no-check-upgrade',
    ];
    await compare(`Generate ${title}`, figures, {
      ...ours(kinds, crds),
      cdk8s: generator(kinds, [peer('cdk8s'), ...cdk8s]),
      ...(allPeers && {
        'kubernetes-fluent-client': generator(kinds, [
          peer('kubernetes-fluent-client'),
          'crd',
          crds,
          out,
        ]),
        'kubernetes-models': generator(kinds, [
          peer('crd-generate'),
          '--input',
          crds,
          '--output',
          out,
        ]),
      }),
    });
  }
  const { 'kube-apply': plain, 'with prettier': formatted } = ours(
    ['Prometheus'],
    join(corpus, 'crds'),
  );
  await compare('Generate the whole CRD corpus', figures, {
    'kube-apply': plain,
    'with prettier': formatted,
  });
}
