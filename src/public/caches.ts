export type { WaitOptions, WatchOptions } from '../runtime/watch-methods.js';
export type { WatchEvent } from '../runtime/store.js';
export type {
  Informer,
  InformerChange,
  InformerEvents,
  InformerOptions,
} from '../runtime/informer-types.js';
