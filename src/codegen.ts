// The entry that generated code imports. Programs have no need of it.
export type {
  Builder,
  Input,
  KindBuilder,
  MetadataShortcuts,
  NoServerMetadata,
  NotBuilder,
  NotWhole,
  Supports,
  Whole,
} from './builder/builder-types.js';
export {
  fields,
  kind,
  list,
  map,
  refine,
  resource,
  type Start,
  struct,
} from './builder/descriptors.js';
export type { Resource } from './schema/resource.js';
export * from './schema/scalars.js';
export type { MicroTime, Time } from './schema/time.js';
export type { Base64, IntOrString, Quantity } from './schema/wire-types.js';
