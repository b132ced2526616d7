import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { inspect } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node';
import { SelfSubjectReview } from 'kube-apply/v1.34/authentication.k8s.io/v1';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { Session } from '../../src/client/session.js';
import { formatYaml } from '../../src/manifest/format-yaml.js';
import { runExecPlugin } from '../../src/transport/auth/exec-plugin.js';
import { findCommand } from '../../src/transport/auth/find-command.js';
import { findEndpoint } from '../../src/transport/auth/find-endpoint.js';
import { openHttpTransport } from '../../src/transport/http.js';
import { proxyFromEnvironment } from '../../src/network/proxy.js';
import { describeCluster, sharedServer } from '../support/cluster.js';
import {
  certificate,
  connected,
  kubeconfigOf,
  mockServer,
  tempFiles,
} from '../support/mock-server.js';
import { startProxy } from './proxies.js';

const ref = { name: 'a' };
const skipMinutes = (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);
const fromFile = (cluster: object, user: object, files = tempFiles()) =>
  connected({ kubeconfigPath: files.write('config', kubeconfigOf(cluster, user)) });

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

describe('rotation', () => {
  it("follows a Pod's token, by the clock and after a 401", async () => {
    let valid = 'one';
    const { access, port, seen } = await mockServer((response, { request }) =>
      response.writeHead(request.headers.authorization === `Bearer ${valid}` ? 200 : 401).end('{}'),
    );
    const { folder, write } = tempFiles();
    write('ca.crt', access.ca);
    write('namespace', 'prod\n');
    write('token', 'one\n');
    vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1');
    vi.stubEnv('KUBERNETES_SERVICE_PORT', String(port));
    const endpoint = await findEndpoint({}, vi.fn(), folder);
    expect(endpoint.namespace).toBe('prod');
    const session = new Session(await openHttpTransport(endpoint), { fieldManager: 'test' });
    const call = () => session.request({ method: 'POST', target: '/x', body: {} });
    await call();
    write('token', (valid = 'two'));
    await call();
    write('token', (valid = 'three'));
    skipMinutes(2);
    await call();
    write('token', '');
    skipMinutes(2);
    await call();
    const tokens = seen.map(({ request }) => request.headers.authorization?.slice(7));
    expect(tokens).toEqual(['one', 'one', 'two', 'three', 'three']);
    await session.close();
  });

  it('reconnects with a new client certificate, once its key is there too', async () => {
    const { cluster, seen } = await mockServer();
    const files = tempFiles();
    const [first, second] = [certificate('first'), certificate('second')];
    files.write('cert', first.cert);
    files.write('key', first.key);
    const client = await fromFile(
      cluster,
      { 'client-certificate': 'cert', 'client-key': 'key' },
      files,
    );
    await client.get(ConfigMap, ref);
    for (const part of ['cert', 'key'] as const) {
      files.write(part, second[part]);
      skipMinutes(2);
      await client.get(ConfigMap, ref);
    }
    expect(seen.map(({ peer }) => peer)).toEqual(['first', 'first', 'second']);
  });

  it.each([
    ['cert', 0],
    ['key', 0],
    ['ca', 0],
    ['ca', 100],
  ] as const)('keeps its identity while the file %s is cut to %i bytes', async (part, length) => {
    const { access, seen } = await mockServer();
    const files = tempFiles();
    const pems = { ...certificate('me'), ca: access.ca };
    for (const [name, pem] of Object.entries(pems)) files.write(name, pem);
    const open = () =>
      fromFile(
        { server: access.server, 'certificate-authority': 'ca' },
        { 'client-certificate': 'cert', 'client-key': 'key' },
        files,
      );
    const client = await open();
    files.write(part, pems[part].slice(0, length));
    skipMinutes(2);
    await client.get(ConfigMap, ref);
    expect(seen[0]!.peer).toBe('me');
    await expect(open()).rejects.toThrow('must be whole PEM text');
  });
});

describe('in a Pod', () => {
  const elsewhere = (context: object) =>
    kubeconfigOf({ server: 'https://127.0.0.1:2' }, {}, context);
  const onlyNamespace = {
    contexts: [{ name: 'x', context: { namespace: 'set' } }],
    'current-context': 'x',
  };

  it.each([
    ['no kubeconfig', undefined, '', 'pod', 1, 'pod'],
    ['POD_NAMESPACE', undefined, 'env', 'pod', 1, 'env'],
    ['no namespace file', undefined, '', undefined, 1, undefined],
    ['an empty kubeconfig', '', '', 'pod', 1, 'pod'],
    [
      'a kubeconfig with nothing chosen',
      'kind: Config\nclusters: null\ncurrent-context: ""',
      '',
      'pod',
      1,
      'pod',
    ],
    ['a context that only sets a namespace', onlyNamespace, 'env', 'pod', 1, 'set'],
    ['a context with no namespace', elsewhere({}), '', 'pod', 2, 'pod'],
    ['that and POD_NAMESPACE', elsewhere({}), 'env', 'pod', 2, 'env'],
    [
      'a context that says default',
      elsewhere({ namespace: 'default' }),
      'env',
      'pod',
      2,
      'default',
    ],
  ])(
    'chooses as client-go does with %s',
    async (_, kubeconfig, variable, file, port, namespace) => {
      const { folder, write } = tempFiles();
      write('token', 't');
      if (file) write('namespace', file);
      if (kubeconfig !== undefined) vi.stubEnv('KUBECONFIG', write('config', kubeconfig));
      vi.stubEnv('POD_NAMESPACE', variable);
      vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1');
      vi.stubEnv('KUBERNETES_SERVICE_PORT', '1');
      const server = `https://127.0.0.1:${port}`;
      expect(await findEndpoint({}, vi.fn(), folder)).toMatchObject({ server, namespace });
    },
  );

  it('does not count POD_NAMESPACE outside one', async () => {
    const { folder, write } = tempFiles();
    vi.stubEnv('POD_NAMESPACE', 'env');
    const kubeconfigPath = write('config', elsewhere({}));
    expect((await findEndpoint({ kubeconfigPath }, vi.fn(), folder)).namespace).toBeUndefined();
  });
});

describe('exec plugins', () => {
  const script = (source: string) => ({
    exec: {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: process.execPath,
      args: ['-e', source],
    },
  });

  it('runs one at a time, again on a 401, and again on expiry', async () => {
    const { cluster, seen } = await mockServer((response, { request }) =>
      response.writeHead(request.headers.authorization === 'Bearer 1' ? 401 : 200).end('{}'),
    );
    const runs = tempFiles().write('runs', '');
    const client = await fromFile(
      cluster,
      script(`const file = ${JSON.stringify(runs)};
        fs.appendFileSync(file, JSON.parse(process.env.KUBERNETES_EXEC_INFO).kind[0]);
        const count = fs.readFileSync(file).length;
        const expirationTimestamp = new Date(Date.now() + count * 3600e3);
        const info = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
        console.log(JSON.stringify({ ...info, status: { token: String(count), expirationTimestamp } }));`),
    );
    const five = () => Promise.all([1, 2, 3, 4, 5].map(() => client.get(ConfigMap, ref)));
    await five();
    skipMinutes(30);
    await five();
    expect(readFileSync(runs, 'utf8')).toBe('EE');
    skipMinutes(120);
    await five();
    expect(readFileSync(runs, 'utf8')).toBe('EEE');
    expect(seen.at(-1)!.request.headers.authorization).toBe('Bearer 3');
  });

  it.each([
    [script('console.log("hush")'), 'printed no ExecCredential'],
    [script('process.exit(3)'), 'exit status 3'],
    [
      { exec: { ...script('').exec, command: './absent', installHint: 'Install it.' } },
      'was not found. Install it.',
    ],
  ])('says why one is of no use (%#)', async (user, message) => {
    const error = await fromFile((await mockServer()).cluster, user).catch((error) => error);
    expect(error.message).toContain(message);
    expect(inspect(error)).not.toContain('hush');
  });

  it.each([undefined, null, '0001-01-01T00:00:00Z'])(
    'runs once with an expiry of %s',
    async (expirationTimestamp) => {
      const runs = tempFiles().write('runs', '');
      const status = JSON.stringify({ token: 't', expirationTimestamp });
      const client = await fromFile(
        (await mockServer()).cluster,
        script(`fs.appendFileSync(${JSON.stringify(runs)}, 'x');
        console.log(JSON.stringify({ ...JSON.parse(process.env.KUBERNETES_EXEC_INFO), status: ${status} }));`),
      );
      await client.get(ConfigMap, ref);
      skipMinutes(600);
      await client.get(ConfigMap, ref);
      expect(readFileSync(runs, 'utf8')).toBe('x');
    },
  );

  it('finds a batch file on Windows, and keeps its arguments as text', () => {
    const machine = {
      isWindows: true,
      env: { PATH: '.;"C:\\Cloud SDK";C:\\bin', PATHEXT: '.EXE;.CMD' },
      canRun: (path: string) =>
        ['az.exe', 'C:\\Cloud SDK\\az.cmd', 'C:\\bin\\aws.exe'].includes(path),
    };
    expect(findCommand('aws', ['a&b'], machine)).toEqual({
      file: 'C:\\bin\\aws.exe',
      args: ['a&b'],
    });
    expect(findCommand('az', ['a & b', 'C:\\'], machine)).toMatchObject({
      file: 'cmd.exe',
      args: ['/d', '/v:off', '/s', '/c', '""C:\\Cloud SDK\\az.cmd" "a & b" "C:\\\\""'],
    });
    expect(() => findCommand('az.cmd', ['%PATH%'], machine)).toThrow('batch file');
    expect(findCommand('absent', [], machine)).toBeUndefined();
  });

  it('is stopped after five minutes', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const run = runExecPlugin(
      script('setTimeout(() => {}, 1e6)').exec,
      {},
      new AbortController().signal,
    );
    vi.advanceTimersByTime(5 * 60_000);
    await expect(run).rejects.toThrow('no answer within 5 minutes');
  });

  it('is not waited for after the signal, when it has left its output open', async () => {
    const started = tempFiles().write('started', '');
    // The child that it leaves behind notes that the plugin has gone, and ends with the output.
    const orphan = `process.stdin.resume().on('end', () => {
      fs.writeFileSync(${JSON.stringify(started)}, 'x');
      setInterval(() => fs.writeSync(1, ' '), 50);
    }); process.on('uncaughtException', () => process.exit())`;
    const { exec } =
      script(`child_process.spawn(process.execPath, ['-e', ${JSON.stringify(orphan)}],
      { stdio: ['pipe', 'inherit', 'ignore'] }); process.exit()`);
    const stop = new AbortController();
    const run = runExecPlugin(exec, {}, stop.signal);
    await vi.waitUntil(() => readFileSync(started, 'utf8'), 60_000);
    stop.abort();
    await expect(run).rejects.toThrow('failed');
  });

  it('is stopped by the signal', async () => {
    const config = kubeconfigOf((await mockServer()).cluster, script('setTimeout(() => {}, 1e6)'));
    const options = {
      kubeconfigPath: tempFiles().write('config', config),
      signal: AbortSignal.timeout(400),
    };
    await expect(connected(options)).rejects.toMatchObject({ name: 'TimeoutError' });
  });
});

describe('the route', () => {
  it('keeps a path prefix and checks tls-server-name', async () => {
    const { cluster, seen } = await mockServer(undefined, certificate('server', 'DNS:api.test'));
    const plain = await fromFile(cluster, { token: 't' });
    await expect(plain.get(ConfigMap, ref)).rejects.toMatchObject({
      code: 'ERR_TLS_CERT_ALTNAME_INVALID',
    });
    const named = {
      ...cluster,
      server: `${cluster.server}/k8s/c-1/`,
      'tls-server-name': 'api.test',
    };
    await (await fromFile(named, { token: 't' })).get(ConfigMap, { name: 'a b:?#' });
    expect(seen[0]!.request.url).toBe(
      '/k8s/c-1/api/v1/namespaces/default/configmaps/a%20b%3A%3F%23',
    );
  });

  it.each(['http', 'https', 'socks5'] as const)('goes through one %s tunnel', async (scheme) => {
    const identity = certificate('server');
    const { cluster, port, seen } = await mockServer(undefined, identity);
    const proxy = await startProxy(scheme, port, { identity });
    const { cert, key } = certificate('me');
    const user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
    const client = await fromFile({ ...cluster, 'proxy-url': proxy.url }, user);
    await client.get(ConfigMap, ref);
    await client.get(ConfigMap, ref);
    expect(proxy.sockets).toHaveLength(1);
    expect(seen[1]).toMatchObject({
      peer: 'me',
      request: { headers: { 'accept-encoding': 'gzip' } },
    });
  });

  it.each([
    ['api.example.com', '', true],
    ['api.example.com', 'other, example.com', false],
    ['example.com', '.example.com', true],
    ['notexample.com', 'example.com', true],
    ['example.com', 'example.com:8443', true],
    ['10.96.0.1', '10.0.0.0/8', false],
    ['11.96.0.1', '10.0.0.0/8', true],
    ['example.com', '*', false],
  ])('chooses a proxy for %s with NO_PROXY=%s: %s', (host, NO_PROXY, proxied) => {
    const chosen = proxyFromEnvironment(
      { secure: true, host, port: 443 },
      { https_proxy: 'p:1', NO_PROXY },
    );
    expect(chosen).toBe(proxied ? 'http://p:1' : undefined);
  });
});

describe('kubeconfigs', () => {
  it('merges KUBECONFIG as kubectl does', async () => {
    const { cluster, seen } = await mockServer();
    const { write, folder } = tempFiles();
    const first = write('first', { users: [{ name: 'u', user: { token: 'first' } }] });
    const second = write(
      'second',
      kubeconfigOf(cluster, { token: 'second' }, { namespace: 'prod' }),
    );
    vi.stubEnv('KUBECONFIG', [`${folder}/absent`, first, second].join(delimiter));
    await (await connected({})).get(ConfigMap, ref);
    expect(seen[0]!.request.headers.authorization).toBe('Bearer first');
    expect(seen[0]!.request.url).toContain('/namespaces/prod/');
    await expect(connected({ context: 'other' })).rejects.toThrow('no context "other"');
  });

  it.each([
    ['a byte order mark', (text: string) => Buffer.from(`\ufeff${text}`)],
    [
      'UTF-16 and CRLF',
      (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
    ],
  ])('reads YAML and JSON saved with %s', async (_, save) => {
    const { cluster, seen } = await mockServer();
    const config = kubeconfigOf(cluster, { token: 't' });
    const kubeconfigPath = tempFiles().write('config', '');
    for (const text of [formatYaml(config), JSON.stringify(config, null, 2)]) {
      writeFileSync(kubeconfigPath, save(text));
      await (await connected({ kubeconfigPath })).get(ConfigMap, ref);
    }
    expect(seen.map(({ request }) => request.headers.authorization)).toEqual([
      'Bearer t',
      'Bearer t',
    ]);
  });

  it.each([{}, { user: undefined }, { user: '' }, { name: 'jane' }, { user: 'a', groups: 'b' }])(
    'refuses to impersonate %j, rather than act with its own rights',
    async (impersonate) => {
      const options = { server: 'https://127.0.0.1:1', impersonate: impersonate as never };
      await expect(connected(options)).rejects.toThrow('impersonate:');
    },
  );

  it.each([{ user: undefined, groups: [] }, { extra: {} }])(
    'refuses to impersonate %j too',
    async (impersonate) => {
      await expect(connected({ server: 'https://127.0.0.1:1', impersonate })).rejects.toThrow(
        'name a user',
      );
    },
  );

  it('reads the files that one names with a byte order mark and CRLF, and names UTF-16', async () => {
    const { access, seen } = await mockServer();
    const files = tempFiles();
    const texts = { ...certificate('me'), ca: access.ca, token: 't\n' };
    const save = (name: string, text: string, encoding: BufferEncoding) =>
      writeFileSync(files.write(name, ''), `\ufeff${text.replaceAll('\n', '\r\n')}`, encoding);
    const open = () =>
      fromFile(
        { server: access.server, 'certificate-authority': 'ca' },
        { 'client-certificate': 'cert', 'client-key': 'key', tokenFile: 'token' },
        files,
      );
    for (const [name, text] of Object.entries(texts)) save(name, text, 'utf8');
    await (await open()).get(ConfigMap, ref);
    expect([seen[0]!.peer, seen[0]!.request.headers.authorization]).toEqual(['me', 'Bearer t']);
    for (const [name, text] of Object.entries(texts)) {
      save(name, text, 'utf16le');
      await expect(open()).rejects.toThrow(`${name} is UTF-16 or binary`);
      save(name, text, 'utf8');
    }
  });

  it('does not quote a file that does not parse', async () => {
    const kubeconfigPath = tempFiles().write('config', 'users:\n- user: {token: hush\n- b: [');
    const error = await connected({ kubeconfigPath }).catch((error) => error);
    expect(error.name).toBe('CredentialsError');
    expect(inspect(error)).not.toContain('hush');
  });

  it('stays with its context when a shared KubeConfig switches', async () => {
    const { cluster, seen } = await mockServer();
    const kubeConfig = new KubeConfig();
    kubeConfig.loadFromString(JSON.stringify(kubeconfigOf(cluster, { token: 'mine' })));
    const client = await connected({ kubeConfig });
    kubeConfig.addUser({ name: 'other', token: 'theirs' });
    kubeConfig.addContext({ name: 'other', cluster: 'c', user: 'other' });
    kubeConfig.setCurrentContext('other');
    skipMinutes(2);
    await client.get(ConfigMap, ref);
    expect(seen[0]!.request.headers.authorization).toBe('Bearer mine');
  });

  it('refuses to go out anonymous when a KubeConfig has dropped tokenFile', async () => {
    const kubeConfig = new KubeConfig();
    kubeConfig.loadFromString(
      JSON.stringify(kubeconfigOf((await mockServer()).cluster, { tokenFile: 't' })),
    );
    await expect(connected({ kubeConfig })).rejects.toThrow('pass kubeconfigPath');
  });
});

describeCluster('against a real server', () => {
  it('has the identity that tokenFile and impersonation give', async () => {
    const { server, token, ca } = sharedServer().access;
    const files = tempFiles();
    files.write('token', `${token}\n`);
    files.write('ca', ca);
    const extra = { 'example.com/scope': ['a', 'b'] };
    const user = {
      tokenFile: 'token',
      as: 'zoë',
      'as-uid': '7',
      'as-groups': ['x,y', 'z'],
      'as-user-extra': extra,
    };
    const client = await fromFile({ server, 'certificate-authority': 'ca' }, user, files);
    const { status } = await client.create(SelfSubjectReview, { metadata: {} });
    expect(status?.userInfo).toEqual({
      username: 'zoë',
      uid: '7',
      groups: ['x,y', 'z', 'system:authenticated'],
      extra,
    });
  });
});
