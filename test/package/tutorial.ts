import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startApiServer } from 'kube-apply/testing';
import { Deployment } from 'kube-apply/v1.36/apps/v1';
import { ServiceAccount } from 'kube-apply/v1.36/core/v1';
import { Ingress } from 'kube-apply/v1.36/networking.k8s.io/v1';
import { expect, onTestFinished } from 'vitest';
import { kubeconfigOf } from '../support/mock-server.js';
import { projectRoot, run } from './support.js';

/** Saves each file of the tutorial and runs each command, then runs the bundle under its RBAC. */
export async function followTutorial(tarball: string, folder: string) {
  const server = await startApiServer();
  onTestFinished(server.stop);
  mkdirSync(folder);
  cpSync(tarball, join(folder, basename(tarball)));
  const tutorial = readFileSync(join(projectRoot, 'docs/tutorial.md'), 'utf8');
  for (const [, language, code = ''] of tutorial.matchAll(/^```(\w+)\n([^]*?)^```/gm)) {
    if (language === 'sh')
      await run(folder, ['sh', '-ec', code], { KUBECONFIG: server.kubeconfig });
    else if (language !== 'console') {
      const path = join(folder, /^(?:#|\/\/) (\S+)\n/.exec(code)![1]!);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, code);
    }
  }

  const user = await server.client({ fieldManager: 'user' });
  const { token } = (await user.createToken(ServiceAccount, { name: 'site-operator' })).status;
  const cluster = {
    server: server.access.server,
    'certificate-authority-data': btoa(server.access.ca),
  };
  writeFileSync(join(folder, 'kubeconfig'), JSON.stringify(kubeconfigOf(cluster, { token })));
  const operator = spawn(process.execPath, ['operator.mjs'], {
    cwd: join(folder, 'dist'),
    env: { KUBECONFIG: join(folder, 'kubeconfig') },
  });
  onTestFinished(() => void operator.kill('SIGKILL'));
  const [log, exit] = [text(operator.stderr), once(operator, 'exit')];
  const exited = new AbortController();
  void log.then((message) => exited.abort(new Error(`The operator exited: ${message}`)));
  const wait = { signal: exited.signal, timeoutMs: 60_000 };

  const [Site, ref] = [await user.resource('sites'), { name: 'hello' }];
  await user.waitFor(Ingress, ref, () => true, wait);
  const { metadata } = await user.waitFor(Deployment, ref, () => true, wait);
  const counts = { replicas: 1, readyReplicas: 1, updatedReplicas: 1, availableReplicas: 1 };
  const conditions = [
    { type: 'Available', status: 'True' },
    { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
  ];
  await user.applyStatus(Deployment, {
    metadata: ref,
    status: { ...counts, conditions, observedGeneration: metadata.generation },
  });
  await user.patch(Site, ref, { merge: { spec: { host: null } } });
  await user.waitFor(Ingress, ref, 'deleted', wait);
  await user.waitFor(
    Site,
    ref,
    ({ status }) => JSON.stringify(status ?? {}).includes('Serving'),
    wait,
  );

  operator.kill('SIGINT');
  expect(await exit).toEqual([0, null]);
  expect(await log).toBe(
    "Waiting for the Lease operator='site-operator'\nLeading operator='site-operator'\n" +
      "Shutting down operator='site-operator' signal='SIGINT'\n",
  );
}
