import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { openSession } from '../../../src/client/open-session.js';
import type { Session } from '../../../src/client/session.js';
import { ApiError } from '../../../src/transport/errors.js';
import type { ApiRequest, ApiResponse } from '../../../src/transport/request.js';
import type { ServerAccess } from '../../support/api-server.js';

/** A CRD with one version, whose `spec` has the given properties. */
export function crdOf(group: string, kind: string, spec: object = { size: { type: 'integer' } }) {
  const plural = `${kind.toLowerCase()}s`;
  const properties = { spec: { type: 'object', properties: spec } };
  const schema = { openAPIV3Schema: { type: 'object', properties } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

/** Writes files, as JSON unless they are text. */
export function writeFiles(folder: string, files: Record<string, unknown>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    writeFileSync(join(folder, path), text);
  }
}

/** A folder that lasts for one test. */
export function scratchFolder(files: Record<string, unknown> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'kube-apply-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

/** The text of every file under a folder, by its relative path. */
export function readTree(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
  return Object.fromEntries(
    paths.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]),
  );
}

export function refuse(code: number): never {
  throw new ApiError({ code, reason: 'Test', message: `refused with ${code}` });
}

/** A session for one test that records its paths, and lets the test answer for the server. */
export async function observedSession(
  access: ServerAccess,
  intercept: (path: string) => ApiResponse | Promise<ApiResponse> | undefined = () => undefined,
) {
  const paths: string[] = [];
  const warnings: string[] = [];
  const onWarning = (message: string) => void warnings.push(message);
  const real = await openSession({ ...access, fieldManager: 'test', onWarning });
  onTestFinished(() => real.close());
  const request = async (sent: ApiRequest) => {
    paths.push(String(sent.target));
    return intercept(String(sent.target)) ?? real.request(sent);
  };
  return { session: { ...real, request } as Session, paths, warnings };
}
