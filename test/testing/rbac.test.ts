import { type Client, connect, runAsLeader, ValidationError } from 'kube-apply';
import { fakeCluster, type PolicyRule, type ScopedRules, startApiServer } from 'kube-apply/testing';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { CertificateSigningRequest } from 'kube-apply/v1.34/certificates.k8s.io/v1';
import { ConfigMap, Namespace, Secret, ServiceAccount } from 'kube-apply/v1.34/core/v1';
import {
  ClusterRole,
  ClusterRoleBinding,
  Role,
  RoleBinding,
} from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { expect, it, onTestFinished } from 'vitest';
import { describeCluster, uniqueName } from '../support/cluster.js';
import { configMap, deployment, failureOf, ref } from './contract.js';

const kinds = [ConfigMap, Deployment, Namespace, Role, RoleBinding, Secret, ServiceAccount];
const rbac = 'rbac.authorization.k8s.io';
const rule = (group: string, resources: string, verbs: string): PolicyRule => ({
  apiGroups: [group],
  resources: resources.split(' '),
  verbs: verbs.split(' '),
});

/** Needs each kind of permission that is not simply the verb of a request. */
async function operate(client: Client) {
  const { uid } = (await client.apply(Deployment, deployment(1))).metadata;
  await client.applyStatus(Deployment, { metadata: ref, status: { replicas: 1 } });
  await client.create(ConfigMap, configMap('a'));
  const owner = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    ...ref,
    uid,
    blockOwnerDeletion: true,
  };
  await client.apply(ConfigMap, { metadata: { ...ref, ownerReferences: [owner] } });
  await client.apply(Role, { metadata: ref, rules: [rule('', 'pods', 'get')] });
  await client.apply(RoleBinding, {
    metadata: ref,
    roleRef: { apiGroup: rbac, kind: 'Role', ...ref },
  });
  const view = { apiGroup: rbac, kind: 'ClusterRole', name: 'system:heapster' };
  await client.apply(RoleBinding, { metadata: { name: 'b' }, roleRef: view });
  await client.find(Namespace, { name: 'none' });
  await client.list(Secret, { allNamespaces: true });
}

async function rulesOfOperator() {
  const cluster = fakeCluster(kinds);
  await operate(cluster.client({ fieldManager: 'operator', namespace: 'shop' }));
  return cluster.rbacRulesByScope();
}

it('gives the rules that requests need, by where they are needed', async () => {
  expect(await rulesOfOperator()).toEqual({
    cluster: [rule('', 'namespaces', 'get'), rule('', 'secrets', 'list')],
    namespaces: {
      shop: [
        rule('', 'configmaps', 'create delete patch'),
        rule('', 'pods', 'get'),
        rule('apps', 'deployments', 'create patch'),
        rule('apps', 'deployments/finalizers', 'update'),
        rule('apps', 'deployments/status', 'patch'),
        { ...rule(rbac, 'clusterroles', 'bind'), resourceNames: ['system:heapster'] },
        rule(rbac, 'rolebindings roles', 'create patch'),
      ],
    },
  });
});

it('keeps clients apart, and counts requests that failed or were cleared', async () => {
  const cluster = fakeCluster([ConfigMap], { objects: [configMap('a')] });
  const [one, other] = ['one', 'other'].map((fieldManager) => cluster.client({ fieldManager }));
  await one!.apply(ConfigMap, { metadata: ref });
  cluster.fail({}, { code: 403 });
  await failureOf(other!.apply(ConfigMap, { metadata: { name: 'b' } }));
  await failureOf(other!.list(Secret));
  cluster.clearRequests();

  expect(cluster.rbacRules(one)).toEqual([rule('', 'configmaps', 'patch')]);
  expect(cluster.rbacRules()).toEqual([
    rule('', 'configmaps', 'create patch'),
    rule('', 'secrets', 'list'),
  ]);
  expect(() => fakeCluster([]).rbacRules(one)).toThrow(ValidationError);
});

it('asks for the special verbs of signers and of aggregated roles', async () => {
  const spec = { signerName: 'example.com/a', request: 'eA==' };
  const { apiVersion, kind } = CertificateSigningRequest;
  const objects = [{ apiVersion, kind, metadata: ref, spec }];
  const cluster = fakeCluster([CertificateSigningRequest, ClusterRole], { objects });
  const client = cluster.client({ fieldManager: 'test' });
  const conditions = [{ type: 'Approved', status: 'True' }];
  const patch = (subresource: 'approval' | 'status', status: object) =>
    client.request({
      method: 'PATCH',
      path: `/apis/${apiVersion}/certificatesigningrequests/a/${subresource}`,
      contentType: 'application/merge-patch+json',
      body: { status },
    });
  await patch('approval', { conditions });
  await patch('status', { certificate: 'eA==' });
  await client.create(ClusterRole, { metadata: ref, aggregationRule: {} });

  const group = 'certificates.k8s.io';
  expect(cluster.rbacRules()).toEqual([
    rule(group, 'certificatesigningrequests/approval certificatesigningrequests/status', 'patch'),
    { ...rule(group, 'signers', 'approve sign'), resourceNames: [spec.signerName] },
    rule(rbac, 'clusterroles', 'create escalate'),
  ]);
});

it('asks for list and watch for an informer', async () => {
  const cluster = fakeCluster([ConfigMap]);
  const client = cluster.client({ fieldManager: 'test' });
  onTestFinished(() => client.close());
  await client.informer(ConfigMap).start();
  await expect.poll(() => cluster.rbacRules()).toEqual([rule('', 'configmaps', 'list watch')]);
});

it('asks for the right to renew a Lease, before the first renewal', async () => {
  const cluster = fakeCluster([]);
  const client = cluster.client({ fieldManager: 'test' });
  let rules;
  await runAsLeader(client, { name: 'a' }, () => (rules = cluster.rbacRules()));
  expect(rules).toEqual([rule('coordination.k8s.io', 'leases', 'create get update')]);
});

describeCluster('on a server that enforces RBAC and owner references', () => {
  it('the rules suffice, and none of their verbs can be left out', async () => {
    const flags = ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'];
    const server = await startApiServer({ flags });
    onTestFinished(server.stop);
    const admin = await server.client({ fieldManager: 'admin' });

    async function operateWith({ cluster, namespaces }: ScopedRules) {
      const name = uniqueName('operator');
      const subjects = [{ kind: 'User', apiGroup: rbac, name }];
      const metadata = { name, namespace: name };
      await admin.apply(Namespace, { metadata: { name } });
      await admin.apply(ClusterRole, { metadata: { name }, rules: cluster });
      await admin.apply(Role, { metadata, rules: namespaces.shop! });
      const roleRef = (kind: string) => ({ apiGroup: rbac, kind, name });
      await admin.apply(ClusterRoleBinding, {
        metadata: { name },
        subjects,
        roleRef: roleRef('ClusterRole'),
      });
      await admin.apply(RoleBinding, { metadata, subjects, roleRef: roleRef('Role') });

      const options = { fieldManager: 'operator', namespace: name, impersonate: { user: name } };
      const client = await connect({ ...server.access, ...options });
      onTestFinished(() => client.close());
      // The authorizer reads roles from a cache of its own.
      const path = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
      const body = { spec: { namespace: name } };
      const granted = async () =>
        JSON.stringify(await client.request({ method: 'POST', path, body }));
      await expect
        .poll(granted, { timeout: 60_000 })
        .toMatch(/"(secrets|namespaces)".*"deployments/);
      await operate(client);
    }

    const { cluster, namespaces } = await rulesOfOperator();
    await operateWith({ cluster, namespaces });
    const withoutOneVerb = (rules: PolicyRule[]) =>
      rules.flatMap((cut) =>
        cut.verbs.map((verb) =>
          rules
            .map((one) => ({ ...one, verbs: one.verbs.filter((v) => one !== cut || v !== verb) }))
            .filter(({ verbs }) => verbs.length > 0),
        ),
      );
    const reduced = [
      ...withoutOneVerb(cluster).map((rules) => ({ cluster: rules, namespaces })),
      ...withoutOneVerb(namespaces.shop!).map((shop) => ({ cluster, namespaces: { shop } })),
    ];
    for (const rules of reduced) {
      expect((await failureOf(operateWith(rules))).code, JSON.stringify(rules)).toBe(403);
    }
  });
});
