import { ControllerRevision, StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { SubjectAccessReview } from 'kube-apply/v1.34/authorization.k8s.io/v1';
import { Job } from 'kube-apply/v1.34/batch/v1';
import { Event, Node, PersistentVolume, Pod, Service } from 'kube-apply/v1.34/core/v1';
import { EndpointSlice } from 'kube-apply/v1.34/discovery.k8s.io/v1';
import { RoleBinding } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import {
  DeviceClass,
  ResourceClaim,
  ResourceClaimTemplate,
  ResourceSlice,
} from 'kube-apply/v1.34/resource.k8s.io/v1';
import { PriorityClass } from 'kube-apply/v1.34/scheduling.k8s.io/v1';
import { CSIDriver, CSINode } from 'kube-apply/v1.34/storage.k8s.io/v1';
import { expect, it } from 'vitest';
import type { Resource } from '../../src/schema/resource.js';
import { validate } from '../../src/validate/verdict.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';
import { dryRun } from './dry-run.js';

const container = { name: 'a', image: 'a' };
const pod = (spec: object, more = {}) => ({
  spec: { containers: [{ ...container, ...more }], ...spec },
});
const labels = { a: 'a' };
const iscsi = { targetPortal: '10.0.0.1:3260', iqn: 'iqn.2001-04.com.example:a' };
const scaleIO = { gateway: 'a', system: 'a', volumeName: 'a' };
const storage = { storage: '1Gi' };
const volume = (source: object) => ({
  spec: { capacity: storage, accessModes: ['ReadWriteOnce'], ...source },
});
const statefulSet = (claim: object) => ({
  spec: {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, ...pod({}) },
    volumeClaimTemplates: [
      {
        metadata: { name: 'a' },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: storage } },
        ...claim,
      },
    ],
  },
});

/** Objects that break the published `required` or `enum`, and that the server creates. */
const cases: [string, Resource, object][] = [
  [
    'a header without a value',
    Pod,
    pod({}, { livenessProbe: { httpGet: { port: 80, httpHeaders: [{ name: 'a' }] } } }),
  ],
  ['a sleep without seconds', Pod, pod({}, { lifecycle: { preStop: { sleep: {} } } })],
  [
    'a sysctl without a value',
    Pod,
    pod({ securityContext: { sysctls: [{ name: 'kernel.shm_rmid_forced' }] } }),
  ],
  [
    'a preferred term without a preference',
    Pod,
    pod({
      affinity: {
        nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1 }] },
      },
    }),
  ],
  ['an iSCSI volume without a lun', Pod, pod({ volumes: [{ name: 'a', iscsi }] })],
  ['a ScaleIO volume without a secret', Pod, pod({ volumes: [{ name: 'a', scaleIO }] })],
  ['an iSCSI PersistentVolume without a lun', PersistentVolume, volume({ iscsi })],
  ['a ScaleIO PersistentVolume without a secret', PersistentVolume, volume({ scaleIO })],
  [
    'a claim template with a stale status',
    StatefulSet,
    statefulSet({
      status: { phase: 'Gone', accessModes: ['a'], conditions: [{}], modifyVolumeStatus: {} },
    }),
  ],
  ['a revision without a number', ControllerRevision, { data: {} }],
  [
    'a failure rule without a status',
    Job,
    {
      spec: {
        template: pod({ restartPolicy: 'Never' }),
        podFailurePolicy: { rules: [{ action: 'Ignore', onPodConditions: [{ type: 'A' }] }] },
      },
    },
  ],
  ['an event about nothing', Event, {}],
  ['an empty config source', Node, { spec: { configSource: { configMap: {} } } }],
  ['a device class without a spec', DeviceClass, {}],
  ['a claim without a spec', ResourceClaim, {}],
  ['a claim template without a spec', ResourceClaimTemplate, {}],
  ['a claim template with an empty spec', ResourceClaimTemplate, { spec: {} }],
  [
    'a pool without a generation',
    ResourceSlice,
    {
      spec: { driver: 'a.example.com', allNodes: true, pool: { name: 'a', resourceSliceCount: 1 } },
    },
  ],
  ['a priority class without a value', PriorityClass, {}],
  ['a driver without a spec', CSIDriver, {}],
  ['a token request without an audience', CSIDriver, { spec: { tokenRequests: [{}] } }],
  ['a CSINode without a spec', CSINode, {}],
  ['a role reference without a group', RoleBinding, { roleRef: { kind: 'Role', name: 'a' } }],
  [
    'a zone hint without a name',
    EndpointSlice,
    { addressType: 'IPv4', endpoints: [{ addresses: ['10.1.0.1'], hints: { forZones: [{}] } }] },
  ],
  ['a slice without endpoints', EndpointSlice, { addressType: 'IPv4' }],
  [
    'a review without a name',
    SubjectAccessReview,
    { metadata: {}, spec: { user: 'a', resourceAttributes: {} } },
  ],
  [
    'a service with an empty type',
    Service,
    { spec: { type: '', ports: [{ port: 80, protocol: '' }] } },
  ],
];

describeCluster('a whole object of a built-in kind', () => {
  it.each(cases)('may be %s', async (_, resource, rest) => {
    const { apiVersion, kind } = resource;
    const object = { apiVersion, kind, metadata: { name: 'leniency' }, ...rest };
    const answer = await dryRun(sharedServer().access, resource, object, 'full');
    expect(answer.status, answer.text).toBe(201);
    expect(validate(resource, object, { as: 'full' })).toEqual([]);
  });

  it('may have a status outside the published enum and required fields', async () => {
    const { access } = sharedServer();
    const pods = `/api/v1/namespaces/${await createNamespace()}/pods`;
    const created = await rawRequest(access, 'POST', pods, { metadata: { name: 'a' }, ...pod({}) });
    const status = { phase: 'Gone', conditions: [{ type: 'A' }] };
    const object = { ...created.json, status };
    const stored = await rawRequest(access, 'PUT', `${pods}/a/status`, object);
    expect(stored.json.status).toMatchObject(status);
    expect(validate(Pod, object, { as: 'full', part: 'status' })).toEqual([]);
  });
});
