import { isIPv6 } from 'node:net';

/** The parts of a URL, still escaped. */
export interface Url {
  readonly scheme: string;
  /** With its port. */
  readonly host: string;
  readonly path: string;
  readonly query: string;
}

const badEscape = /%(?![\da-f]{2})/i;

function cut(text: string, separator: string): [before: string, after: string] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

function isHost(host: string): boolean {
  const [, address] = /^\[([^%]*)(?:%25.+)?\](?::\d*)?$/.exec(host) ?? [];
  if (host.startsWith('[')) return isIPv6(address ?? '');
  // Only `%` itself and bytes beyond ASCII may be escaped.
  return /^[^:]*$|:\d*$/.test(host) && !/[ #/?@\\^`{|}]|%(?!25|[89a-f][\da-f])/i.test(host);
}

/**
 * Reads a URL as Go does, which takes other texts than the WHATWG parser and changes none of them.
 *
 * @param form A `request` is absolute or starts with `/`, and `#` means nothing in it.
 */
export function parseUrl(text: string, form: 'request' | 'reference'): Url | undefined {
  const [target, fragment] = form === 'request' ? [text, ''] : cut(text, '#');
  if (/[^ -~\x80-\uffff]/.test(target) || badEscape.test(fragment)) return undefined;
  if (target === '*') return { scheme: '', host: '', path: '*', query: '' };
  const scheme = /^[a-z][a-z\d+.-]*(?=:)/i.exec(target)?.[0].toLowerCase() ?? '';
  const [rest, query] = cut(scheme ? target.slice(scheme.length + 1) : target, '?');
  if (!rest.startsWith('/')) return scheme ? { scheme, host: '', path: '', query } : undefined;

  const hasAuthority = scheme !== '' || (form === 'reference' && !rest.startsWith('///'));
  const [head = '', authority = ''] = (hasAuthority && /^\/\/([^/]*)/.exec(rest)) || [];
  const user = authority.slice(0, authority.lastIndexOf('@') + 1);
  // Go drops what comes before the bracket of an IPv6 address.
  const host = authority.slice(Math.max(user.length, authority.lastIndexOf('[')));
  const path = rest.slice(head.length);
  const isValid =
    /^[\w\-.:~!$&'()*+,;=%@]*$/.test(user) && !badEscape.test(user + path) && isHost(host);
  return isValid ? { scheme, host, path, query } : undefined;
}
