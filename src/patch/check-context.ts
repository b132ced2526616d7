import type { Path } from '../fieldpath/path.js';
import type { Resource } from '../schema/resource.js';
import type { PatchForm } from './patch-form.js';

/** Which fields may be in a patch although the schema does not know them. */
export type UnknownFields = 'none' | 'extensions' | 'all';

/** What the checks of one patch share. */
export interface CheckContext {
  readonly resource: Resource;
  readonly form: PatchForm;
  readonly unknownFields: UnknownFields;
  report(path: Path, message: string): void;
  /** Notes that the server may get this patch wrong, depending on what the object holds. */
  dependsOnObject(): void;
}
