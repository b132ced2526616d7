export { freePort } from '../../src/testing/api-server/processes.js';
export {
  type ApiServer,
  type ApiServerOptions,
  type ServerAccess,
  startApiServer,
} from '../../src/testing/index.js';
