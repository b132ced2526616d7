import type * as Http from 'node:http';

/** `node:http`. An `import` of it also loads Node's WebSocket client, which takes tens of milliseconds. */
export const http: typeof Http = process.getBuiltinModule('node:http');
