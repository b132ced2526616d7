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

/** As in Go, a file or a folder that cannot be read adds nothing. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Node's authorities, the system's, and those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name. */
export function machineAuthorities(): string {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  // Node 22.15 and later read the stores of macOS and Windows.
  const { getCACertificates } = tls as { getCACertificates?: (store: string) => string[] };
  const files = [
    SSL_CERT_FILE || systemBundles.find(existsSync),
    NODE_EXTRA_CA_CERTS,
    ...(SSL_CERT_DIR?.split(delimiter) ?? []).flatMap((folder) =>
      orNone(() => readdirSync(folder).map((name) => join(folder, name))),
    ),
  ];
  const all = [
    ...(getCACertificates
      ? ['default', 'system'].flatMap(getCACertificates)
      : tls.rootCertificates),
    ...files.flatMap((file) => (file ? orNone(() => [readFileSync(file, 'latin1')]) : [])),
  ];
  // Most are in several stores, and parsing them is what takes time.
  const blocks = all.join('\n').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  return [...new Map(blocks?.map((block) => [block.replace(/\s/g, ''), block])).values()].join(
    '\n',
  );
}

/** As in Go, every certificate in `ca` is trusted, even an intermediate or the server's own. */
export function secureContextFor({ ca, cert, key }: TlsFiles): Tls.SecureContext {
  const options = { ca: ca ?? machineAuthorities(), cert, key, allowPartialTrustChain: true };
  return tls.createSecureContext(options);
}
