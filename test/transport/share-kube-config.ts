// Writes through kube-apply and reads through the client-node that is named, with one KubeConfig.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { connect } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';

const [project, kubeconfigPath, namespace] = process.argv.slice(2);
const entry = createRequire(`${project}/`).resolve('@kubernetes/client-node');
const { CoreV1Api, KubeConfig } = await import(pathToFileURL(entry).href);

const kubeConfig = new KubeConfig();
kubeConfig.loadFromFile(kubeconfigPath);
const client = await connect({ fieldManager: 'test', kubeConfig, namespace });
await client.create(ConfigMap, { metadata: { name: 'shared' }, data: { node: process.version } });
const api = kubeConfig.makeApiClient(CoreV1Api);
console.log((await api.readNamespacedConfigMap({ name: 'shared', namespace })).data.node);
