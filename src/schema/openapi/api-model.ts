import type { DynamicResource } from '../resource.js';
import type { Definition } from '../schema.js';

/** What OpenAPI documents and CRDs describe. */
export interface ApiModel {
  readonly resources: readonly DynamicResource[];
  /** The named types of built-in APIs, among them those that no kind refers to, such as Scale. */
  readonly definitions: readonly Definition[];
}

/** Hears about an odd schema that was read as the nearest sound one. The text names its path. */
export type WarningHandler = (message: string) => void;
