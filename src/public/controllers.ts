export {
  type ControllerOptions,
  type EventOptions,
  type ReconcileContext,
  type Reconciler,
  type ReconcileResult,
  ReconcileTimeoutError,
  TerminalError,
} from '../runtime/controller-options.js';
export {
  annotationsChanged,
  type ChangeFilter,
  generationChanged,
  labelsChanged,
} from '../runtime/filters.js';
export {
  type LeaderOptions,
  LeadershipLostError,
  type LeaderSignal,
  runAsLeader,
} from '../runtime/leader-election.js';
export { runController } from '../runtime/run-controller.js';
export {
  type ExternalTrigger,
  externalTrigger,
  filtered,
  type FilteredInformer,
  type ReconcileRef,
  related,
  type Trigger,
} from '../runtime/triggers.js';
