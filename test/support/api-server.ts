import { type ApiServerOptions, startApiServer as start } from '../../src/testing/index.js';

export { freePort } from '../../src/testing/api-server/processes.js';
export type { ApiServer, ApiServerOptions, ServerAccess } from '../../src/testing/index.js';

export async function startApiServer(options?: ApiServerOptions) {
  const server = await start(options);
  return { ...server, revive: server.restart };
}
