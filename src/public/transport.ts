export type { KubeConfigLike } from '../transport/auth/kube-config.js';
