import { basename, dirname, resolve } from 'node:path';
import { isObject, type JsonObject } from '../../internal/json.js';
import {
  aBoolean,
  anObject,
  aString,
  expecting,
  listOf,
  type OptionRules,
} from '../../internal/options.js';
import { CredentialsError } from '../errors.js';
import {
  type ClusterEntry,
  contextEndpoint,
  readStaticCredentials,
  type UserEntry,
} from './context.js';
import type { Endpoint } from './endpoint.js';
import { stringLists } from './impersonation.js';
import { entriesOf, type KubeconfigFile, readKubeconfig, type Section } from './kubeconfig-file.js';

const anyText = expecting('a string; quote it', (value) => typeof value === 'string');
const strings = (...names: string[]): OptionRules =>
  Object.fromEntries(names.map((name) => [name, anyText]));

/** The settings that can be given as a file, or with `-data` as base64. */
const pemSettings = ['certificate-authority', 'client-certificate', 'client-key'];

/** As for kubectl, a setting of the wrong type is refused, and an unknown one passed over. */
const rules = {
  context: strings('cluster', 'user', 'namespace'),
  cluster: {
    ...strings('server', 'tls-server-name', 'proxy-url'),
    ...strings('certificate-authority', 'certificate-authority-data'),
    'insecure-skip-tls-verify': aBoolean,
    'disable-compression': aBoolean,
    extensions: listOf(anObject),
  },
  user: {
    ...strings('token', 'tokenFile', 'username', 'password', 'as', 'as-uid'),
    ...strings('client-certificate', 'client-certificate-data', 'client-key', 'client-key-data'),
    'as-groups': listOf(aString),
    'as-user-extra': stringLists,
    'auth-provider': anObject,
    exec: anObject,
  },
  exec: {
    ...strings('apiVersion', 'command', 'installHint', 'interactiveMode'),
    args: listOf(anyText),
    env: listOf(
      expecting(
        'a name and a value that are strings',
        (item) => isObject(item) && !aString(item.name) && !anyText(item.value ?? ''),
      ),
    ),
    provideClusterInfo: aBoolean,
  },
  oidc: {
    ...strings('idp-issuer-url', 'client-id', 'client-secret', 'id-token', 'refresh-token'),
    ...strings('idp-certificate-authority', 'idp-certificate-authority-data'),
  },
} satisfies Record<string, OptionRules>;

/** A cluster, a context or a user, with the file that it comes from. */
interface Entry {
  readonly path: string;
  readonly settings: JsonObject;
  refuse(fault: string): never;
}

/** The known settings that are not empty. */
function checkedSettings(given: JsonObject, known: OptionRules, entry: Entry): JsonObject {
  const settings: JsonObject = {};
  for (const [name, rule] of Object.entries(known)) {
    const value = given[name] ?? '';
    if (value === '') continue;
    const fault = rule(value);
    if (fault) entry.refuse(`${name}: ${fault}`);
    settings[name] = value;
  }
  return settings;
}

/** As for kubectl, the first file to use a name wins, and paths start from that file's folder. */
function findEntry(
  files: readonly KubeconfigFile[],
  section: Section,
  name: unknown,
): Entry | undefined {
  const [found] = files.flatMap((file) => {
    const settings = entriesOf(file, section).get(name);
    return settings ? [{ path: file.path, settings }] : [];
  });
  if (!found) return undefined;
  const entry: Entry = {
    ...found,
    refuse(fault) {
      const subject = `${section} ${JSON.stringify(name)} of the kubeconfig ${found.path}`;
      throw new CredentialsError(`Cannot use the ${subject}: ${fault}.`);
    },
  };
  const settings = checkedSettings(found.settings, rules[section], entry);
  for (const setting of [...pemSettings, 'tokenFile']) {
    if (!settings[setting]) continue;
    if (settings[`${setting}-data`]) entry.refuse(`it has both ${setting} and ${setting}-data`);
    settings[setting] = resolve(dirname(found.path), settings[setting] as string);
  }
  return { ...entry, settings };
}

function readUser(entry: Entry): UserEntry {
  const user = entry.settings as UserEntry;
  const provider = user['auth-provider'];
  if (user.token && (user.username ?? user.password)) {
    entry.refuse('it has both a token and a username or password');
  }
  if (
    (user['client-certificate'] ?? user['client-certificate-data']) &&
    !(user['client-key'] ?? user['client-key-data'])
  ) {
    entry.refuse('it has a client certificate but no client-key');
  }
  if (provider && user.exec) entry.refuse('it has both exec and an auth-provider');
  if (provider && provider.name !== 'oidc') {
    entry.refuse(
      `kubectl no longer has the auth-provider "${provider.name ?? ''}"; use an exec plugin, such as gke-gcloud-auth-plugin or kubelogin`,
    );
  }
  if (provider) {
    const config = checkedSettings({ ...provider.config }, rules.oidc, entry);
    return { ...user, 'auth-provider': { ...provider, config } };
  }
  if (!isObject(entry.settings.exec)) return user;
  const exec = checkedSettings(entry.settings.exec, rules.exec, entry);
  const command = (exec.command as string | undefined) ?? entry.refuse('exec needs a command');
  // A bare command is looked up in PATH.
  const isBare = basename(command) === command;
  return {
    ...user,
    exec: { ...exec, command: isBare ? command : resolve(dirname(entry.path), command) },
  };
}

function readCluster(entry: Entry, user: UserEntry): ClusterEntry {
  const cluster = entry.settings as Partial<ClusterEntry>;
  const server = cluster.server ?? entry.refuse('it has no server');
  if (server.includes('://')) return { ...cluster, server };
  // kubectl takes a bare `host:port` for plain HTTP, and then drops every credential unannounced.
  const expectsTls = Object.keys({ ...cluster, ...user }).some((name) =>
    /certificate|tls|token|username|exec|auth-provider/.test(name),
  );
  if (expectsTls)
    entry.refuse('its server has no scheme, and so means plain HTTP; put https:// before it');
  return { ...cluster, server: `http://${server}` };
}

/** What kubeconfig files choose. With no cluster among that, kubectl turns to the Pod's own. */
export interface KubeconfigChoice {
  readonly endpoint?: Endpoint;
  readonly namespace?: string | undefined;
}

/** Merges kubeconfig files, and reads the named context or else the current one. */
export async function chooseContext(
  paths: readonly string[],
  named: string | undefined,
  warn: (message: string) => void,
): Promise<KubeconfigChoice> {
  const files = await Promise.all(paths.map(readKubeconfig));
  const name = named ?? files.map(({ content }) => content['current-context']).find(Boolean);
  if (!name) return {};
  const context = findEntry(files, 'context', name);
  if (!context)
    throw new CredentialsError(`The kubeconfig has no context ${JSON.stringify(name)}.`);
  const names = context.settings as { cluster?: string; user?: string; namespace?: string };
  const namespace = names.namespace?.trim() || undefined;
  if (!names.cluster && !names.user) return { namespace };

  const clusterEntry =
    findEntry(files, 'cluster', names.cluster) ??
    context.refuse(`there is no cluster "${names.cluster ?? ''}"`);
  const userEntry = findEntry(files, 'user', names.user ?? '');
  const user = userEntry ? readUser(userEntry) : {};
  const cluster = readCluster(clusterEntry, user);
  // Over plain HTTP, as to `kubectl proxy`, no user is needed.
  if (names.user && !userEntry && !/^http:/i.test(cluster.server)) {
    context.refuse(`there is no user "${names.user}"`);
  }
  const oidc = user['auth-provider']?.config;
  const tokens =
    userEntry &&
    oidc &&
    new (await import('./saved-tokens.js')).SavedTokens(userEntry.path, names.user, oidc, warn);
  const endpoint = contextEndpoint({
    cluster,
    user,
    namespace,
    tokens,
    readCredentials: () => readStaticCredentials(cluster, user),
  });
  return { endpoint, namespace };
}
