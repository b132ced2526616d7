import { existsSync, readdirSync, readFileSync } from 'node:fs';
import type * as Tls from 'node:tls';
import { delimiter, join } from 'node:path';

/** `node:tls`. An `import` of it also copies Node's root certificates, which few clusters need. */
export const tls: typeof Tls = process.getBuiltinModule('node:tls');

/** Whom a connection trusts, and the certificate that it presents, as PEM. */
export interface TlsFiles {
  /** The machine's authorities by default. */
  readonly ca?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
}

/** Where Linux distributions and macOS keep their roots in one file. */
const systemBundles = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

const pemCertificate = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** As in Go, a file or a folder that cannot be read adds nothing. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Node's authorities, the system's, and those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name. */
function readMachineAuthorities(): string[] {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  // Node 22.15 and later read the stores of macOS and Windows. On Linux the files are quicker.
  const stores = process.platform === 'linux' ? ['default'] : ['default', 'system'];
  const { getCACertificates } = tls as { getCACertificates?: (store: string) => string[] };
  const files = [
    SSL_CERT_FILE || systemBundles.find(existsSync),
    NODE_EXTRA_CA_CERTS,
    ...(SSL_CERT_DIR?.split(delimiter) ?? []).flatMap((folder) =>
      orNone(() => readdirSync(folder).map((name) => join(folder, name))),
    ),
  ];
  const all = [
    ...(getCACertificates ? stores.flatMap(getCACertificates) : tls.rootCertificates),
    ...files.flatMap((file) => (file ? orNone(() => [readFileSync(file, 'latin1')]) : [])),
  ];
  // Most are in several stores, and parsing them is what takes time.
  const blocks = all.flatMap((text) => text.match(pemCertificate) ?? []);
  return [...new Map(blocks.map((block) => [block.replace(/\s/g, ''), block])).values()];
}

/** Parsing the machine's authorities takes tens of milliseconds, and each download needs them. */
let machineTrust: { readonly sources: string; readonly context: Tls.SecureContext } | undefined;

function createContext(ca: string[], { cert, key }: TlsFiles = {}): Tls.SecureContext {
  return tls.createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
}

function machineContext(): Tls.SecureContext {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const sources = JSON.stringify([SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS]);
  if (machineTrust?.sources !== sources) {
    machineTrust = { sources, context: createContext(readMachineAuthorities()) };
  }
  return machineTrust.context;
}

/**
 * As in Go, every authority is trusted as it is, even an intermediate or the server's own certificate.
 *
 * @param trust `either` is `ca`, or without it the machine's authorities. `none` is for a connection
 *   that is not verified.
 */
export function secureContextFor(
  files: TlsFiles,
  trust: 'either' | 'both' | 'none',
): Tls.SecureContext {
  const given = files.ca === undefined ? [] : [files.ca];
  const trustsMachine = trust === 'both' || (trust === 'either' && files.ca === undefined);
  if (!trustsMachine) return createContext(given, files);
  if (files.ca === undefined && files.cert === undefined) return machineContext();
  return createContext([...given, ...readMachineAuthorities()], files);
}
