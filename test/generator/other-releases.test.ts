import { expect, test } from 'vitest';
import { generate, type GenerateOptions } from '../../generator/index.js';
import { startApiServer } from '../support/api-server.js';
import { describeCluster } from '../support/cluster.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { typeErrors } from '../support/emitted.js';
import { serverPrograms } from '../support/programs.js';
import { readTree, scratchFolder } from './sources/support.js';

async function generatesAndCompiles(options: Omit<GenerateOptions, 'out'>) {
  const out = scratchFolder();
  const warnings: string[] = [];
  const { files } = await generate({ ...options, out, onWarning: (text) => warnings.push(text) });
  const tree = readTree(out);
  expect(warnings).toEqual([]);
  expect(typeErrors(files.map((path) => [path, tree[path]!]))).toEqual([]);
  return tree;
}

describeCorpus('the published OpenAPI of Kubernetes 1.36', () => {
  test('generates and compiles', async () => {
    const sources = [corpusPath('openapi', 'v1.36-swagger.json')];
    const tree = await generatesAndCompiles({ sources });
    expect(tree['admissionregistration.k8s.io/v1.ts']).toContain('ApplyMutatingAdmissionPolicy');
  });
});

describeCluster('a Kubernetes 1.25 server', () => {
  test('generates and compiles', async ({ skip, onTestFinished }) => {
    const release = '1.25.3';
    skip(!process.env.CI && !serverPrograms(release), `${release} needs micromamba or conda`);
    const server = await startApiServer({ release });
    onTestFinished(server.stop);
    const tree = await generatesAndCompiles({ cluster: server.access });
    expect(tree['autoscaling/v2beta2.ts']).toContain('ApplyHorizontalPodAutoscaler');
    // This release leaves the group out of its OpenAPI v3.
    expect(tree['apiregistration.k8s.io/v1.ts']).toContain('ApplyAPIService');
  });
});
