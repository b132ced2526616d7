import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { dirname } from 'node:path';
import { KubeApplyError, ValidationError } from 'kube-apply';
import { startApiServer } from 'kube-apply/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { describeCluster } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { tempFiles } from '../support/mock-server.js';

function isListening(port: number) {
  return new Promise<boolean>((resolve) => {
    const socket = createConnection(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });
}

describe('startApiServer, given wrong input', () => {
  it.each([{ crd: [] }, { release: 'latest' }, { controllerManager: 'true' }])(
    'refuses %j',
    (options) => expect(startApiServer(options as never)).rejects.toThrow(ValidationError),
  );

  it('names a file without a CRD', async () => {
    const file = tempFiles().write('a.yaml', 'apiVersion: v1\nkind: ConfigMap');
    await expect(startApiServer({ crds: [file] })).rejects.toThrow(
      `${file} holds no CustomResourceDefinition`,
    );
  });

  it('names a program that KUBEBUILDER_ASSETS lacks', async () => {
    const { folder } = tempFiles();
    vi.stubEnv('KUBEBUILDER_ASSETS', folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(startApiServer()).rejects.toThrow(`${folder}/etcd`);
  });
});

describeCluster('startApiServer', () => {
  it('serves CRDs from files and objects, keeps its data over a restart, restores it, and cleans up', async () => {
    const crds = [testCrd(), testCrd({ kind: 'Gadget' })];
    const { folder, write } = tempFiles();
    write('widget.json', crds[0]);
    write('kustomization.yaml', 'resources: [widget.json]');
    const server = await startApiServer({ crds: [folder, crds[1]!] });
    onTestFinished(server.stop);
    const client = await server.client({ fieldManager: 'test' });
    const kinds = crds.flatMap((crd) => readCrd(crd));
    for (const kind of kinds) await client.apply(kind, { metadata: { name: 'a' } });

    await server.restart();
    for (const kind of kinds) expect((await client.list(kind)).items).toHaveLength(1);

    const restore = await server.backup();
    await client.delete(kinds[0]!, { name: 'a' });
    await restore();
    expect((await client.list(kinds[0]!)).items).toHaveLength(1);

    await server.stop();
    expect(existsSync(dirname(server.kubeconfig))).toBe(false);
    expect(await isListening(Number(new URL(server.access.server).port))).toBe(false);
  });

  it("rejects with the server's own words for a wrong flag", async () => {
    const started = startApiServer({ flags: ['--no-such-flag'] });
    await expect(started).rejects.toThrow(KubeApplyError);
    await expect(started).rejects.toThrow(/kube-apiserver exited.*no-such-flag/s);
  });

  it('leaves no process and no file when the test process is killed', async () => {
    const child = spawn(process.execPath, ['--import', 'tsx', 'test/support/serve.ts']);
    onTestFinished(() => void child.kill());
    const file = String(await once(child.stdout, 'data'))
      .trim()
      .split('=')[1]!;
    const folder = dirname(file);
    const urls = readFileSync(`${folder}/etcd.log`, 'utf8') + readFileSync(file, 'utf8');
    const ports = [
      ...new Set(urls.match(/(?<=(?:client requests on |https:\/\/)127\.0\.0\.1:)\d+/g)),
    ].map(Number);
    const listening = async () => (await Promise.all(ports.map(isListening))).filter(Boolean);
    expect(await listening()).toHaveLength(2);

    child.kill('SIGKILL');
    await expect.poll(() => existsSync(folder), { timeout: 60_000 }).toBe(false);
    await expect.poll(listening, { timeout: 60_000 }).toEqual([]);
  });
});
