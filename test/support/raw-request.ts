import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { ServerAccess } from './api-server.js';

const agent = new Agent({ keepAlive: true });

export interface RawResponse {
  status: number;
  text: string;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach into any kind
  json: any;
}

/** A request that bypasses the library, to learn what the server itself does. */
export function rawRequest(
  { server, token, ca }: ServerAccess,
  method: string,
  path: string,
  body?: unknown,
  contentType = 'application/json',
): Promise<RawResponse> {
  const sent = (typeof body === 'string' ? body : JSON.stringify(body)) ?? '';
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': contentType,
    // Without it, Node sends the body of a DELETE unframed.
    'content-length': Buffer.byteLength(sent),
  };
  return new Promise((resolve, reject) => {
    request(server + path, { method, headers, ca, agent }, (response) => {
      const isJson = response.headers['content-type']?.startsWith('application/json');
      text(response).then((content) => {
        const json = isJson ? JSON.parse(content) : undefined;
        resolve({ status: response.statusCode ?? 0, text: content, json });
      }, reject);
    })
      .on('error', reject)
      .end(sent);
  });
}
