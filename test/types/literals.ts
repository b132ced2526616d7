// Compiled, never run. Each `@ts-expect-error` is a mistake that the types must catch.
import type { Client, Configuration } from 'kube-apply';
import { ApplyDeployment } from 'kube-apply/v1.36/apps/v1';
import {
  ApplyContainer,
  type ApplyEnvVar,
  ApplyPodSpec,
  type ApplyProbe,
  Pod,
} from 'kube-apply/v1.36/core/v1';

declare const client: Client;
declare const anyKind: Configuration;
declare const probe: ApplyProbe;
const metadata = { name: 'web' };
const built = ApplyDeployment('web').withSpec({ replicas: 1 }).build();

// The builder of a kind has its name, and gives data that can be changed.
export const names: string[] = [built.metadata.name, anyKind.build().metadata.name];
export const kind: 'Deployment' = built.kind;
built.spec?.template?.spec?.containers?.push({ name: 'sidecar' });

// Lists may be readonly.
const args = ['--verbose'] as const;
const containers = [{ name: 'web', args, ports: [{ containerPort: 80 }] }] as const;
export const container: ApplyContainer = { args };
ApplyPodSpec().withContainers(...containers, ApplyContainer('b').withArgs(...args));
ApplyDeployment('web').withSpec({ template: { spec: { containers } } });
await client.apply(Pod, { metadata, spec: { containers } });
declare const unnamed: readonly ApplyEnvVar[];
// @ts-expect-error: the items of a readonly list need their keys too
ApplyContainer('a').with({ env: unnamed });

// @ts-expect-error: a builder inside a literal
await client.apply(Pod, { metadata, spec: ApplyPodSpec() });
// @ts-expect-error: a configuration of another type, with which it shares no field
ApplyContainer('a').with({ securityContext: probe });
