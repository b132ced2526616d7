import { basename, dirname, resolve } from 'node:path';
import { isList, isObject, type JsonObject } from '../../internal/json.js';
import { parseValues } from '../../manifest/parse-documents.js';
import { CredentialsError } from '../errors.js';
import { type Credentials, type Endpoint, readCredentialFile } from './endpoint.js';
import { kubeConfigEndpoint, selectContext } from './kube-config.js';

type Section = 'cluster' | 'context' | 'user';

/** The settings that name a file, relative to the kubeconfig that holds them. */
const pathSettings = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

interface KubeconfigFile {
  readonly folder: string;
  readonly content: JsonObject;
}

async function readKubeconfig(path: string): Promise<KubeconfigFile> {
  const text = await readCredentialFile(path, 'kubeconfig');
  let content: unknown;
  try {
    content = parseValues(text, path)[0]?.value ?? {};
  } catch (error) {
    // Unlike client-node's, this message does not quote the lines around the fault.
    throw new CredentialsError(`Cannot read the kubeconfig ${(error as Error).message}`);
  }
  if (!isObject(content)) throw new CredentialsError(`${path} is not a kubeconfig.`);
  return { folder: dirname(path), content };
}

function withAbsolutePaths(settings: JsonObject, folder: string): JsonObject {
  const copy = { ...settings };
  for (const name of pathSettings) {
    const path = copy[name];
    copy[name] = typeof path === 'string' && path ? resolve(folder, path) : undefined;
  }
  const { exec } = copy;
  // A bare command is looked up in PATH.
  if (
    isObject(exec) &&
    typeof exec.command === 'string' &&
    basename(exec.command) !== exec.command
  ) {
    copy.exec = { ...exec, command: resolve(folder, exec.command) };
  }
  return copy;
}

/** As for kubectl, the first file to use a name wins. client-node's own merge would throw. */
function mergeSection(
  files: readonly KubeconfigFile[],
  section: Section,
): Map<unknown, JsonObject> {
  const byName = new Map<unknown, JsonObject>();
  for (const { folder, content } of files) {
    const entries = content[`${section}s`];
    for (const { name, [section]: settings } of isList(entries) ? entries.filter(isObject) : []) {
      if (!byName.has(name))
        byName.set(name, withAbsolutePaths(isObject(settings) ? settings : {}, folder));
    }
  }
  return byName;
}

function impersonationHeaders(user: JsonObject): Credentials['headers'] {
  const extras = Object.entries(isObject(user['as-user-extra']) ? user['as-user-extra'] : {});
  const settings = [
    ['user', user.as],
    ['uid', user['as-uid']],
    ['group', user['as-groups']],
    ...extras.map(([key, values]) => [`extra-${escapeExtraKey(key)}`, values] as const),
  ] as const;
  const headers: Record<string, string[]> = {};
  for (const [name, value] of settings) {
    // Node writes a header's characters as single bytes, and the server reads UTF-8.
    const values = ([value || []].flat() as (string | number)[]).map((item) =>
      Buffer.from(String(item)).toString('latin1'),
    );
    if (values.length > 0) headers[`impersonate-${name}`] = values;
  }
  if (!user.as && Object.keys(headers).length > 0) {
    throw new CredentialsError(
      'The kubeconfig sets as-uid, as-groups or as-user-extra without as.',
    );
  }
  return headers;
}

function escapeExtraKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}

function execConfigOf({ extensions }: JsonObject): unknown {
  const entries = isList(extensions) ? extensions.filter(isObject) : [];
  return entries.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension;
}

/** The endpoint of a context in kubeconfig files. This is the one place that loads client-node. */
export async function kubeconfigFileEndpoint(
  paths: readonly string[],
  context?: string,
): Promise<Endpoint> {
  const files = await Promise.all(paths.map(readKubeconfig));
  const clusters = mergeSection(files, 'cluster');
  const users = mergeSection(files, 'user');
  const listed = (section: Section, entries: Map<unknown, JsonObject>): JsonObject[] =>
    [...entries].map(([name, settings]) => ({ name, [section]: settings }));
  const merged = {
    clusters: listed('cluster', clusters),
    users: listed('user', users),
    contexts: listed('context', mergeSection(files, 'context')),
    'current-context': files.map(({ content }) => content['current-context']).find(Boolean),
  };

  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  config.loadFromString(JSON.stringify(merged), { onInvalidEntry: 'filter' });
  const selection = selectContext(config, context);
  const cluster = clusters.get(selection.clusterName) ?? {};
  const user = users.get(selection.user?.name) ?? {};
  return kubeConfigEndpoint(config, selection, {
    tokenFile: user.tokenFile as string | undefined,
    impersonation: impersonationHeaders(user),
    disableCompression: cluster['disable-compression'] === true,
    execConfig: execConfigOf(cluster),
  });
}
