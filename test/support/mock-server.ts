import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo, Server, Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { connect, type ConnectOptions } from 'kube-apply';
import { onTestFinished } from 'vitest';

export interface Certificate {
  cert: string;
  key: string;
}

/** A certificate and its key; self-signed without an issuer. Without names, it is an authority's. */
export function certificate(
  name: string,
  names = 'IP:127.0.0.1',
  issuer?: Certificate,
): Certificate {
  const folder = mkdtempSync(join(tmpdir(), 'kube-apply-tls-'));
  const openssl = (args: string) =>
    execFileSync('openssl', args.split(' '), { cwd: folder, stdio: 'ignore' });
  const extensions = names ? `subjectAltName=${names}` : 'basicConstraints=critical,CA:TRUE';
  writeFileSync(join(folder, 'extensions'), extensions);
  writeFileSync(join(folder, 'issuer'), issuer ? issuer.cert + issuer.key : '');
  const newKey = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key';
  openssl(`req -new ${newKey} -subj /CN=${name} -out request`);
  const signer = issuer ? '-CA issuer -CAkey issuer -set_serial 1' : '-signkey key';
  openssl(`x509 -req -in request ${signer} -extfile extensions -out cert`);
  const [cert, key] = ['cert', 'key'].map((file) => readFileSync(join(folder, file), 'utf8'));
  rmSync(folder, { recursive: true });
  return { cert: cert!, key: key! };
}

/** Writes files into a folder that lasts for the test, and returns their paths. */
export function tempFiles() {
  const folder = mkdtempSync(join(tmpdir(), 'kube-apply-client-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const write = (name: string, content: unknown) => {
    writeFileSync(
      join(folder, name),
      typeof content === 'string' ? content : JSON.stringify(content),
    );
    return join(folder, name);
  };
  return { folder, write };
}

export function kubeconfigOf(cluster: object, user: object, context: object = {}) {
  return {
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u', ...context } }],
    'current-context': 'x',
  };
}

export async function connected(options: Partial<ConnectOptions>) {
  const client = await connect({ fieldManager: 'test', ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Listens on loopback for the length of the test. */
export async function listen(server: Server) {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: (server.address() as AddressInfo).port, sockets };
}

export interface Seen {
  request: IncomingMessage;
  body: string;
  /** The common name in the client's certificate. */
  peer: unknown;
}

export type Answer = (response: ServerResponse, seen: Seen, index: number) => unknown;

const serverIdentity = certificate('server');

/** A TLS server for the faults that a real one cannot be made to have. */
export async function mockServer(
  answer: Answer = (response) => response.end('{}'),
  identity = serverIdentity,
) {
  const seen: Seen[] = [];
  const options = { ...identity, requestCert: true, rejectUnauthorized: false };
  const server = createServer(options, async (request, response) => {
    const peer = (request.socket as TLSSocket).getPeerCertificate().subject?.CN;
    const entry = { request, peer, body: await text(request) };
    answer(response, entry, seen.push(entry) - 1);
  });
  const { port, sockets } = await listen(server);
  const access = { server: `https://127.0.0.1:${port}`, ca: identity.cert };
  const cluster = { server: access.server, 'certificate-authority-data': btoa(identity.cert) };
  return { access, cluster, seen, sockets, port };
}
