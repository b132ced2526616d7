import { readFileSync } from 'node:fs';
import type { TestProject } from 'vitest/node';
import { type ApiServer, startApiServer } from './api-server.js';
import { serverPrograms } from './programs.js';

export type SharedServer = Pick<ApiServer, 'access' | 'kubeconfig'>;

declare module 'vitest' {
  interface ProvidedContext {
    server: SharedServer | undefined;
  }
}

/** Starts the API server that test files share, or finds the one from `npm run test:server`. */
export default async function setup(project: TestProject) {
  if (!process.env.KUBE_APPLY_CORPUS) {
    console.warn('SKIPPED: the tests on outside files, since KUBE_APPLY_CORPUS is not set.');
  }
  const running = process.env.KUBE_APPLY_TEST_SERVER;
  if (running) {
    project.provide('server', JSON.parse(readFileSync(running, 'utf8')));
    return undefined;
  }
  if (!serverPrograms()) {
    const remedy = 'Set KUBEBUILDER_ASSETS, or install micromamba or conda.';
    if (process.env.CI) throw new Error(`There is no kube-apiserver to test against. ${remedy}`);
    console.warn(`SKIPPED: every test against a real kube-apiserver. ${remedy}`);
    return undefined;
  }
  const { access, kubeconfig, stop } = await startApiServer();
  project.provide('server', { access, kubeconfig });
  return stop;
}
