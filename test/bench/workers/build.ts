// Each library's own way to make the Deployment of `inputs.ts` and turn it into a request's body.
import { readJob, report, reportRate } from './report.js';

const { library, object } = readJob();
const { metadata, spec } = object;
const { labels } = metadata;
const [app, proxy] = spec.template.spec.containers;
const { volumes } = spec.template.spec;

const literal = (replicas: number) => ({
  metadata: { name: metadata.name, namespace: metadata.namespace, labels },
  spec: {
    replicas,
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { serviceAccountName: 'web', containers: [{ ...app }, { ...proxy }], volumes },
    },
  },
});

const builders: Record<string, () => Promise<(replicas: number) => string>> = {
  async 'kube-apply'() {
    const { ApplyDeployment } = await import('kube-apply/v1.34/apps/v1');
    const { ApplyContainer } = await import('kube-apply/v1.34/core/v1');
    const container = (given: typeof app) =>
      ApplyContainer(given.name)
        .withImage(given.image)
        .withArgs(...given.args)
        .withPorts(...given.ports)
        .withEnv(...given.env)
        .withResources(given.resources)
        .withReadinessProbe(given.readinessProbe)
        .withVolumeMounts(...given.volumeMounts);
    return (replicas) =>
      JSON.stringify(
        ApplyDeployment(metadata.name, metadata.namespace)
          .withLabels(labels)
          .withSpec((s) =>
            s
              .withReplicas(replicas)
              .withSelector({ matchLabels: labels })
              .withTemplate((t) =>
                t.withLabels(labels).withSpec((p) =>
                  p
                    .withServiceAccountName('web')
                    .withContainers(container(app), container(proxy))
                    .withVolumes(...volumes),
                ),
              ),
          ),
      );
  },
  async 'kube-apply, from a literal'() {
    const { ApplyDeployment } = await import('kube-apply/v1.34/apps/v1');
    return (replicas) => JSON.stringify(ApplyDeployment(metadata.name).with(literal(replicas)));
  },
  async 'kubernetes-models'() {
    const { Deployment } = await import('kubernetes-models/apps/v1/Deployment');
    return (replicas) => JSON.stringify(new Deployment(literal(replicas)));
  },
  async 'client-node'() {
    const { ObjectSerializer } = await import('@kubernetes/client-node/dist/serializer.js');
    const identity = { apiVersion: 'apps/v1', kind: 'Deployment' };
    return (replicas) =>
      JSON.stringify(
        ObjectSerializer.serialize({ ...identity, ...literal(replicas) }, 'V1Deployment'),
      );
  },
  // The least that a library must do if later changes to its input are not to show in the body.
  async 'bare literal, copied once'() {
    const copy = (value: unknown): unknown => {
      if (typeof value !== 'object' || value === null) return value;
      if (Array.isArray(value)) return value.map(copy);
      const fresh: Record<string, unknown> = {};
      for (const key in value) fresh[key] = copy(value[key as never]);
      return fresh;
    };
    return (replicas) =>
      JSON.stringify(copy({ apiVersion: 'apps/v1', kind: 'Deployment', ...literal(replicas) }));
  },
  async 'bare literal'() {
    return (replicas) =>
      JSON.stringify({ apiVersion: 'apps/v1', kind: 'Deployment', ...literal(replicas) });
  },
};

const build = await builders[library]!();
reportRate(build);
report({ result: JSON.parse(build(spec.replicas)) });
