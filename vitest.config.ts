import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const local = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^#read-pattern$/, replacement: local('src/schema/openapi/read-pattern.ts') },
      { find: /^kube-apply$/, replacement: local('src/index.ts') },
      { find: /^kube-apply\/codegen$/, replacement: local('src/codegen.ts') },
      { find: /^kube-apply\/codegen\/pattern$/, replacement: local('src/schema/pattern.ts') },
      { find: /^kube-apply\/cel$/, replacement: local('src/validate/cel/index.ts') },
      { find: /^kube-apply\/client-node$/, replacement: local('src/client-node.ts') },
      { find: /^kube-apply\/manifest$/, replacement: local('src/manifest/index.ts') },
      { find: /^kube-apply\/generator$/, replacement: local('generator/index.ts') },
      { find: /^kube-apply\/testing$/, replacement: local('src/testing/index.ts') },
      { find: /^kube-apply\/(v1\..*)$/, replacement: local('generated/$1.ts') },
    ],
  },
  test: {
    include: ['test/**/*.test.ts', 'examples/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // No test may find the kubeconfig or the Pod credentials of the machine that runs it.
    env: { KUBECONFIG: local('test/support/no-such-kubeconfig'), KUBERNETES_SERVICE_HOST: '' },
    // Much of the time goes to waiting for servers, so every core gets a worker.
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
