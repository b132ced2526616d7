export type { KubeConfigLike } from '../transport/auth/kube-config.js';
export type { Impersonation } from '../transport/auth/impersonation.js';
