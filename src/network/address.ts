/** Where a URL's connections go. */
export interface Address {
  readonly secure: boolean;
  /** An IPv6 address has no brackets. */
  readonly host: string;
  readonly port: number;
}

const defaultPorts: Readonly<Record<string, number>> = { 'http:': 80, 'https:': 443 };
const socksPort = 1080;

export function addressOf({ protocol, hostname, port }: URL): Address {
  return {
    secure: protocol === 'https:',
    host: hostname.replace(/^\[|\]$/g, ''),
    port: port ? Number(port) : (defaultPorts[protocol] ?? socksPort),
  };
}

export function joinHostPort(host: string, port: number | string): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export function isLoopback({ host }: Address): boolean {
  return /^(localhost|::1|127(\.\d+){3})$/.test(host);
}

/** The user and the password in a URL. A `%` that starts no escape stands for itself. */
export function userInfoOf({ username, password }: URL): [string, string] | undefined {
  const { unescape } = process.getBuiltinModule('node:querystring');
  return username || password ? [unescape(username), unescape(password)] : undefined;
}

/** The value of an `Authorization` header for basic authentication. */
export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** The header that carries a URL's user and password, if it has them. */
export function userInfoHeader(name: string, url: URL): Record<string, string> {
  const userInfo = userInfoOf(url);
  return userInfo ? { [name]: basicAuthorization(...userInfo) } : {};
}
