import { ApplyTokenRequest } from 'kube-apply/v1.34/authentication.k8s.io/v1';
import { CertificateSigningRequest } from 'kube-apply/v1.34/certificates.k8s.io/v1';
import {
  ApplyBinding,
  ApplyEphemeralContainer,
  ApplyPod,
  ApplyServiceAccount,
  Node,
  Pod,
  ServiceAccount,
} from 'kube-apply/v1.34/core/v1';
import { ApplyEviction, ApplyPodDisruptionBudget } from 'kube-apply/v1.34/policy/v1';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { rejection, useCluster } from '../ownership/support.js';
import { describeCluster, sharedServer, uniqueName } from '../support/cluster.js';
import { connected, mockServer, tempFiles } from '../support/mock-server.js';

const pod = (name: string) =>
  ApplyPod(name).withSpec({
    containers: [{ name: 'app', image: 'app:1', resources: { requests: { cpu: '1' } } }],
  });

describeCluster('subresources', () => {
  const cluster = useCluster();

  test('an eviction deletes a Pod, unless it is a dry run or is wrong', async () => {
    const client = await cluster.client('m');
    const { metadata } = await client.apply(pod('evicted'));
    await client.evict(Pod, metadata, {}, { dryRun: true });
    await expect(client.evict(Pod, metadata, { dryRun: true } as never)).rejects.toThrow('dryRun');
    const misspelt = { deleteOptions: { gracePeriod: 1 } };
    await expect(client.evict(Pod, metadata, misspelt as never)).rejects.toThrow('gracePeriod');
    expect(await client.find(Pod, metadata)).toBeDefined();
    await client.evict(Pod, metadata, ApplyEviction().withDeleteOptions({ gracePeriodSeconds: 0 }));
    expect(await client.find(Pod, metadata)).toBeUndefined();
  });

  test('an eviction that a budget blocks is not retried', async () => {
    const attempts: number[] = [];
    const client = await connected({
      ...sharedServer().access,
      namespace: cluster.namespace,
      middleware: [(request, next) => (attempts.push(request.attempt), next(request))],
    });
    const matchLabels = { app: 'guarded' };
    await client.apply(pod('guarded').withLabels(matchLabels));
    await client.applyStatus(ApplyPod('guarded').withStatus({ phase: 'Running' }), { force: true });
    await client.apply(
      ApplyPodDisruptionBudget('b').withSpec({ minAvailable: 1, selector: { matchLabels } }),
    );
    await expect(client.evict(Pod, { name: 'guarded' })).rejects.toMatchObject({ code: 429 });
    expect(new Set(attempts)).toEqual(new Set([1]));
  });

  test('a token is issued, and works', async () => {
    const client = await cluster.client('m');
    const { metadata } = await client.apply(ApplyServiceAccount('robot'));
    const request = ApplyTokenRequest().withSpec({ expirationSeconds: 600 });
    expect(
      (await client.createToken(ServiceAccount, metadata, request)).spec.expirationSeconds,
    ).toBe(600);
    const { token } = (await client.createToken(ServiceAccount, metadata)).status;
    const robot = await connected({ ...sharedServer().access, token });
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    expect((await robot.request({ method: 'POST', path, body: {} })).body).toHaveProperty(
      'status.userInfo.username',
      `system:serviceaccount:${cluster.namespace}:robot`,
    );
  });

  test('a Pod is bound, resized and given an ephemeral container', async () => {
    const client = await cluster.client('m');
    const { metadata } = await client.apply(pod('changed'));
    await client.bind(Pod, metadata, ApplyBinding('changed').withTarget({ name: 'node-1' }));
    const resources = { requests: { cpu: '2' } };
    await client.resize(Pod, metadata, { name: 'app', resources });
    await expect(client.resize(Pod, metadata, { name: 'ap', resources })).rejects.toThrow(
      'no container "ap"',
    );
    await client.addEphemeralContainer(Pod, metadata, { name: 'one', image: 'shell' });
    const two = ApplyEphemeralContainer('two').withImage('shell');
    const { spec } = await client.addEphemeralContainer(Pod, metadata, two);
    expect(spec).toMatchObject({ nodeName: 'node-1', containers: [{ resources }] });
    expect(spec?.ephemeralContainers?.map(({ name }) => name).sort()).toEqual(['one', 'two']);
  });

  test('a signing request is approved or denied, once', async () => {
    const client = await cluster.client('m');
    const args =
      'req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -subj /CN=a';
    const pem = execFileSync('openssl', args.split(' '), {
      cwd: tempFiles().folder,
      stdio: 'pipe',
    });
    const create = async () =>
      client.create(CertificateSigningRequest, {
        metadata: { name: uniqueName('csr') },
        spec: {
          request: pem.toString('base64'),
          signerName: 'example.com/a',
          usages: ['client auth'],
        },
      });
    const [good, bad] = [(await create()).metadata, (await create()).metadata];
    const replaced = client.approve(
      CertificateSigningRequest,
      { ...good, uid: 'earlier' },
      { reason: 'Known' },
    );
    await expect(replaced).rejects.toMatchObject({ code: 404 });
    const approved = await client.approve(CertificateSigningRequest, good, { reason: 'Known' });
    expect(approved.status?.conditions).toMatchObject([
      { type: 'Approved', status: 'True', reason: 'Known' },
    ]);
    expect(await client.approve(CertificateSigningRequest, good, { reason: 'Again' })).toEqual(
      approved,
    );
    const denied = await client.deny(CertificateSigningRequest, bad, { reason: 'Unknown' });
    expect(denied.status?.conditions).toMatchObject([{ type: 'Denied' }]);
    await expect(
      client.approve(CertificateSigningRequest, bad, { reason: 'Late' }),
    ).rejects.toMatchObject({ code: 422 });
  });

  test("logs come from the Pod's kubelet, as text or as lines", async () => {
    let left: Promise<unknown> | undefined;
    const kubelet = await mockServer((response, { request }) => {
      if (!request.url?.includes('follow=true')) return response.end('one\ngröße\nlast');
      left = once(response, 'close');
      response.write('one\ngrö');
      return setTimeout(() => response.write('ße\n\nnever ends'), 20);
    });
    const client = await cluster.client('m');
    const node = await client.create(Node, {
      metadata: { name: uniqueName('node') },
      status: {
        addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
        daemonEndpoints: { kubeletEndpoint: { Port: kubelet.port } },
      },
    });
    const { metadata } = await client.apply(
      pod('logging').withSpec({ nodeName: node.metadata.name }),
    );

    const options = { container: 'app', tailLines: 0, previous: true, sinceTime: new Date(1e12) };
    expect(await client.logs(Pod, metadata, options)).toBe('one\ngröße\nlast');
    expect(decodeURIComponent(kubelet.seen[0]!.request.url!)).toBe(
      `/containerLogs/${cluster.namespace}/logging/app?previous=true&sinceTime=2001-09-09T01:46:40Z&tailLines=0`,
    );
    const lines: string[] = [];
    for await (const line of client.followLogs(Pod, metadata)) if (lines.push(line) === 3) break;
    expect(lines).toEqual(['one', 'größe', '']);
    await left;
    await expect(client.logs(Pod, metadata, { container: 'other' })).rejects.toMatchObject({
      code: 400,
    });
    await client.delete(Node, node.metadata);
  });

  test('a raw request reaches any path, with our errors', async () => {
    const client = await cluster.client('m');
    expect(await client.request({ path: '/version' })).toMatchObject({
      status: 200,
      body: { major: '1' },
    });
    expect(await client.request({ path: '/livez' })).toEqual({
      status: 200,
      body: undefined,
      text: 'ok',
    });
    await expect(client.request({ path: '/nowhere' })).rejects.toMatchObject({
      name: 'ApiError',
      code: 404,
    });
    for (const path of ['version', '//host/a', '/a/../b', '/a/%2E%2e', '/a b', '/a\r\nb', '/a#b']) {
      await expect(client.request({ path })).rejects.toMatchObject({ issues: [{ path: 'path' }] });
    }

    const secrets = `/api/v1/namespaces/${cluster.namespace}/secrets`;
    const body = { metadata: { name: 'raw' }, stringData: { key: 'hunter2-hunter2' } };
    expect((await client.request({ method: 'POST', path: secrets, body })).status).toBe(201);
    const path = `${secrets}/raw`;
    const patch = { method: 'PATCH', path, contentType: 'application/merge-patch+json' } as const;
    const error = await rejection(
      client.request({ ...patch, body: '{"data":{"other":["hunter3-hunter3"]}}' }),
    );
    expect(error.code).toBe(422);
    expect(error.message + JSON.stringify(error)).not.toMatch(/hunter|aHVudGVy/);
    const deletion = { method: 'DELETE', path: `${path}?dryRun=All`, body: {} } as const;
    await expect(client.request(deletion)).rejects.toThrow('deletes for real');
  });
});
