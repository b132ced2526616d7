import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { CertificateSigningRequest } from 'kube-apply/v1.34/certificates.k8s.io/v1';
import { ClusterRole } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { expect, test } from 'vitest';
import {
  controllerField,
  rulesOf,
  untrackedPaths,
  whyIgnored,
  withoutIgnoredChanges,
} from '../../src/schema/server-rules.js';
import { describeCluster, sharedServer, uniqueName } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';

// The rows of most kinds are checked against the server in test/testing/kinds.test.ts.

const request = btoa(`-----BEGIN CERTIFICATE REQUEST-----
MIHGMG4CAQAwDDEKMAgGA1UEAwwBYTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IA
BBaadDict3Ve02YALHqhChUhQcJk1wEQbGlaLdKo/WEKuINwaOny3yaYl5iMPiwM
kf+Yi1OQh2kgBLMl278O8LmgADAKBggqhkjOPQQDAgNIADBFAiEA7ZYrulMfHB/Y
Yua5h7B4+Bn7hqqkmjnT2UwzWEmc3c4CICZIankGtcNQTDybB2xKNWl/gAVjI0rY
OBBmyhg6zoF+
-----END CERTIFICATE REQUEST-----
`);

test('a kind of another group does not take the rules of its namesake', () => {
  expect(rulesOf(Deployment).generation).toBe(true);
  expect(rulesOf({ ...Deployment, apiVersion: 'example.com/v1' })).toEqual({});
});

test('the rules of an aggregated ClusterRole belong to a controller', () => {
  expect(controllerField(ClusterRole, { aggregationRule: {}, rules: [] })).toBe('rules');
  expect(controllerField(ClusterRole, { aggregationRule: null, rules: [] })).toBeUndefined();
});

describeCluster('a CertificateSigningRequest on the server', () => {
  test('keeps its first spec, tracks none, and takes metadata with an approval', async () => {
    const resource = CertificateSigningRequest;
    const { apiVersion, kind } = resource;
    const name = uniqueName('rules');
    const apply = async (subresource: string, fields: object) => {
      const path = `/apis/${apiVersion}/${resource.plural}/${name}${subresource}?fieldManager=test`;
      const body = { apiVersion, kind, metadata: { name }, ...fields };
      const reply = await rawRequest(
        sharedServer().access,
        'PATCH',
        path,
        body,
        'application/apply-patch+yaml',
      );
      expect(reply.status, reply.text).toBeLessThan(300);
      return reply.json;
    };
    const spec = { request, signerName: 'example.com/a', usages: ['client auth'] };
    const live = await apply('', { spec });
    const changed = { spec: { ...spec, signerName: 'example.com/b' } };
    const stored = await apply('', changed);
    expect(stored.spec).toEqual(withoutIgnoredChanges(resource, undefined, live, changed).spec);
    expect(JSON.stringify(stored.metadata)).not.toContain('f:spec');
    expect(untrackedPaths(resource)).toContainEqual(['spec']);

    const approved = await apply('/approval', { metadata: { name, labels: { a: 'b' } } });
    expect(approved.metadata.labels).toEqual({ a: 'b' });
    expect(whyIgnored(resource, 'approval', ['metadata', 'labels', 'a'])).toBeUndefined();
    expect(whyIgnored(resource, 'approval', ['spec', 'usages'])).toContain(
      'status.conditions alone',
    );
  });
});
