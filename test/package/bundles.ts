import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { readManifests } from 'kube-apply/manifest';
import { expect, onTestFinished, test } from 'vitest';
import { lazy } from '../../src/internal/lazy.js';
import { formatYaml } from '../../src/manifest/format-yaml.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { exampleFile, installExampleOperator } from '../support/example-operator.js';
import { certificate, connected, kubeconfigOf, tempFiles } from '../support/mock-server.js';
import { startProxy } from '../transport/proxies.js';
import { projectRoot, run } from './support.js';

const esbuild = join(projectRoot, 'node_modules/.bin/esbuild');
const plainFlags = ['--bundle', '--platform=node', '--format=esm', '--minify'];

/** Copies a file to a folder from which no package can be found. */
function alone(file: string) {
  const files = tempFiles();
  const copy = join(files.folder, 'main.mjs');
  copyFileSync(file, copy);
  for (const name of ['kube-apply', 'js-yaml', 'prom-client']) {
    expect(() => createRequire(copy).resolve(name)).toThrow('Cannot find');
  }
  return files;
}

/** A kubeconfig in YAML, as kubectl writes one, for a new namespace of the shared server. */
async function yamlKubeconfig(more: object = {}) {
  const { server, token, ca } = sharedServer().access;
  const namespace = await createNamespace();
  const cluster = { server, 'certificate-authority-data': btoa(ca), ...more };
  const config = formatYaml(kubeconfigOf(cluster, { token }, { namespace }));
  return { namespace, env: { KUBECONFIG: tempFiles().write('config', config) } };
}

/** The tests of what a program loads and bundles, in a folder where the package is installed. */
export function describeBundles(installed: () => Promise<string>) {
  const plainBundle = lazy(async () => {
    const folder = await installed();
    await run(folder, [esbuild, 'apply-once.mjs', ...plainFlags, '--outfile=out/apply.mjs']);
    return join(folder, 'out/apply.mjs');
  });

  describeCluster('a program that only applies', () => {
    test('loads neither client-node nor the code of other features', async () => {
      const folder = await installed();
      const { env } = await yamlKubeconfig();
      const { stderr } = await run(
        folder,
        ['node', '--import', './log-modules.mjs', 'apply-once.mjs'],
        env,
      );
      expect(stderr).not.toMatch(/node_modules\/(@kubernetes|@marcbachmann|prom-client|re2js)/);

      // Each chunk names its modules in comments.
      const read = (files: string[]) => files.map((file) => readFileSync(file, 'utf8')).join('');
      const chunks = join(folder, 'node_modules/kube-apply/dist/node/bundle');
      const all = read(readdirSync(chunks).map((name) => join(chunks, name)));
      const loaded = read(
        stderr.match(/^file:.*\/dist\/node\/bundle\/.*/gm)!.map((url) => fileURLToPath(url)),
      );
      for (const module of [
        'runtime/reflector.js',
        'runtime/controller.js',
        'runtime/work-queue.js',
        'runtime/metrics.js',
        'applyset/engine.js',
        'validate/cel/',
        'schema/openapi/read-openapi.js',
        'transport/auth/oidc.js',
      ]) {
        const comment = `dist/src/${module}`;
        expect([all.includes(comment), loaded.includes(comment)], module).toEqual([true, false]);
      }
      expect(loaded.length).toBeLessThan(400_000);
    });

    test('bundles into 500 kB with the plain esbuild command', async () => {
      expect(statSync(await plainBundle()).size).toBeLessThanOrEqual(500_000);
    });

    test('runs as a bundle with a kubeconfig', async () => {
      const { namespace, env } = await yamlKubeconfig();
      const printed = await run(alone(await plainBundle()).folder, ['node', 'main.mjs'], env);
      expect(printed).toEqual({ stdout: `${namespace}\n`, stderr: '' });
    });

    test('runs as a bundle in a Pod', async () => {
      const { server, token, ca } = sharedServer().access;
      const { folder, write } = alone(await plainBundle());
      const namespace = await createNamespace();
      for (const [name, content] of Object.entries({ token, 'ca.crt': ca, namespace }))
        write(name, content);
      const { hostname, port } = new URL(server);
      const env = {
        SERVICE_ACCOUNT: folder,
        KUBERNETES_SERVICE_HOST: hostname,
        KUBERNETES_SERVICE_PORT: port,
        POD_NAMESPACE: '',
      };
      const asPod = join(projectRoot, 'test/package/fixtures/as-pod.cjs');
      const { stdout } = await run(folder, ['node', '--require', asPod, 'main.mjs'], env);
      expect(stdout).toBe(`${namespace}\n`);
    });

    test.for(['http', 'https', 'socks5'] as const)(
      'runs as a bundle through a %s proxy',
      async (scheme) => {
        const { folder, write } = alone(await plainBundle());
        const identity = certificate('proxy');
        const proxy = await startProxy(scheme, Number(new URL(sharedServer().access.server).port), {
          identity,
        });
        const { namespace, env } = await yamlKubeconfig({ 'proxy-url': proxy.url });
        const { stdout } = await run(folder, ['node', 'main.mjs'], {
          ...env,
          SSL_CERT_FILE: write('ca', identity.cert),
        });
        expect([stdout, proxy.asked.length]).toEqual([`${namespace}\n`, 1]);
      },
    );
  });

  describeCluster("a pattern in a cluster's schema", () => {
    test('is checked before the write when installed, and by the server in a bundle', async () => {
      const folder = await installed();
      const code = {
        type: 'string',
        pattern: '^a',
        not: { pattern: 'z' },
        oneOf: [{ pattern: 'b' }, { pattern: 'c' }],
      };
      const crd = testCrd({ group: `${uniqueName('bundle')}.example.com`, spec: { code } });
      await installCrd(crd);
      await run(folder, [esbuild, 'apply-codes.mjs', ...plainFlags, '--outfile=out/codes.mjs']);
      const { env } = await yamlKubeconfig();
      const args = [`${crd.spec.group}/v1`, 'ab', 'xb'];
      const unbundled = await run(folder, ['node', 'apply-codes.mjs', ...args], env);
      const bundled = await run(
        alone(join(folder, 'out/codes.mjs')).folder,
        ['node', 'main.mjs', ...args],
        env,
      );
      expect([unbundled.stdout, bundled.stdout]).toEqual([
        'applied\nValidationError\n',
        'applied\nApiError\n',
      ]);
    });
  });

  describeCluster('the command that the docs give for an operator', () => {
    /** Runs it, as it is written there, in a folder that holds `src/main.ts`. */
    async function bundleIn(project: string) {
      const docs = readFileSync(join(projectRoot, 'docs/bundling.md'), 'utf8');
      const [, flags] = /^npx esbuild (src\/main\.ts[^`]*--banner[^`]*)```/m.exec(docs)!;
      await run(project, ['sh', '-c', `"$0" ${flags}`, esbuild]);
      return alone(join(project, 'dist/main.mjs'));
    }

    test('bundles the example operator, which then reconciles', async () => {
      const project = join(await installed(), 'operator');
      cpSync(exampleFile('src'), join(project, 'src'), { recursive: true });
      const { folder } = await bundleIn(project);
      const { access } = sharedServer();
      const KUBECONFIG = join(folder, 'kubeconfig');
      await installExampleOperator(access, KUBECONFIG);
      const operator = spawn(process.execPath, ['main.mjs'], {
        cwd: folder,
        env: { KUBECONFIG, PORT: '0', LISTEN_ADDRESS: '127.0.0.1' },
      });
      onTestFinished(() => void operator.kill('SIGKILL'));
      const died = Promise.all([
        text(operator.stderr),
        once(operator, 'exit'),
        text(operator.stdout),
      ]);

      const admin = await connected({ ...access, namespace: await createNamespace() });
      const samples = await readManifests(exampleFile('samples'));
      for (const sample of samples) await admin.applyManifest(sample);
      const Cache = await admin.resource('caches.example.com');
      const { name } = samples.find(({ kind }) => kind === 'Cache')!.metadata!;
      const reconciled = admin.waitFor(Cache, { name: name! }, (cache) => 'status' in cache, {
        timeoutMs: 120_000,
      });
      expect(await Promise.race([reconciled, died])).toHaveProperty('status.conditions');
    });

    test('bundles kube-apply/client-node', async () => {
      const project = join(await installed(), 'with-client-node');
      cpSync(join(await installed(), 'read-version.ts'), join(project, 'src/main.ts'));
      const { stdout } = await run(
        (await bundleIn(project)).folder,
        ['node', 'main.mjs'],
        (await yamlKubeconfig()).env,
      );
      expect(stdout).toMatch(/^v1\.\d+/);
    });
  });
}
