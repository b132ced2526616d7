import {
  chmodSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { afterEach, expect, it, vi } from 'vitest';
import { formatYaml } from '../../src/manifest/format-yaml.js';
import { connected, kubeconfigOf, mockServer, tempFiles } from '../support/mock-server.js';
import { expired, idToken, inAnHour, startIssuer } from './oidc-issuer.js';

const ref = { name: 'a' };
const first = idToken('1', inAnHour);
const skipAnHour = () => vi.setSystemTime(Date.now() + 3_600_000);

async function loggedIn(format: (config: object) => string = formatYaml) {
  const [{ cluster, seen }, issuer, files] = [await mockServer(), await startIssuer(), tempFiles()];
  const config = kubeconfigOf(cluster, issuer.user());
  const before = format(config);
  const kubeconfigPath = files.write('config', before);
  const onWarning = vi.fn();
  return {
    ...files,
    issuer,
    config,
    before,
    onWarning,
    options: { kubeconfigPath, onWarning },
    read: () => readFileSync(kubeconfigPath, 'utf8'),
    lastToken: () => seen.at(-1)!.request.headers.authorization!.slice('Bearer '.length),
  };
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

it.each([
  [
    'YAML',
    (config: object) =>
      `# Mine.\r\n${formatYaml(config).replaceAll('\n', ' # kept\r\n')}---\r\nother: 1\r\n`,
  ],
  ['JSON', (config: object) => JSON.stringify(config, null, '\t')],
])('changes only the tokens in %s, and keeps the mode and a link', async (_, format) => {
  const { options, before, read, folder } = await loggedIn(format);
  chmodSync(options.kubeconfigPath, 0o640);
  const link = join(folder, 'link');
  symlinkSync(options.kubeconfigPath, link);
  await connected({ kubeconfigPath: link });
  const unquoted = (text: string) => text.replace(/"(refresh-\d|ey[\w.-]+)"/g, '$1');
  expect(unquoted(read())).toBe(
    unquoted(before).replace(expired, first).replace('refresh-0', 'refresh-1'),
  );
  expect(statSync(options.kubeconfigPath).mode & 0o777).toBe(0o640);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(readdirSync(folder)).toEqual(['config', 'link']);
});

it.each([0o600, 0o644, 0o660])(
  'keeps the mode and any hard link, with shorter tokens (%#)',
  async (mode) => {
    const { options, config, write, read, folder, issuer } = await loggedIn();
    const long = issuer.user({ 'id-token': idToken('old'.repeat(100), 1000) });
    const saved = {
      ...config,
      users: [
        { name: 'u', user: issuer.user({ 'id-token': first, 'refresh-token': 'refresh-1' }) },
      ],
    };
    chmodSync(write('config', { ...config, users: [{ name: 'u', user: long }] }), mode);
    if (mode === 0o644) linkSync(options.kubeconfigPath, join(folder, 'twin'));
    await connected(options);
    expect(read()).toBe(JSON.stringify(saved));
    const { nlink, mode: after } = statSync(options.kubeconfigPath);
    expect([after & 0o777, nlink]).toEqual([mode, mode === 0o644 ? 2 : 1]);
  },
);

it('leaves another user with the same tokens alone', async () => {
  const { options, config, write, read, issuer } = await loggedIn();
  const twin = { name: 'twin', user: issuer.user() };
  write('config', { ...config, users: [twin, ...config.users] });
  await connected(options);
  const user = issuer.user({ 'id-token': first, 'refresh-token': 'refresh-1' });
  expect(JSON.parse(read())).toEqual({ ...config, users: [twin, { name: 'u', user }] });
});

it('writes to the file that defines the user', async () => {
  const { options, config, write, read } = await loggedIn();
  const front = write('front', { ...config, users: [] });
  vi.stubEnv('KUBECONFIG', [front, options.kubeconfigPath].join(delimiter));
  await connected({});
  expect(read()).toContain('refresh-1');
  expect(JSON.parse(readFileSync(front, 'utf8')).users).toEqual([]);
});

it('uses each refresh token once, however many clients share the file', async () => {
  const { options, issuer, read, lastToken } = await loggedIn();
  const clients = await Promise.all([1, 2, 3].map(() => connected(options)));
  skipAnHour();
  for (const client of clients) await client.get(ConfigMap, ref);
  expect(lastToken()).toBe(idToken('2', inAnHour + 3600));
  expect(issuer.state.grants).toHaveLength(2);
  expect(read()).toContain('refresh-2');
});

it('goes on from memory, with a warning, when the file is read-only', async () => {
  const { options, before, read, onWarning, lastToken } = await loggedIn();
  chmodSync(options.kubeconfigPath, 0o400);
  const client = await connected(options);
  skipAnHour();
  await client.get(ConfigMap, ref);
  expect(lastToken()).toBe(idToken('2', inAnHour + 3600));
  expect(read()).toBe(before);
  expect(onWarning.mock.calls[0]![0]).toMatch(/not saved .* read-only/);
});

it("waits for kubectl's lock, and keeps what was written under it", async () => {
  const { options, before, read, write, issuer } = await loggedIn();
  const lock = write('config.lock', '');
  const connecting = connected(options);
  await vi.waitUntil(() => issuer.state.generation === 1, 60_000);
  expect(read()).toBe(before);
  write('config', `${before}preferences: {}\n`);
  rmSync(lock);
  await connecting;
  expect(read()).toMatch(/refresh-1[^]*preferences/);
});

it('refreshes the tokens of a KubeConfig in place', async () => {
  const { config, lastToken } = await loggedIn();
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromString(JSON.stringify(config));
  await (await connected({ kubeConfig })).get(ConfigMap, ref);
  expect(lastToken()).toBe(first);
  expect(kubeConfig.getCurrentUser()!.authProvider.config['refresh-token']).toBe('refresh-1');
});

it('gives a KubeConfig the rotated token, even if connect is cancelled meanwhile', async () => {
  const { config, issuer } = await loggedIn();
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromString(JSON.stringify(config));
  const stop = new AbortController();
  issuer.state.onGrant = () => stop.abort();
  await expect(connected({ kubeConfig, signal: stop.signal })).rejects.toThrow('aborted');
  const settings = kubeConfig.getCurrentUser()!.authProvider.config;
  await expect.poll(() => settings['refresh-token'], { timeout: 10_000 }).toBe('refresh-1');
});
