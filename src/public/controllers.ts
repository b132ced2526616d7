export type {
  ControllerOptions,
  ReconcileContext,
  Reconciler,
  ReconcileResult,
} from '../runtime/controller-options.js';
export { type LeaderSignal, LeadershipLostError } from '../runtime/leader-election.js';
export { type LeaderOptions, runAsLeader } from '../runtime/leader-election.js';
export { runController } from '../runtime/controller.js';
export { related, type Trigger } from '../runtime/triggers.js';
