export type { WaitOptions, WatchOptions } from '../client/watch-methods.js';
export type { WatchEvent } from '../client/watch/mirror.js';
export type {
  ControllerOptions,
  ReconcileContext,
  Reconciler,
  ReconcileResult,
} from '../controller/controller-options.js';
export { type LeaderSignal, LeadershipLostError } from '../controller/leader-signal.js';
export { type LeaderOptions, runAsLeader } from '../controller/run-as-leader.js';
export { runController } from '../controller/run-controller.js';
export { related, type Trigger } from '../controller/triggers.js';
export type { Informer, InformerEvents, InformerOptions } from '../informer/informer.js';
