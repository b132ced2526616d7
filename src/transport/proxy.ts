import type { Agent, AgentOptions } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { CredentialsError } from './errors.js';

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
  {
    secure,
    host,
    port,
  }: { readonly secure: boolean; readonly host: string; readonly port: number },
  env: NodeJS.ProcessEnv = process.env,
): string | undefined {
  const read = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const proxy = read(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const exemptions = (read('NO_PROXY') ?? '').toLowerCase().split(',');
  if (!proxy || exemptions.some((entry) => isExempt(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** Loads the library for a kind of proxy, and returns a maker of agents that go through it. */
export async function proxyAgents(proxyUrl: string): Promise<(options: AgentOptions) => Agent> {
  if (URL.canParse(proxyUrl) && /^https?:/i.test(proxyUrl)) {
    const { HttpsProxyAgent } = await import('https-proxy-agent');
    return (options) => new HttpsProxyAgent(proxyUrl, options);
  }
  if (URL.canParse(proxyUrl) && /^socks5h?:/i.test(proxyUrl)) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // For kubectl it is always the proxy that resolves the server's name.
    return (options) => new SocksProxyAgent(proxyUrl.replace(/^socks5:/i, 'socks5h:'), options);
  }
  // The URL is not quoted, since it may hold a password.
  throw new CredentialsError('The proxy URL must be a valid http:, https: or socks5: URL.');
}
