import { BlockList, isIP } from 'node:net';
import { type Address, isLoopback } from './address.js';

function inRange(host: string, range: string): boolean {
  const [address = '', bits] = range.split('/');
  const version = isIP(address);
  if (version === 0 || version !== isIP(host)) return false;
  const [family, width] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(bits ?? width);
  if (!(Number.isInteger(prefix) && prefix >= 0 && prefix <= width)) return false;
  const list = new BlockList();
  list.addSubnet(address, prefix, family);
  return list.check(host, family);
}

/** Whether an entry of `NO_PROXY` covers a server, by Go's rules, which include address ranges. */
function isExempt(entry: string, host: string, port: number): boolean {
  if (entry === '*' || inRange(host, entry)) return true;
  const [, name = '', entryPort] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (!name || (entryPort !== undefined && Number(entryPort) !== port)) return false;
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.')
    ? host.endsWith(domain)
    : host === domain || host.endsWith(`.${domain}`);
}

/** The proxy that `HTTPS_PROXY` or `HTTP_PROXY` and `NO_PROXY` choose for a server. */
export function proxyFromEnvironment(
  address: Address,
  env: NodeJS.ProcessEnv = process.env,
): string | undefined {
  const { secure, host, port } = address;
  const read = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const proxy = read(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (!proxy || isLoopback(address)) return undefined;
  const exemptions = (read('NO_PROXY') ?? '').toLowerCase().split(',');
  if (exemptions.some((entry) => isExempt(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** Throws without quoting the text, which may hold a password. */
export function parseProxyUrl(text: string): URL {
  if (URL.canParse(text) && /^(https?|socks5h?):\/\/[^/]/i.test(text)) return new URL(text);
  throw new Error('The proxy URL must be a valid http:, https: or socks5: URL.');
}
