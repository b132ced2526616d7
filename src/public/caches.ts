export type {
  Informer,
  InformerChange,
  InformerEvents,
  InformerOptions,
  MetadataOnly,
  Reshaped,
} from '../runtime/informer-types.js';
export type { WatchEvent } from '../runtime/store.js';
export { NotReadyError, WaitTimeoutError } from '../runtime/wait-errors.js';
export type { WaitOptions, WatchOptions } from '../runtime/watch-methods.js';
