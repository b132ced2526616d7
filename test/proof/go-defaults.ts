/* eslint-disable @typescript-eslint/no-explicit-any -- reaches into any kind */

// What Go does to the fields that the sequences use, and a schema does not tell: its defaults, and
// the zero values that it leaves out. With these the fake must match the server exactly.

function fill(object: any, defaults: object) {
  for (const [name, value] of Object.entries(defaults)) object[name] ??= value;
}

function dropZeros(object: any, ...names: string[]) {
  for (const name of names) if (!object[name]) delete object[name];
}

function defaultPod(pod: any) {
  fill(pod, {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  });
  for (const volume of pod.volumes ?? []) fill(volume, { emptyDir: {} });
  for (const container of [...(pod.containers ?? []), ...(pod.initContainers ?? [])]) {
    fill(container, {
      imagePullPolicy: 'IfNotPresent',
      resources: {},
      terminationMessagePath: '/dev/termination-log',
      terminationMessagePolicy: 'File',
    });
    for (const port of container.ports ?? []) fill(port, { protocol: 'TCP' });
    for (const variable of container.env ?? []) dropZeros(variable, 'value');
  }
}

function defaultDeployment({ spec, status }: any) {
  fill(spec, { replicas: 1, revisionHistoryLimit: 10, progressDeadlineSeconds: 600 });
  fill(spec.strategy, {
    type: 'RollingUpdate',
    rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' },
  });
  dropZeros(spec, 'paused');
  defaultPod(spec.template.spec);
  dropZeros(status, 'replicas', 'observedGeneration');
  for (const condition of status.conditions ?? []) {
    fill(condition, { status: '', lastUpdateTime: null, lastTransitionTime: null });
  }
}

function defaultService({ spec }: any) {
  fill(spec, { type: 'ClusterIP', sessionAffinity: 'None', internalTrafficPolicy: 'Cluster' });
  dropZeros(spec, 'publishNotReadyAddresses');
  for (const port of spec.ports ?? []) fill(port, { protocol: 'TCP', targetPort: port.port });
}

export function goDefaults(object: any) {
  if (object.kind === 'Deployment') defaultDeployment(object);
  if (object.kind === 'Service') defaultService(object);
  if (object.kind === 'Secret') fill(object, { type: 'Opaque' });
}
