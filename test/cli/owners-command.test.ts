import { expect, describe, it } from 'vitest';
import { parseDocuments } from '../../src/manifest/parse-documents.js';
import { drawOwners } from '../../src/ownership/draw-owners.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';
import { runCli } from '../support/run-cli.js';

const port = 'k:{"port":53,"protocol":"TCP"}';
const entry = (manager: string, fieldsV1: Record<string, unknown>, more = {}) => ({
  manager,
  operation: 'Apply',
  apiVersion: 'v1',
  fieldsV1,
  ...more,
});
const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: {
    name: 'dns',
    finalizers: ['a/b'],
    annotations: { on: 'two\nlines\u001b[31m\u009b' },
    managedFields: [
      entry('operator', {
        'f:spec': { 'f:selector': {}, 'f:ports': { [port]: { '.': {}, 'f:port': {} } } },
      }),
      entry(
        'mesh',
        {
          'f:metadata': { 'f:finalizers': { 'v:"a/b"': {} } },
          'f:spec': { 'f:selector': {}, 'f:ports': { [port]: { 'f:name': {} } } },
        },
        { operation: 'Update' },
      ),
    ],
  },
  spec: {
    ports: [
      { name: 'dns', port: 53, protocol: 'TCP' },
      { port: 53, protocol: 'UDP' },
    ],
    selector: { app: 'dns' },
  },
};

const drawing = String.raw`apiVersion: v1
kind: Service
metadata:
  name: dns
  finalizers:
  - a/b        # mesh (update)
  annotations:
    "on": "two\nlines\e[31m\x9B"
spec:
  ports:
  -            # operator
    name: dns  # mesh (update)
    port: 53   # operator
    protocol: TCP
  - port: 53
    protocol: UDP
  selector:    # operator, mesh (update)
    app: dns
`;

describe('kube-apply owners', () => {
  it('draws a file as YAML that still holds the object', async () => {
    expect(await runCli(['owners', '-'], { stdin: JSON.stringify(service) })).toEqual({
      code: 0,
      stdout: drawing,
      stderr: '',
    });
    const { managedFields, ...metadata } = service.metadata;
    expect(parseDocuments(drawing, 'drawing')[0]?.value).toEqual({ ...service, metadata });
  });

  it('shows who owns a field that the server does not store', () => {
    const managedFields = [entry('m', { 'f:metadata': { 'f:labels': {} } })];
    const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', managedFields } };
    expect(drawOwners(object)).toContain('  name: a\n  # labels: (absent)  # m\n');
  });

  it('keeps any key or text readable as YAML', () => {
    const data = { 'a\nb': 'c\n', '#': ' ', '': [[], [1, [2]], {}], big: 2n ** 60n, none: null };
    const object = { apiVersion: 'a/v1', kind: 'A', metadata: { name: 'a' }, data };
    expect(parseDocuments(drawOwners(object), 'drawing')[0]?.value).toEqual(object);
  });

  it('says how to export an object whose owners were left out', async () => {
    const stdin = JSON.stringify({ ...service, metadata: { name: 'dns' } });
    const run = await runCli(['owners', '-f', '-'], { stdin });
    expect(run).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('--show-managed-fields'),
    });
  });

  it('exits 2 without an object', async () => {
    expect((await runCli(['owners', 'pods'])).code).toBe(2);
  });
});

describeCluster('kube-apply owners on a cluster', () => {
  it('colours the managers and hides the values of a Secret', async () => {
    const { access, kubeconfig } = sharedServer();
    const namespace = await createNamespace();
    const secret = {
      metadata: { name: 's', annotations: { copy: 'hunter2' } },
      stringData: { key: 'hunter2' },
    };
    await rawRequest(
      access,
      'POST',
      `/api/v1/namespaces/${namespace}/secrets?fieldManager=vault`,
      secret,
    );
    const args = ['owners', 'secret/s', '-n', namespace, '--kubeconfig', kubeconfig];
    const { code, stdout } = await runCli(args, { env: { FORCE_COLOR: '1' } });
    expect(code).toBe(0);
    expect(stdout.replace(/ +#/g, ' #')).toContain(
      '  key: (hidden) # \u001b[36mvault (update)\u001b[39m\n',
    );
    expect(stdout).not.toMatch(/hunter|aHVudGVy/);
  });
});
