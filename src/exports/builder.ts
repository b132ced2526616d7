export type { Builder, Owner } from '../builder/builder-types.js';
export type {
  ApplyOf,
  BuilderOf,
  Configuration,
  FullOf,
  KubeMetadata,
  KubeObject,
  Ref,
  Resource,
  ResourceWith,
  Stored,
} from '../schema/resource.js';
export { type MicroTime, type Time, toMicroTime, toTime } from '../schema/time.js';
export type { Base64, IntOrString, Quantity } from '../schema/wire-types.js';
