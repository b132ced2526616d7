/** @module kube-apply/client-node */

export { kubeConfigOf } from './client-node/kube-config.js';
export { attach, exec } from './client-node/exec.js';
export type { AttachOptions, ExecOptions, ExecResult } from './client-node/exec.js';
export { portForward } from './client-node/port-forward.js';
export type { ForwardedPort, PortForwardOptions } from './client-node/port-forward.js';
export type { PodRef } from './client-node/pod-socket.js';
