import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { openSession } from '../../client/open-session.js';
import type { ClientOptions, Session } from '../../client/session.js';
import { type Client, connect } from '../../connect.js';
import { asError, KubeApplyError } from '../../internal/errors.js';
import { isList, isObject } from '../../internal/json.js';
import {
  aBoolean,
  aPositiveNumber,
  aString,
  checkOptions,
  expecting,
  listOf,
  type OptionRules,
} from '../../internal/options.js';
import { readCrd } from '../../schema/openapi/read-crd.js';
import { isCrd } from '../../schema/resource.js';
import { targetPath } from '../../transport/request.js';
import { freePort, Processes } from './processes.js';
import { serverPrograms } from './programs.js';

/** What `startApiServer` runs. */
export interface ApiServerOptions {
  /** CRDs to install: objects, builders, or the paths of files and folders that hold them. */
  readonly crds?: readonly (string | object)[] | undefined;
  /**
   * Also runs kube-controller-manager, which collects garbage, empties deleted namespaces and makes
   * the workloads' Pods. A list names the controllers to run, such as `['garbagecollector']`.
   */
  readonly controllerManager?: boolean | readonly string[] | undefined;
  /** A version of conda-forge's `kubernetes-server`, such as `1.33.4`. */
  readonly release?: string | undefined;
  /** Serves the alpha and beta APIs too. */
  readonly allApis?: boolean | undefined;
  /** More flags for kube-apiserver. */
  readonly flags?: readonly string[] | undefined;
  /** How long each program or CRD may take to become ready. 100 seconds by default. */
  readonly timeoutMs?: number | undefined;
}

/** How to reach a test server as its administrator. It can be spread into `connect`'s options. */
export interface ServerAccess {
  readonly server: string;
  readonly token: string;
  readonly ca: string;
}

/** A real kube-apiserver and etcd on loopback. */
export interface ApiServer {
  readonly access: ServerAccess;
  /** The path of a kubeconfig for `access`, for kubectl or a child process. */
  readonly kubeconfig: string;
  /** An administrator's client, which `stop` closes. */
  readonly client: (options: ClientOptions) => Promise<Client>;
  /** Kills kube-apiserver until the next `restart`. etcd keeps the data. */
  readonly kill: () => Promise<void>;
  /** Kills kube-apiserver if it runs, and starts it again with the same address and data. */
  readonly restart: () => Promise<void>;
  /**
   * Copies etcd's data. The function that it gives puts the copy back and restarts the programs, so
   * resource versions go backwards, as when a cluster is restored from a backup.
   */
  readonly backup: () => Promise<() => Promise<void>>;
  /** Ends every process and deletes the data. */
  readonly stop: () => Promise<void>;
}

const optionRules: OptionRules = {
  crds: listOf(expecting('a path or a CRD', (crd) => typeof crd === 'string' || isObject(crd))),
  controllerManager: (value) => (isList(value) ? listOf(aString) : aBoolean)(value),
  release: expecting(
    'a version such as "1.34.3"',
    (release) => typeof release === 'string' && /^\d+\.\d+\.\d+$/.test(release),
  ),
  allApis: aBoolean,
  flags: listOf(aString),
  timeoutMs: aPositiveNumber,
};

async function readCrds(source: string | object): Promise<unknown[]> {
  const { readDocuments } = await import('../../manifest/read-documents.js');
  const documents: unknown[] =
    typeof source === 'string'
      ? (await readDocuments([source])).map(({ value }) => value)
      : ['toJSON' in source ? (source as { toJSON(): unknown }).toJSON() : source];
  const crds = documents.filter(isCrd);
  if (crds.length > 0) return crds;
  const subject = typeof source === 'string' ? `${source} holds` : 'an object in `crds` is';
  throw new KubeApplyError(`${subject} no CustomResourceDefinition`);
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

/** The programs of one test server, in the order in which they start. */
class ControlPlane {
  readonly processes: Processes;
  readonly access = { server: '', token: randomUUID() as string, ca: '' };
  readonly #options: ApiServerOptions;
  #etcdUrl = '';
  #peerUrl = '';

  constructor(bin: string, options: ApiServerOptions) {
    this.processes = new Processes(bin);
    this.#options = options;
  }

  async start(crds: readonly unknown[]): Promise<void> {
    const { processes, access } = this;
    const [port, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
    access.server = `https://127.0.0.1:${port}`;
    this.#etcdUrl = `http://127.0.0.1:${etcdPort}`;
    this.#peerUrl = `http://127.0.0.1:${peerPort}`;
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const signingKey = privateKey.export({ type: 'sec1', format: 'pem' });
    writeFileSync(processes.file('signing.key'), signingKey);
    writeFileSync(processes.file('tokens.csv'), `${access.token},admin,admin,system:masters\n`);

    await this.#startEtcd();
    await this.startApiServer();
    writeFileSync(processes.file('kubeconfig'), kubeconfigFor(access));
    // The garbage collector looks for new kinds only every 30 seconds, so they come first.
    await this.#install(crds);
    await this.#startControllers();
  }

  async backup(): Promise<() => Promise<void>> {
    const { processes } = this;
    const [data, copy] = [processes.file('etcd'), mkdtempSync(processes.file('backup-'))];
    await processes.kill('etcd');
    cpSync(data, copy, { recursive: true });
    await this.#startEtcd();
    await this.#waitFor('kube-apiserver', '/api/v1/namespaces/default');
    return async () => {
      const programs = ['kube-controller-manager', 'kube-apiserver', 'etcd'];
      await Promise.all(programs.map((program) => processes.kill(program)));
      rmSync(data, { recursive: true });
      cpSync(copy, data, { recursive: true });
      await this.#startEtcd();
      await this.startApiServer();
      await this.#startControllers();
    };
  }

  #startEtcd(): Promise<void> {
    return this.processes.start('etcd', [
      `--data-dir=${this.processes.file('etcd')}`,
      `--listen-client-urls=${this.#etcdUrl}`,
      `--advertise-client-urls=${this.#etcdUrl}`,
      `--listen-peer-urls=${this.#peerUrl}`,
      '--unsafe-no-fsync',
    ]);
  }

  async startApiServer(): Promise<void> {
    const { processes } = this;
    const { allApis, flags = [] } = this.#options;
    await processes.start('kube-apiserver', [
      `--etcd-servers=${this.#etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--secure-port=${new URL(this.access.server).port}`,
      `--cert-dir=${processes.file('.')}`,
      `--service-account-key-file=${processes.file('signing.key')}`,
      `--service-account-signing-key-file=${processes.file('signing.key')}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      `--token-auth-file=${processes.file('tokens.csv')}`,
      '--authorization-mode=RBAC',
      '--service-cluster-ip-range=10.0.0.0/16',
      '--disable-admission-plugins=ServiceAccount',
      '--allow-privileged',
      ...(allApis
        ? ['--runtime-config=api/all=true', '--feature-gates=AllAlpha=true,AllBeta=true']
        : []),
      ...flags,
    ]);
    await this.#waitFor('kube-apiserver', '/readyz');
    await this.#waitFor('kube-apiserver', '/api/v1/namespaces/default');
  }

  async #install(crds: readonly unknown[]): Promise<void> {
    const target = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    await this.#withSession(async (session) => {
      for (const body of crds) await session.request({ method: 'POST', target, body });
    });
    for (const resource of crds.flatMap((crd) => readCrd(crd))) {
      await this.#waitFor('kube-apiserver', targetPath({ resource }));
    }
  }

  async #startControllers(): Promise<void> {
    const { processes } = this;
    const { controllerManager } = this.#options;
    if (!controllerManager) return;
    const names = controllerManager === true ? ['*'] : controllerManager;
    await processes.start('kube-controller-manager', [
      `--kubeconfig=${processes.file('kubeconfig')}`,
      `--controllers=${[...names, 'serviceaccount'].join(',')}`,
      `--service-account-private-key-file=${processes.file('signing.key')}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=500',
      '--kube-api-burst=1000',
    ]);
    // It listens on no port, so the first work of a controller shows that it is ready.
    const account = '/api/v1/namespaces/default/serviceaccounts/default';
    await this.#waitFor('kube-controller-manager', account);
  }

  async #withSession(work: (session: Session) => Promise<unknown>): Promise<void> {
    // kube-apiserver writes its certificate as it starts.
    this.access.ca = readFileSync(this.processes.file('apiserver.crt'), 'utf8');
    const options = { fieldManager: 'start-api-server', maxRetries: 0, onWarning: () => undefined };
    const session = await openSession({ ...this.access, ...options });
    await work(session).finally(() => session.close());
  }

  /** Polls a path until it answers. Rejects with a program's log if that exits, or time runs out. */
  async #waitFor(program: string, target: string): Promise<void> {
    const deadline = performance.now() + (this.#options.timeoutMs ?? 100_000);
    while (true) {
      try {
        const request = { method: 'GET', target, parse: String } as const;
        await this.#withSession((session) => session.request(request));
        return;
      } catch (cause) {
        const exited = ['etcd', program].find((name) => !this.processes.isRunning(name));
        if (exited ?? performance.now() > deadline) {
          const what = exited ? `${exited} exited` : `timed out waiting for ${target}`;
          const log = this.processes.log(exited ?? program);
          throw new KubeApplyError(`${what}; the log ends:\n${log}`, { cause });
        }
      }
      await sleep(100);
    }
  }
}

async function startControlPlane(
  bin: string,
  crds: readonly unknown[],
  options: ApiServerOptions,
): Promise<ControlPlane> {
  for (let attempt = 1; ; attempt++) {
    const plane = new ControlPlane(bin, options);
    try {
      await plane.start(crds);
      return plane;
    } catch (error) {
      await plane.processes.stop();
      // Another process may take a free port before the server binds it.
      if (attempt > 2 || !asError(error).message.includes('address already in use')) throw error;
    }
  }
}

/**
 * Starts a real kube-apiserver and etcd on loopback, as Go's envtest does. The programs come from
 * the folder that `KUBEBUILDER_ASSETS` names, or else from conda-forge through micromamba or conda.
 * They end with this process, however it ends.
 *
 * @example
 * const server = await startApiServer({ crds: ['deploy/crd.yaml'] });
 * const client = await server.client({ fieldManager: 'test' });
 * await server.stop();
 */
export async function startApiServer(options: ApiServerOptions = {}): Promise<ApiServer> {
  checkOptions(options, optionRules);
  const crds = (await Promise.all((options.crds ?? []).map(readCrds))).flat();
  const bin = serverPrograms(options.release);
  if (!bin) {
    throw new KubeApplyError(
      `kube-apiserver${options.release ? ` ${options.release}` : ''} was not found. Set KUBEBUILDER_ASSETS to a folder that holds it and etcd, or install micromamba or conda.`,
    );
  }
  const plane = await startControlPlane(bin, crds, options);
  const { access, processes } = plane;
  const clients: Client[] = [];
  return {
    access,
    kubeconfig: processes.file('kubeconfig'),
    async client(clientOptions) {
      const client = await connect({ ...access, ...clientOptions });
      clients.push(client);
      return client;
    },
    kill: () => processes.kill('kube-apiserver'),
    async restart() {
      await processes.kill('kube-apiserver');
      await plane.startApiServer();
    },
    backup: () => plane.backup(),
    async stop() {
      await Promise.all(clients.map((client) => client.close()));
      await processes.stop();
    },
  };
}
