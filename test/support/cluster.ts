import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { inject } from 'vitest';
import type { ServerAccess } from './api-server.js';
import type { SharedServer } from './global-setup.js';
import { rawRequest } from './raw-request.js';
import { describeIf } from './skip.js';

const shared = inject('server');

/** `describe` for tests that need a real API server; skipped where there is none. */
export const describeCluster = describeIf(shared, 'a real kube-apiserver');

/** The server that test files share. Keep to your own namespaces and CRD groups on it. */
export function sharedServer(): SharedServer {
  if (!shared) throw new Error('No API server is running; use describeCluster.');
  return shared;
}

/** A DNS label that no other test uses. */
export function uniqueName(prefix: string): string {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

export async function createNamespace(access: ServerAccess = sharedServer().access) {
  const name = uniqueName('test');
  const created = await rawRequest(access, 'POST', '/api/v1/namespaces', { metadata: { name } });
  if (created.status !== 201) throw new Error(created.text);
  return name;
}

interface Crd {
  spec: { group: string; names: { plural: string }; versions: { name: string; served: boolean }[] };
}

/** Creates a CRD and waits until its objects are served. */
export async function installCrd(crd: Crd, access: ServerAccess = sharedServer().access) {
  const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
  const created = await rawRequest(access, 'POST', crds, crd);
  if (created.status !== 201) throw new Error(created.text);
  const { group, names, versions } = crd.spec;
  const path = `/apis/${group}/${versions.find(({ served }) => served)?.name}/${names.plural}`;
  while ((await rawRequest(access, 'GET', path)).status !== 200) await sleep(50);
}
