// Hands each kubeconfig to kubectl and to us, and compares what the servers and proxies receive.
import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { inspect, promisify } from 'node:util';
import { Command } from 'commander';
import { connect } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { afterEach, expect, it, vi } from 'vitest';
import { addClusterFlags, connectOptionsFrom } from '../../src/cli/cluster-flags.js';
import { normalizeArguments } from '../../src/cli/kubectl-arguments.js';
import { formatYaml } from '../../src/manifest/format-yaml.js';
import {
  certificate,
  kubeconfigOf,
  listen,
  mockServer,
  type Seen,
  tempFiles,
} from '../support/mock-server.js';
import { kubectlProgram } from '../support/programs.js';
import { describeIf } from '../support/skip.js';
import { idToken, inAnHour, startIssuer } from './oidc-issuer.js';
import { type ProxyOptions, startProxy } from './proxies.js';

const kubectl = kubectlProgram();
const root = certificate('root', '');
const intermediate = certificate('intermediate', '', root);
const leaf = certificate(
  'server',
  'IP:127.0.0.1,IP:10.0.0.1,IP:fd00::1,DNS:api.test',
  intermediate,
);
const chain = { cert: leaf.cert + intermediate.cert, key: leaf.key };
const jane = certificate('jane');
const trusting = (pem: string) => ({ 'certificate-authority-data': btoa(pem) });
const noCa = { 'certificate-authority-data': undefined };
const v1 = 'client.authentication.k8s.io/v1';

/** The servers and files of one row. */
async function createWorld() {
  const files = tempFiles();
  const arrivals: Record<string, unknown>[] = [];
  const logs: string[][] = [];
  const hooks: { answer?: (response: ServerResponse, seen: Seen) => unknown; reset?: () => void } =
    {};
  const answer = (response: ServerResponse, seen: Seen) => {
    const { method, url, headersDistinct, socket } = seen.request;
    const identity = Object.entries(headersDistinct).filter(([name]) =>
      /^(authorization|impersonate-|host)/.test(name),
    );
    const { peer, body } = seen;
    const sni = (socket as TLSSocket).servername || undefined;
    const headers = Object.fromEntries(identity.map(([name, values]) => [name, values!.join('|')]));
    arrivals.push({
      method,
      path: url!.split('?')[0],
      peer,
      sni,
      hasBody: body !== '',
      ...headers,
    });
    if (hooks.answer?.(response, seen)) return;
    response.writeHead(201, { 'content-type': 'application/json' });
    response.end('{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}');
  };
  const { port } = await mockServer(answer, chain);
  const plain = await listen(
    createServer(async (request, response) =>
      answer(response, { request, body: await text(request), peer: undefined }),
    ),
  );
  return {
    ...files,
    port,
    plainPort: plain.port,
    arrivals,
    logs,
    hooks,
    config: (cluster: object = {}, user: object = { token: 'hush' }, context: object = {}) =>
      kubeconfigOf(
        { server: `https://127.0.0.1:${port}`, ...trusting(root.cert), ...cluster },
        user,
        context,
      ),
    async proxy(scheme: 'http' | 'https' | 'socks5', options: ProxyOptions = {}, target = port) {
      const proxy = await startProxy(scheme, target, { identity: chain, ...options });
      logs.push(proxy.asked);
      return proxy.url;
    },
    async issuer(options?: Parameters<typeof startIssuer>[0]) {
      const issuer = await startIssuer(options);
      logs.push(issuer.state.grants);
      hooks.reset = () => (issuer.state.generation = 0);
      return issuer;
    },
    /** A plugin that prints an ExecCredential, and the `exec` entry that runs it. */
    plugin(name: string, status: object, entry: object = {}, apiVersion = v1) {
      mkdirSync(join(files.folder, name, '..'), { recursive: true });
      const output = JSON.stringify({ apiVersion, kind: 'ExecCredential', status });
      const script = `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" > ${files.folder}/info\nprintf %s '${output}'`;
      chmodSync(files.write(name, script), 0o755);
      return { exec: { apiVersion: v1, command: `./${name}`, interactiveMode: 'Never', ...entry } };
    },
  };
}

type World = Awaited<ReturnType<typeof createWorld>>;
type Setup = { config: object; env?: Record<string, string>; args?: string[] };

/**
 * A name, the set-up, and what must happen: the last request that arrives, or our refusal. kubectl
 * must do the very same, unless a fourth item says what it does instead.
 */
type Row = [
  string,
  (world: World) => object | Promise<object>,
  object | RegExp,
  (object | RegExp)?,
];

const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const basic = (login: string) => ({
  authorization: `Basic ${Buffer.from(login).toString('base64')}`,
});
const ok = bearer('hush');
const anonymous = { authorization: undefined };
const pathIn = (namespace: string) => ({ path: `/api/v1/namespaces/${namespace}/configmaps` });
const redirect = (w: World, status: number, origin = '') => {
  w.hooks.answer = (response, { request }) =>
    !request.url!.startsWith('/moved') &&
    response.writeHead(status, { location: `${origin}/moved?code=hush` }).end();
  return w.config();
};

const trust: Row[] = [
  ['the root', (w) => w.config(), ok],
  ['an intermediate', (w) => w.config(trusting(intermediate.cert)), ok],
  ["the server's own certificate", (w) => w.config(trusting(leaf.cert)), ok],
  ['an unrelated authority', (w) => w.config(trusting(jane.cert)), /Cannot connect.*certificate/],
  [
    'a relative CA file',
    (w) => (w.write('ca', root.cert), w.config({ ...noCa, 'certificate-authority': 'ca' })),
    ok,
  ],
  [
    'a CA file and data',
    (w) => w.config({ 'certificate-authority': w.write('ca', root.cert) }),
    /both/,
  ],
  [
    'CA data that is not base64',
    (w) => w.config({ 'certificate-authority-data': root.cert }),
    /base64/,
  ],
  ['no CA', (w) => w.config(noCa), /Cannot connect.*certificate/],
  [
    'SSL_CERT_FILE',
    (w) => ({ config: w.config(noCa), env: { SSL_CERT_FILE: w.write('ca', root.cert) } }),
    ok,
  ],
  [
    'SSL_CERT_DIR',
    (w) => (w.write('ca', root.cert), { config: w.config(noCa), env: { SSL_CERT_DIR: w.folder } }),
    ok,
  ],
  [
    'SSL_CERT_FILE beside a CA',
    (w) => ({
      config: w.config(trusting(jane.cert)),
      env: { SSL_CERT_FILE: w.write('ca', root.cert) },
    }),
    /certificate/,
  ],
  ['no verification', (w) => w.config({ ...noCa, 'insecure-skip-tls-verify': true }), ok],
  [
    'no verification and a CA',
    (w) => w.config({ 'insecure-skip-tls-verify': true }),
    /cannot be combined/,
  ],
  [
    '"false" in quotes',
    (w) => w.config({ ...noCa, 'insecure-skip-tls-verify': 'false' }),
    /true or false/,
  ],
  ['tls-server-name', (w) => w.config({ 'tls-server-name': 'api.test' }), { sni: 'api.test' }],
  ['an address as tls-server-name', (w) => w.config({ 'tls-server-name': '10.0.0.1' }), ok],
  ['an IPv6 address as that', (w) => w.config({ 'tls-server-name': 'fd00::1' }), ok],
  ['a wrong address as that', (w) => w.config({ 'tls-server-name': '10.0.0.2' }), /altnames/],
  [
    'a wrong name with a pinned certificate',
    (w) => w.config({ ...trusting(leaf.cert), 'tls-server-name': 'other.test' }),
    /altnames/,
  ],
];

const users: Row[] = [
  [
    'basic authentication',
    (w) => w.config({}, { username: 'zoë', password: 'a:b' }),
    basic('zoë:a:b'),
  ],
  ['a username alone', (w) => w.config({}, { username: 'jane' }), basic('jane:')],
  [
    'a token and a username',
    (w) => w.config({}, { token: 'hush', username: 'jane' }),
    /both a token/,
  ],
  ['a token that is a number', (w) => w.config({}, { token: 123 }), /token: expected a string/],
  [
    'a token and its file',
    (w) => w.config({}, { token: 'hush', tokenFile: w.write('t', 'file\n') }),
    bearer('file'),
  ],
  ['a token and a missing file', (w) => w.config({}, { token: 'hush', tokenFile: 'absent' }), ok],
  ['a missing token file', (w) => w.config({}, { tokenFile: 'absent' }), /token file .*absent/],
  [
    'a client certificate',
    (w) =>
      w.config(
        {},
        { 'client-certificate-data': btoa(jane.cert), 'client-key': w.write('key', jane.key) },
      ),
    { peer: 'jane' },
  ],
  [
    'one without its key',
    (w) => w.config({}, { 'client-certificate-data': btoa(jane.cert) }),
    /no client-key/,
  ],
  ['a user who is absent', (w) => w.config({}, {}, { user: 'nobody' }), /no user "nobody"/],
  [
    'the same over plain HTTP',
    (w) => w.config({ server: `http://127.0.0.1:${w.plainPort}` }, {}, { user: 'nobody' }),
    anonymous,
  ],
  ['a user with no credentials', (w) => w.config({}, {}), anonymous, /EOF/],
  [
    'a cluster that is absent',
    (w) => w.config({}, {}, { cluster: 'nowhere' }),
    /no cluster "nowhere"/,
    anonymous,
  ],
  [
    'a name twice in one file',
    (w) => ({ ...w.config(), users: [...w.config().users, ...w.config().users] }),
    /duplicate user name "u"/,
  ],
  [
    'the provider gcp',
    (w) => w.config({}, { 'auth-provider': { name: 'gcp' } }),
    /use an exec plugin/,
  ],
  [
    'a path prefix',
    (w) => w.config({ server: `https://127.0.0.1:${w.port}/k8s/c-1/` }),
    { path: '/k8s/c-1/api/v1/namespaces/default/configmaps' },
  ],
  [
    'a bare host:port',
    (w) => w.config({ ...noCa, server: `127.0.0.1:${w.plainPort}` }, {}),
    anonymous,
  ],
  [
    'the same with a token',
    (w) => w.config({ ...noCa, server: `127.0.0.1:${w.plainPort}` }),
    /no scheme/,
    anonymous,
  ],
  [
    'a token for plain HTTP on loopback',
    (w) => w.config({ server: `http://127.0.0.1:${w.plainPort}` }),
    ok,
    anonymous,
  ],
  [
    "the context's namespace",
    (w) => w.config({}, undefined, { namespace: 'prod' }),
    pathIn('prod'),
  ],
  [
    '-n=prod',
    (w) => ({ config: w.config(), args: ['-n=prod', '--request-timeout=1m30s'] }),
    pathIn('prod'),
  ],
  [
    'impersonation',
    (w) =>
      w.config(
        {},
        {
          token: 'hush',
          as: 'jane',
          'as-uid': '7',
          'as-groups': ['a,b', 'c'],
          'as-user-extra': { 'x.io/y': ['1', '2'] },
        },
      ),
    { 'impersonate-group': 'a,b|c', 'impersonate-extra-x.io%2fy': '1|2' },
  ],
  [
    '--as and --as-group',
    (w) => ({
      config: w.config({}, { token: 'hush', as: 'jane', 'as-groups': ['old'] }),
      args: ['--as=joe', '--as-group', 'a,b', '--as-group=c', '--as-uid=7'],
    }),
    { 'impersonate-user': 'joe', 'impersonate-group': 'a,b|c', 'impersonate-uid': '7' },
  ],
  ['--as-group alone', (w) => ({ config: w.config(), args: ['--as-group=a'] }), /name a user/],
];

const plugins: Row[] = [
  ['a token', (w) => w.config({}, w.plugin('login', { token: 'hush' })), ok],
  [
    'cluster information',
    (w) =>
      w.config(
        { 'tls-server-name': 'api.test', 'disable-compression': true },
        w.plugin('login', { token: 'hush' }, { provideClusterInfo: true }),
      ),
    ok,
  ],
  [
    'a certificate',
    (w) =>
      w.config(
        {},
        w.plugin('login', { clientCertificateData: jane.cert, clientKeyData: jane.key }),
      ),
    { peer: 'jane' },
  ],
  [
    'one without its key',
    (w) => w.config({}, w.plugin('login', { clientCertificateData: jane.cert })),
    /without the other/,
  ],
  [
    'a token beside the plugin',
    (w) => w.config({}, { token: 'hush', ...w.plugin('login', { token: 'unused' }) }),
    ok,
  ],
  [
    'PATH in env',
    (w) => {
      w.plugin('theirs/login', { token: 'wrong' });
      const env = [{ name: 'PATH', value: `${w.folder}/theirs` }];
      const user = w.plugin('ours/login', { token: 'hush' }, { command: 'login', env });
      return {
        config: w.config({}, user),
        env: { PATH: `${w.folder}/ours${delimiter}${process.env.PATH}` },
      };
    },
    ok,
  ],
  [
    'interactiveMode Always',
    (w) => w.config({}, w.plugin('login', { token: 'hush' }, { interactiveMode: 'Always' })),
    /not a terminal/,
  ],
  [
    'no interactiveMode',
    (w) => w.config({}, w.plugin('login', { token: 'hush' }, { interactiveMode: undefined })),
    ok,
    /interactiveMode/,
  ],
  [
    'an answer of another apiVersion',
    (w) => w.config({}, w.plugin('login', { token: 'hush' }, {}, `${v1}beta1`)),
    /answered with .*v1beta1/,
  ],
  [
    'an apiVersion that is gone',
    (w) =>
      w.config(
        {},
        w.plugin('login', { token: 'hush' }, { apiVersion: `${v1}alpha1` }, `${v1}alpha1`),
      ),
    /needs the apiVersion/,
  ],
  [
    'an expiry that is no time',
    (w) => w.config({}, w.plugin('login', { token: 'hush', expirationTimestamp: 'soon' })),
    /not a time/,
  ],
];

const refreshed = bearer(idToken('1', inAnHour));
const oidc: Row[] = [
  [
    'a valid token',
    async (w) => w.config({}, (await w.issuer()).user({ 'id-token': idToken('0', inAnHour) })),
    bearer(idToken('0', inAnHour)),
  ],
  ['an expired token', async (w) => w.config({}, (await w.issuer()).user()), refreshed],
  [
    'no token yet',
    async (w) => w.config({}, (await w.issuer()).user({ 'id-token': undefined })),
    refreshed,
  ],
  [
    'an issuer that wants the secret in the form',
    async (w) => w.config({}, (await w.issuer({ secretIn: 'form' })).user()),
    refreshed,
  ],
  [
    'an issuer that does not rotate',
    async (w) => w.config({}, (await w.issuer({ rotates: false })).user()),
    refreshed,
  ],
  [
    "the issuer's CA in a file",
    async (w) => {
      const { user, ca } = await w.issuer();
      return w.config(
        {},
        user({
          'idp-certificate-authority-data': undefined,
          'idp-certificate-authority': w.write('idp', ca),
        }),
      );
    },
    refreshed,
  ],
  [
    'an issuer that is not trusted',
    async (w) =>
      w.config({}, (await w.issuer()).user({ 'idp-certificate-authority-data': undefined })),
    /OIDC.*certificate/,
  ],
  [
    'a revoked refresh token',
    async (w) =>
      w.config({}, (await w.issuer({ secretIn: 'form' })).user({ 'refresh-token': 'hush' })),
    /400 invalid_grant/,
  ],
  [
    'no refresh token',
    async (w) => w.config({}, (await w.issuer()).user({ 'refresh-token': undefined })),
    /no refresh-token/,
  ],
];

const withLogin = (url: string) => url.replace('//', '//me:hush%40@');
const named = { server: 'https://api.test:6443' };
const routes: Row[] = [
  ...(['http', 'https', 'socks5'] as const).flatMap((scheme): Row[] => [
    [`a ${scheme} proxy`, async (w) => w.config({ 'proxy-url': await w.proxy(scheme) }), ok],
    [
      `a ${scheme} proxy with a login`,
      async (w) => w.config({ ...named, 'proxy-url': withLogin(await w.proxy(scheme)) }),
      { ...ok, sni: 'api.test' },
    ],
    [
      `a ${scheme} proxy and an IPv6 server`,
      async (w) => w.config({ server: 'https://[fd00::1]', 'proxy-url': await w.proxy(scheme) }),
      ok,
    ],
    [
      `an http: server behind a ${scheme} proxy`,
      async (w) => ({
        config: w.config({
          server: 'http://api.test:8080',
          'proxy-url': withLogin(await w.proxy(scheme, {}, w.plainPort)),
        }),
        env: { SSL_CERT_FILE: w.write('ca', root.cert) },
      }),
      { ...anonymous, host: 'api.test:8080' },
    ],
  ]),
  [
    'an https proxy that is not trusted',
    async (w) => w.config({ 'proxy-url': await w.proxy('https', { identity: jane }) }),
    /through the proxy https:.*certificate/,
  ],
  [
    'a refused CONNECT',
    async (w) => w.config({ 'proxy-url': withLogin(await w.proxy('http', { refuse: () => 403 })) }),
    /through the proxy http:.*CONNECT with 403/,
  ],
  [
    'a SOCKS rule',
    async (w) => w.config({ 'proxy-url': await w.proxy('socks5', { refuse: () => 2 }) }),
    /through the proxy socks5:.*not allowed/,
  ],
  [
    'HTTPS_PROXY',
    async (w) => ({
      config: w.config(named),
      env: { HTTPS_PROXY: (await w.proxy('http')).slice(7) },
    }),
    ok,
  ],
  [
    'HTTPS_PROXY and a loopback server',
    async (w) => ({ config: w.config(), env: { HTTPS_PROXY: await w.proxy('http') } }),
    ok,
  ],
  ['a 307', (w) => redirect(w, 307), { ...ok, method: 'POST', path: '/moved', hasBody: true }],
  ['a 308', (w) => redirect(w, 308, `https://127.0.0.1:${w.port}`), { ...ok, path: '/moved' }],
  [
    'a 302 for a write',
    (w) => redirect(w, 302),
    /to https:.*\/moved, but .* GET/,
    { method: 'GET' },
  ],
  [
    'a 307 to another origin',
    (w) => redirect(w, 307, `http://127.0.0.1:${w.plainPort}`),
    /to http:.*\/moved, but .*another origin/,
    { ...ok, path: '/moved' },
  ],
];

async function runKubectl({ folder, plainPort }: World, { env, args = [] }: Setup) {
  // Without a cluster, kubectl would try port 8080 of this machine.
  const KUBERNETES_MASTER = `http://127.0.0.1:${plainPort}`;
  const options = { env: { PATH: process.env.PATH, HOME: folder, KUBERNETES_MASTER, ...env } };
  const line = ['--kubeconfig', join(folder, 'config'), ...args, 'create', 'configmap', 'a'];
  const running = promisify(execFile)(kubectl!, line, options);
  running.child.stdin!.end();
  await running;
}

async function runOurs({ folder }: World, { env, args = [] }: Setup) {
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']) {
    for (const spelling of [name, name.toLowerCase()]) vi.stubEnv(spelling, '');
  }
  for (const [name, value] of Object.entries(env ?? {})) vi.stubEnv(name, value);
  const program = new Command();
  const command = addClusterFlags(program.command('create')).action(() => undefined);
  const line = ['--kubeconfig', join(folder, 'config'), ...args, 'create'];
  program.parse(normalizeArguments(program, line), { from: 'user' });
  const client = await connect({ ...connectOptionsFrom(command.opts()), fieldManager: 'test' });
  await client.create(ConfigMap, { metadata: { name: 'a' } }).finally(() => client.close());
}

/** Runs one side from a clean start, and gives all that the others saw of it. */
async function observe(world: World, setup: Setup, run: typeof runOurs) {
  const path = world.write(
    'config',
    formatYaml(JSON.parse(JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...setup.config }))),
  );
  const info = world.write('info', 'null');
  world.hooks.reset?.();
  const error = await run(world, setup).catch((thrown: Error) => thrown);
  return {
    error,
    trace: {
      arrivals: world.arrivals.splice(0),
      logs: world.logs.map((log) => log.splice(0)),
      execInfo: JSON.parse(readFileSync(info, 'utf8')) as unknown,
      savedTokens: readFileSync(path, 'utf8')
        .replaceAll('"', '')
        .match(/(id|refresh)-token: .*/g)
        ?.sort(),
    },
  };
}

function expectOutcome(
  { error, trace }: Awaited<ReturnType<typeof observe>>,
  outcome: object | RegExp,
) {
  if (outcome instanceof RegExp) return expect(error?.message).toMatch(outcome);
  expect(error).toBeUndefined();
  expect({ ...anonymous, ...trace.arrivals.at(-1) }).toMatchObject(outcome);
  expect(trace.arrivals).not.toHaveLength(0);
}

afterEach(() => vi.unstubAllEnvs());

for (const [topic, rows] of Object.entries({ trust, users, plugins, oidc, routes })) {
  describeIf(kubectl, 'kubectl')(`${topic}, beside kubectl`, () => {
    it.for(rows)('%s', async ([, prepare, outcome, kubectlOutcome]) => {
      const world = await createWorld();
      const prepared = await prepare(world);
      const setup = ('config' in prepared ? prepared : { config: prepared }) as Setup;
      const theirs = await observe(world, setup, runKubectl);
      const ours = await observe(world, setup, runOurs);
      expectOutcome(ours, outcome);
      expect(inspect(ours.error, { depth: null })).not.toContain('hush');
      if (kubectlOutcome) return expectOutcome(theirs, kubectlOutcome);
      expect(Boolean(theirs.error), theirs.error?.message).toBe(Boolean(ours.error));
      expect(ours.trace).toEqual(theirs.trace);
    });
  });
}
