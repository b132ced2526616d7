import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { onAbort } from '../internal/abort.js';
import { addressOf, userInfoHeader } from './address.js';
import { addressing, createDialer, describeProxy } from './dial.js';
import { bodyOf, http, maxRedirects, redirectOf } from './node-http.js';
import { parseProxyUrl, proxyFromEnvironment } from './proxy.js';

export interface FetchOptions {
  /** Ends the request, or the reading of its body. */
  readonly signal?: AbortSignal | undefined;
  /** The authorities to trust, as PEM. The machine's by default. */
  readonly ca?: string | undefined;
  /** Makes the request a POST, which follows no redirect. */
  readonly post?: { readonly headers: Readonly<Record<string, string>>; readonly body: string };
}

export interface FetchResponse {
  readonly status: number;
  /** Read it to its end, or destroy it. */
  readonly body: Readable;
}

async function send(url: URL, { signal, ca, post }: FetchOptions): Promise<IncomingMessage> {
  if (!/^https?:$/.test(url.protocol)) throw new Error('the URL is not http: or https:');
  const proxyUrl = proxyFromEnvironment(addressOf(url));
  const destination = { url, proxy: proxyUrl ? parseProxyUrl(proxyUrl) : undefined, verify: true };
  const socket = await createDialer(destination, { ca })(signal).catch((error: unknown) => {
    signal?.throwIfAborted();
    const { message, code = '' } = error as NodeJS.ErrnoException;
    if (!destination.proxy && message) throw error;
    throw new Error(`cannot connect${describeProxy(destination)}: ${message || code}`);
  });
  const { base, headers } = addressing(destination);
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const request = http.request({
      createConnection: () => socket,
      method: post ? 'POST' : 'GET',
      path: base + url.pathname + url.search,
      headers: {
        'user-agent': 'kube-apply',
        'accept-encoding': 'gzip',
        ...userInfoHeader('authorization', url),
        ...post?.headers,
        ...headers,
      },
    });
    const unlink = onAbort(signal, (reason) => (response ?? request).destroy(reason as Error));
    request.on('response', (message) => resolve((response = message)));
    request.on('error', reject).on('close', unlink).end(post?.body);
  });
}

/**
 * Requests a URL that is not the cluster's. Unlike `fetch`, it uses the proxy that the environment
 * names and the system's authorities, as kubectl does.
 */
export async function fetchUrl(
  address: string,
  options: FetchOptions = {},
): Promise<FetchResponse> {
  if (!URL.canParse(address)) throw new Error('the URL is not valid');
  let url = new URL(address);
  for (let redirects = 0; redirects <= maxRedirects; redirects++) {
    const message = await send(url, options);
    const next = options.post ? undefined : redirectOf(message, url.href);
    if (!next) return { status: message.statusCode ?? 0, body: bodyOf(message) };
    message.destroy();
    url = next;
  }
  throw new Error(`more than ${maxRedirects} redirects`);
}
