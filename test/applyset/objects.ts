// Manifests for the tests of sets.

export function configMap(name: string, data: object = { name }, namespace?: string) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

export function namespaceNamed(name: string) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

export function account(name: string, namespace?: string) {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } };
}

export function service(name: string, spec: object = {}) {
  const base = { selector: { app: name }, ports: [{ port: 80 }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { ...base, ...spec } };
}

export function claim(name: string, spec: object = {}) {
  const base = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name },
    spec: { ...base, ...spec },
  };
}

function podTemplate(name: string, container: object, spec?: object) {
  const containers = [{ name: 'main', image: 'example.com/app:1', ...container }];
  return { metadata: { labels: { app: name } }, spec: { containers, ...spec } };
}

export function workload(kind: string, name: string, spec: object = {}, container: object = {}) {
  const base = { selector: { matchLabels: { app: name } }, template: podTemplate(name, container) };
  return { apiVersion: 'apps/v1', kind, metadata: { name }, spec: { ...base, ...spec } };
}

export function deployment(name: string, spec?: object, container?: object) {
  return workload('Deployment', name, spec, container);
}

export function job(name: string, container: object = {}, spec: object = {}) {
  const template = podTemplate(name, container, { restartPolicy: 'Never' });
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec: { template, ...spec } };
}
