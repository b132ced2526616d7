import { type ChildProcess, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { serverPrograms } from './programs.js';
import { rawRequest } from './raw-request.js';

/** How to reach a test server as its administrator. It can be spread into `connect`'s options. */
export interface ServerAccess {
  server: string;
  token: string;
  ca: string;
}

export interface ApiServer {
  access: ServerAccess;
  /** The path of a kubeconfig for `access`. */
  kubeconfig: string;
  /** Kills kube-apiserver. etcd keeps the data. */
  kill(): Promise<void>;
  /** Starts kube-apiserver again on the same port. */
  revive(): Promise<void>;
  stop(): Promise<void>;
}

export interface ApiServerOptions {
  /** A conda-forge version of `kubernetes-server`, such as `1.33.4`. */
  release?: string;
  /** Serves the alpha and beta APIs too. */
  allApis?: boolean;
  flags?: string[];
}

export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

async function kill(child: ChildProcess | undefined): Promise<void> {
  if (!child || child.exitCode !== null || child.signalCode !== null) return;
  child.kill('SIGKILL');
  await once(child, 'exit');
}

function kubeconfigFor({ server, token, ca }: ServerAccess): string {
  const cluster = { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin' } }],
    'current-context': 'test',
  });
}

/** Starts a real kube-apiserver and etcd on loopback, with their data in a temporary folder. */
export async function startApiServer(options: ApiServerOptions = {}): Promise<ApiServer> {
  // Another process may take a free port before the server binds it.
  return startOnce(options).catch((error: Error) => {
    if (!error.message.includes('address already in use')) throw error;
    return startOnce(options);
  });
}

async function startOnce(options: ApiServerOptions): Promise<ApiServer> {
  const programs = serverPrograms(options.release);
  if (!programs) throw new Error('Set KUBEBUILDER_ASSETS, or install micromamba or conda.');
  const folder = mkdtempSync(join(tmpdir(), 'kube-apply-server-'));
  const file = (name: string) => join(folder, name);
  const launch = (program: string, args: string[]) => {
    const log = openSync(file(`${program}.log`), 'a');
    const child = spawn(join(programs, program), args, { stdio: ['ignore', log, log] });
    closeSync(log);
    // A run that ends without calling `stop` must not leave servers behind.
    const abandon = () => child.kill('SIGKILL');
    process.once('exit', abandon);
    return child.once('exit', () => process.off('exit', abandon));
  };

  const port = await freePort();
  const etcdUrl = `http://127.0.0.1:${await freePort()}`;
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  const access = { server: `https://127.0.0.1:${port}`, token: randomUUID(), ca: '' };
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(file('signing.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(file('tokens.csv'), `${access.token},admin,admin,system:masters\n`);

  const etcd = launch('etcd', [
    `--data-dir=${file('etcd')}`,
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    '--unsafe-no-fsync',
  ]);
  const flags = [
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    `--secure-port=${port}`,
    `--cert-dir=${folder}`,
    `--service-account-key-file=${file('signing.key')}`,
    `--service-account-signing-key-file=${file('signing.key')}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--token-auth-file=${file('tokens.csv')}`,
    '--authorization-mode=RBAC',
    '--service-cluster-ip-range=10.0.0.0/16',
    '--disable-admission-plugins=ServiceAccount',
    '--allow-privileged',
    ...(options.allApis
      ? ['--runtime-config=api/all=true', '--feature-gates=AllAlpha=true,AllBeta=true']
      : []),
    ...(options.flags ?? []),
  ];

  let apiServer: ChildProcess | undefined;
  const isReady = async () => {
    access.ca = readFileSync(file('apiserver.crt'), 'utf8');
    return (await rawRequest(access, 'GET', '/readyz')).status === 200;
  };
  const stop = async () => {
    await Promise.all([kill(apiServer), kill(etcd)]);
    rmSync(folder, { recursive: true, force: true });
  };
  const revive = async () => {
    apiServer = launch('kube-apiserver', flags);
    const deadline = Date.now() + 100_000;
    while (!(await isReady().catch(() => false))) {
      if ((etcd.exitCode ?? apiServer.exitCode) !== null || Date.now() > deadline) {
        const program = etcd.exitCode === null ? 'kube-apiserver' : 'etcd';
        const log = readFileSync(file(`${program}.log`), 'utf8').slice(-2000);
        await stop();
        throw new Error(`${program} did not become ready:\n${log}`);
      }
      await sleep(100);
    }
  };

  await revive();
  writeFileSync(file('kubeconfig'), kubeconfigFor(access));
  return { access, kubeconfig: file('kubeconfig'), kill: () => kill(apiServer), revive, stop };
}
