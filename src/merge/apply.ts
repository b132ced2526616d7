import { FieldSet } from '../fieldpath/field-set.js';
import { equalJson, type JsonObject } from '../internal/json.js';
import { fieldSetOf } from './field-set-of.js';
import { isSameManager, type Manager } from './managers.js';
import { mergeValues } from './merge.js';
import { prune } from './prune.js';
import { ignoredFields, neverOwned } from './untracked.js';
import { changesOf, dispossess, type Managed, type Write, writerId } from './write.js';

/** The outcome of a forced apply. Without force, the server refuses one that has conflicts. */
export interface ApplyResult extends Managed {
  /** The other managers whose fields the apply changes, each with just those fields. */
  readonly conflicts: readonly Manager[];
  /** Whether the object differs from the live one. Its ownership may differ even if it does not. */
  readonly changed: boolean;
}

/**
 * Server-side apply: merges a configuration into the live object, prunes what its manager no longer
 * sets, and works out who owns what. The result is the object before the server defaults it and
 * restores the parts that `ignoredFields` names. No input is changed.
 */
export function applyConfiguration(live: Managed, config: JsonObject, write: Write): ApplyResult {
  const { schema } = write.resource;
  const id = writerId(write, 'Apply');
  const previous = live.managers.find((manager) => isSameManager(manager, id));
  const others = live.managers.filter((manager) => manager !== previous);
  const applied = fieldSetOf(schema, config).outside(
    ignoredFields(write.resource, write.subresource),
  );

  let object = mergeValues(schema, live.object, config) as JsonObject;
  if (previous) {
    const owned = FieldSet.unionOf([applied, ...others.map(({ fields }) => fields)]);
    object = prune(schema, object, previous.fields, owned);
  }

  const changes = changesOf(write, live.object, object);
  const conflicts = others
    .map((manager) => ({ ...manager, fields: manager.fields.intersection(changes.written) }))
    .filter(({ fields }) => !fields.isEmpty);
  const changed = !equalJson(live.object, object);
  const managers = dispossess(others, changes);
  const fields = applied.difference(neverOwned);
  if (!fields.isEmpty)
    managers.push({ ...id, fields, time: changed ? write.time : previous?.time });
  return { object, managers, conflicts, changed };
}
