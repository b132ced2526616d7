// Each library's own way to connect and apply. Only the chosen one is imported.
import { text } from 'node:stream/consumers';
import type { ServerAccess } from '../../support/api-server.js';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace: string; annotations?: Record<string, string> };
}

export interface Connection {
  access: ServerAccess;
  /** Read the kubeconfig in `KUBECONFIG`, and not `access`. */
  useKubeconfig?: boolean;
}

type Apply = (object: Manifest) => Promise<Manifest>;
type Client = (connection: Connection, sample: Manifest) => Promise<Apply>;

const fieldManager = 'bench';
const applyType = 'application/apply-patch+yaml';
const pluralOf = ({ kind }: Manifest) => `${kind.toLowerCase()}s`;
const collectionOf = (object: Manifest) =>
  `/${object.apiVersion === 'v1' ? 'api' : 'apis'}/${object.apiVersion}/namespaces/${object.metadata.namespace}/${pluralOf(object)}`;

export async function clientNodeConfig({ access, useKubeconfig }: Connection) {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  const caData = Buffer.from(access.ca).toString('base64');
  if (useKubeconfig) config.loadFromDefault();
  else
    config.loadFromClusterAndUser(
      { name: 'c', server: access.server, caData, skipTLSVerify: false },
      { name: 'u', token: access.token },
    );
  return config;
}

export const clients: Record<string, Client> = {
  async 'kube-apply'({ access, useKubeconfig }, { apiVersion, kind }) {
    const { connect } = await import('kube-apply');
    const path = apiVersion === 'v1' ? 'core/v1' : apiVersion;
    const kinds = await import(
      path.includes('.') ? `./custom/${path}.js` : `kube-apply/v1.34/${path}`
    );
    const client = await connect({ fieldManager, ...(useKubeconfig ? {} : access) });
    return (object) => client.apply(kinds[kind], object, { force: true }) as Promise<Manifest>;
  },

  async 'client-node'(connection) {
    const { KubernetesObjectApi, PatchStrategy } = await import('@kubernetes/client-node');
    const api = KubernetesObjectApi.makeApiClient(await clientNodeConfig(connection));
    return (object) =>
      api.patch(object, undefined, undefined, fieldManager, true, PatchStrategy.ServerSideApply);
  },

  // It reads only the default kubeconfig.
  async 'kubernetes-fluent-client'(_, sample) {
    const { K8s, GenericKind } = await import('kubernetes-fluent-client');
    const [version, group = ''] = sample.apiVersion.split('/').reverse();
    const kindOverride = { group, version, kind: sample.kind, plural: pluralOf(sample) };
    return (object) =>
      K8s(GenericKind, { kindOverride }).Apply(object, { force: true }) as Promise<Manifest>;
  },

  async 'openapi-fetch'({ access }, sample) {
    const { default: createClient } = await import('openapi-fetch');
    const { Agent } = await import('undici');
    const client = createClient({
      baseUrl: access.server,
      headers: { authorization: `Bearer ${access.token}`, 'content-type': applyType },
      requestInitExt: { dispatcher: new Agent({ connect: { ca: access.ca } }) },
    });
    return async (body) => {
      const params = { path: { name: body.metadata.name }, query: { fieldManager, force: true } };
      const { data, error } = await client.PATCH(`${collectionOf(sample)}/{name}`, {
        params,
        body,
      });
      if (error) throw new Error(JSON.stringify(error));
      return data;
    };
  },

  async 'bare node:https'({ access }, sample) {
    const { Agent, request } = await import('node:https');
    const agent = new Agent({ keepAlive: true, ca: access.ca });
    const headers = { authorization: `Bearer ${access.token}`, 'content-type': applyType };
    return (object) =>
      new Promise((resolve, reject) => {
        const url = `${access.server}${collectionOf(sample)}/${object.metadata.name}?fieldManager=${fieldManager}&force=true`;
        request(url, { method: 'PATCH', agent, headers }, (response) =>
          resolve(text(response).then(JSON.parse)),
        )
          .on('error', reject)
          .end(JSON.stringify(object));
      });
  },
};
