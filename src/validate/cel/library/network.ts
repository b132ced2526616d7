import { isIPv4, isIPv6 } from 'node:net';
import { unescape } from 'node:querystring';
import { parseUrl, type Url } from '../../url.js';
import { charge, fail } from '../evaluation.js';
import { BuiltMap, type Library, Opaque } from '../values.js';

/** An address and the length of its prefix, which for an IP is all of its bits. */
interface Block {
  readonly bits: 32 | 128;
  readonly address: bigint;
  readonly prefix: number;
}

type Address = Opaque<Block>;

/** URLs write an IPv6 address in its canonical form, and in hexadecimal throughout. */
const canonicalIPv6 = (text: string): string => new URL(`http://[${text}]`).hostname.slice(1, -1);

/** Kubernetes refuses zones, leading zeros, and IPv4 addresses mapped into IPv6. */
function parseIp(text: string): Block | undefined {
  charge(20);
  if (isIPv4(text)) {
    const address = text.split('.').reduce((sum, part) => (sum << 8n) + BigInt(part), 0n);
    return { bits: 32, address, prefix: 32 };
  }
  if (!isIPv6(text) || text.includes('%')) return undefined;
  const [head = '', tail = ''] = canonicalIPv6(text)
    .split('::')
    .map((half) =>
      half
        .split(':')
        .map((group) => group.padStart(4, '0'))
        .join(''),
    );
  const address = BigInt(`0x${head}${tail.padStart(32 - head.length, '0')}`);
  return address >> 32n === 0xffffn ? undefined : { bits: 128, address, prefix: 128 };
}

function parseCidr(text: string): Block | undefined {
  const [, address = '', length] = /^([^/]+)\/(0|[1-9]\d*)$/.exec(text) ?? [];
  const block = parseIp(address);
  return block && Number(length) <= block.bits ? { ...block, prefix: Number(length) } : undefined;
}

function formatIp({ bits, address }: Block): string {
  const digits = address.toString(16).padStart(bits / 4, '0');
  if (bits === 32) return Buffer.from(digits, 'hex').join('.');
  return canonicalIPv6(digits.replace(/.{4}(?!$)/g, '$&:'));
}

const boxed = (type: string, block: Block): Address =>
  new Opaque(type, block, `${block.bits} ${block.address} ${block.prefix}`);
const toIp = (text: string): Block => parseIp(text) ?? fail('invalid IP address');
const toCidr = (text: string): Block => parseCidr(text) ?? fail('invalid CIDR block');

function maskedAddress({ bits, address }: Block, prefix: number): bigint {
  const rest = BigInt(bits - prefix);
  return (address >> rest) << rest;
}

function contains(outer: Block, inner: Block): boolean {
  const { bits, prefix } = outer;
  const isNarrower = inner.bits === bits && inner.prefix >= prefix;
  return isNarrower && maskedAddress(outer, prefix) === maskedAddress(inner, prefix);
}

function within(...blocks: string[]): (ip: Address) => boolean {
  return ({ data }) => blocks.some((block) => contains(toCidr(block), data));
}

const unspecified = ['0.0.0.0/32', '::/128'];
const loopback = ['127.0.0.0/8', '::1/128'];
const linkLocal = ['169.254.0.0/16', 'fe80::/10'];
const multicast = ['224.0.0.0/4', 'ff00::/8'];
const isSpecial = within(
  ...unspecified,
  ...loopback,
  ...linkLocal,
  ...multicast,
  '255.255.255.255/32',
);

function toUrl(text: string): Opaque<Url> {
  charge(20);
  const url = parseUrl(text, 'request') && parseUrl(text, 'reference');
  return url ? new Opaque('url', url, text.replace(/^[^:/]+/, url.scheme)) : fail('invalid URL');
}

/** Go's `EscapedPath`: the path as written if that is validly escaped, else escaped anew. */
function escapedPath({ path }: Url): string {
  if (/^[\w\-.~!$&'()*+,;=:@[\]%/]*$/.test(path)) return path;
  const bytes = Buffer.from(path).toString('latin1');
  const hex = (byte: string): string => Buffer.from(byte, 'latin1').toString('hex').toUpperCase();
  return bytes
    .replace(/%(..)/g, (_, digits: string) => Buffer.from(digits, 'hex').toString('latin1'))
    .replace(/[^\w\-.~$&+,/:;=@]/g, (byte) => `%${hex(byte)}`);
}

/** Go passes over a pair that has a semicolon or a bad escape. */
function queryOf({ query }: Url): BuiltMap {
  charge(query.length);
  const map = new BuiltMap();
  const pairs = query.split('&').filter((pair) => !/;|%(?![\da-f]{2})/i.test(pair));
  for (const [name, value] of new URLSearchParams(`&${pairs.join('&')}`)) {
    const values = map.get(name) as string[] | undefined;
    if (values) values.push(value);
    else map.set(name, [value]);
  }
  return map;
}

/** Kubernetes' libraries for URLs, IP addresses and CIDR blocks. */
export const network: Library = {
  'url(string)': toUrl,
  'isURL(string)': (text: string) => parseUrl(text, 'request') !== undefined,
  'url.getScheme()': ({ data }: Opaque<Url>) => data.scheme,
  'url.getHost()': ({ data }: Opaque<Url>) => unescape(data.host),
  'url.getHostname()': ({ data }: Opaque<Url>) =>
    unescape(data.host)
      .replace(/:\d*$/, '')
      .replace(/^\[(.*)\]$/, '$1'),
  'url.getPort()': ({ data }: Opaque<Url>) => /:(\d*)$/.exec(data.host)?.[1] ?? '',
  'url.getEscapedPath()': ({ data }: Opaque<Url>) => {
    charge(data.path.length / 2);
    return escapedPath(data);
  },
  'url.getQuery()': ({ data }: Opaque<Url>) => queryOf(data),

  'ip(string)': (text: string) => boxed('ip', toIp(text)),
  'isIP(string)': (text: string) => parseIp(text) !== undefined,
  'ip::isCanonical(string)': (text: string) => formatIp(toIp(text)) === text,
  'string(ip)': ({ data }: Address) => formatIp(data),
  'ip.family()': ({ data }: Address) => (data.bits === 32 ? 4n : 6n),
  'ip.isUnspecified()': within(...unspecified),
  'ip.isLoopback()': within(...loopback),
  'ip.isLinkLocalUnicast()': within(...linkLocal),
  'ip.isLinkLocalMulticast()': ({ data: { bits, address } }: Address) =>
    bits === 32 ? address >> 8n === 0xe00000n : ((address >> 112n) & 0xff0fn) === 0xff02n,
  'ip.isGlobalUnicast()': (ip: Address) => !isSpecial(ip),

  'cidr(string)': (text: string) => boxed('cidr', toCidr(text)),
  'isCIDR(string)': (text: string) => parseCidr(text) !== undefined,
  'string(cidr)': ({ data }: Address) => `${formatIp(data)}/${data.prefix}`,
  'cidr.containsIP(ip)': (outer: Address, inner: Address) => contains(outer.data, inner.data),
  'cidr.containsIP(string)': ({ data }: Address, text: string) => contains(data, toIp(text)),
  'cidr.containsCIDR(cidr)': (outer: Address, inner: Address) => contains(outer.data, inner.data),
  'cidr.containsCIDR(string)': ({ data }: Address, text: string) => contains(data, toCidr(text)),
  'cidr.ip()': ({ data }: Address) => boxed('ip', { ...data, prefix: data.bits }),
  'cidr.masked()': ({ data }: Address) =>
    boxed('cidr', { ...data, address: maskedAddress(data, data.prefix) }),
  'cidr.prefixLength()': ({ data }: Address) => BigInt(data.prefix),
};
