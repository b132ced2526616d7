export type { WaitOptions, WatchOptions } from '../runtime/watch-methods.js';
export type { WatchEvent } from '../runtime/store.js';
export type { Informer, InformerEvents, InformerOptions } from '../runtime/informer-types.js';
