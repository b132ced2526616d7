import type * as Http from 'node:http';
import type { Readable } from 'node:stream';

/** `node:http`. An `import` of it also loads Node's WebSocket client, which takes tens of milliseconds. */
export const http: typeof Http = process.getBuiltinModule('node:http');

/** Every value of a header, by its lower-case name, read as UTF-8. */
export function headerValues({ rawHeaders }: Http.IncomingMessage, name: string): string[] {
  // `headers` would join several warnings with commas, which their text may hold too.
  const values: string[] = [];
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const key = rawHeaders[index] as string;
    if (key.length === name.length && key.toLowerCase() === name) {
      values.push(Buffer.from(rawHeaders[index + 1] as string, 'latin1').toString());
    }
  }
  return values;
}

/** The body of a response, unpacked if it is gzip. */
export function bodyOf(message: Http.IncomingMessage): Readable {
  if (headerValues(message, 'content-encoding')[0] !== 'gzip') return message;
  const gunzip = process.getBuiltinModule('node:zlib').createGunzip();
  // The pipeline passes an error on to its last stream, where the reader meets it.
  return process.getBuiltinModule('node:stream').pipeline(message, gunzip, () => undefined);
}

export const maxRedirects = 10;

/** Where a response redirects to, if it does. */
export function redirectOf(message: Http.IncomingMessage, from: string): URL | undefined {
  if (![301, 302, 303, 307, 308].includes(message.statusCode ?? 0)) return undefined;
  const [location] = headerValues(message, 'location');
  return location && URL.canParse(location, from) ? new URL(location, from) : undefined;
}
