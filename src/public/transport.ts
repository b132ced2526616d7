export type { KubeConfigLike } from '../transport/auth/client-node-config.js';
export type { Impersonation } from '../transport/auth/impersonation.js';
