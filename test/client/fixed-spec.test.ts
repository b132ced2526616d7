import { execFileSync } from 'node:child_process';
import { ApplyCertificateSigningRequest } from 'kube-apply/v1.34/certificates.k8s.io/v1';
import { ApplyNamespace, Namespace } from 'kube-apply/v1.34/core/v1';
import { expect, test } from 'vitest';
import { rejection, useCluster } from '../ownership/support.js';
import { describeCluster, uniqueName } from '../support/cluster.js';

function newSigningRequest() {
  const args = `req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null -subj /CN=a`;
  return execFileSync('openssl', args.split(' '), { stdio: 'pipe' }).toString('base64');
}

describeCluster('a spec that the server stores only at creation', () => {
  const cluster = useCluster();

  test('can be applied again, but a change is refused and writes nothing', async () => {
    const client = await cluster.client('test');
    const name = uniqueName('fixed');
    const config = ApplyNamespace(name).withSpec({ finalizers: ['example.com/a'] });
    expect((await client.apply(config)).spec?.finalizers).toEqual(['example.com/a', 'kubernetes']);
    const stored = await client.apply(config.withLabels({ step: 'one' }));

    const changed = config.withLabels({ step: 'two' }).withSpec({ finalizers: ['example.com/b'] });
    expect((await rejection(client.apply(changed))).issues).toEqual([
      { path: 'spec.finalizers', message: 'the server ignores changes to the spec of a Namespace' },
    ]);
    expect(await client.get(Namespace, { name })).toEqual(stored);
  });

  test('takes no dry run where it is left out', async () => {
    const client = await cluster.client('test');
    await client.apply(ApplyNamespace(uniqueName('fixed')));
    expect(client.sent).toHaveLength(1);
  });

  test('does not pass a new key off as requested', async () => {
    const client = await cluster.client('test');
    const config = ApplyCertificateSigningRequest(uniqueName('fixed')).withSpec({
      request: newSigningRequest().replace(/.{64}/g, '$&\n'),
      signerName: 'example.com/signer',
      usages: ['client auth'],
      expirationSeconds: 3600,
    });
    await client.apply(config);
    await client.apply(config);
    const error = await rejection(client.apply(config.withSpec({ request: newSigningRequest() })));
    expect(error.issues).toMatchObject([{ path: 'spec.request' }]);
  });

  test('is a warning in a manifest, which kubectl would accept', async () => {
    const client = await cluster.client('test');
    const config = ApplyNamespace(uniqueName('fixed'));
    await client.applyManifest(config.withSpec({ finalizers: ['kubernetes'] }).build());
    expect(client.warnings).toEqual([]);
    await client.applyManifest(config.withSpec({ finalizers: ['example.com/a'] }).build());
    expect(client.warnings).toEqual([
      expect.stringContaining('spec.finalizers: the server ignores'),
    ]);
  });
});
