const selector = { matchLabels: { app: 'a' } };
const pod = { containers: [{ name: 'a', image: 'a:1' }] };
const template = { metadata: { labels: { app: 'a' } }, spec: pod };
const job = { template: { spec: { ...pod, restartPolicy: 'Never' } } };
const storage = { accessModes: ['ReadWriteOnce'] };
const nothing = {
  operations: ['CREATE'],
  apiGroups: ['none.example.com'],
  apiVersions: ['v1'],
  resources: ['none'],
};

/** The least that a server accepts of many built-in kinds, by module and kind. */
export const kindSamples: Record<string, Record<string, object>> = {
  'core/v1': {
    ConfigMap: {},
    Endpoints: {},
    LimitRange: { spec: { limits: [] } },
    Namespace: {},
    Node: {},
    PersistentVolume: {
      spec: { ...storage, capacity: { storage: '1Gi' }, hostPath: { path: '/a' } },
    },
    PersistentVolumeClaim: { spec: { ...storage, resources: { requests: { storage: '1Gi' } } } },
    Pod: { spec: pod },
    PodTemplate: { template },
    ReplicationController: { spec: { template } },
    ResourceQuota: {},
    Secret: {},
    Service: { spec: { clusterIP: 'None' } },
    ServiceAccount: {},
  },
  'apps/v1': {
    DaemonSet: { spec: { selector, template } },
    Deployment: { spec: { selector, template } },
    ReplicaSet: { spec: { selector, template } },
    StatefulSet: { spec: { selector, template } },
  },
  'admissionregistration.k8s.io/v1': {
    MutatingWebhookConfiguration: {},
    ValidatingAdmissionPolicy: {
      spec: {
        matchConstraints: { resourceRules: [nothing] },
        validations: [{ expression: 'true' }],
      },
    },
    ValidatingAdmissionPolicyBinding: {
      spec: { policyName: 'none', validationActions: ['Audit'] },
    },
    ValidatingWebhookConfiguration: {},
  },
  'autoscaling/v2': {
    HorizontalPodAutoscaler: {
      spec: {
        maxReplicas: 1,
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' },
      },
    },
  },
  'batch/v1': {
    CronJob: { spec: { schedule: '@daily', jobTemplate: { spec: job } } },
    Job: { spec: job },
  },
  'coordination.k8s.io/v1': { Lease: {} },
  'discovery.k8s.io/v1': { EndpointSlice: { addressType: 'IPv4' } },
  'flowcontrol.apiserver.k8s.io/v1': {
    FlowSchema: { spec: { priorityLevelConfiguration: { name: 'catch-all' } } },
  },
  'networking.k8s.io/v1': {
    Ingress: { spec: { rules: [{ host: 'example.com' }] } },
    IngressClass: { spec: { controller: 'example.com/a' } },
    NetworkPolicy: {},
    ServiceCIDR: { spec: { cidrs: ['2001:db8::/112'] } },
  },
  'policy/v1': { PodDisruptionBudget: {} },
  'node.k8s.io/v1': { RuntimeClass: { handler: 'a' } },
  'rbac.authorization.k8s.io/v1': {
    ClusterRole: {},
    ClusterRoleBinding: { roleRef: { kind: 'ClusterRole', name: 'a' } },
    Role: {},
    RoleBinding: { roleRef: { kind: 'Role', name: 'a' } },
  },
  'resource.k8s.io/v1': { DeviceClass: {}, ResourceClaim: {}, ResourceClaimTemplate: {} },
  'scheduling.k8s.io/v1': { PriorityClass: { value: 1 } },
  'storage.k8s.io/v1': {
    CSIDriver: {},
    StorageClass: { provisioner: 'example.com/a' },
    VolumeAttachment: {
      spec: { attacher: 'a', nodeName: 'a', source: { persistentVolumeName: 'a' } },
    },
  },
};
