import { FieldSet } from '../fieldpath/field-set.js';
import type { JsonObject } from '../internal/json.js';
import { compareManagers, isSameManager, type Manager } from './managers.js';
import { neverOwned } from './untracked.js';
import { changesOf, withoutChangedFields, type Managed, type Write, writerId } from './write.js';

const maxUpdaters = 10;

/**
 * Who owns what after a create, a replace or a patch. Such a write never conflicts: its manager
 * takes every field that it adds or changes.
 */
export function trackUpdate(live: Managed, next: JsonObject, write: Write): Manager[] {
  const changes = changesOf(write, live.object, next);
  const managers = withoutChangedFields(live.managers, changes);
  const taken = changes.written.difference(neverOwned);
  if (taken.isEmpty) return foldOldUpdaters(managers);
  const id = writerId(write, 'Update');
  const previous = managers.find((manager) => isSameManager(manager, id));
  const fields = taken.union(previous?.fields ?? FieldSet.empty);
  const others = managers.filter((manager) => manager !== previous);
  return foldOldUpdaters([...others, { ...id, time: write.time, fields }]);
}

/** Past ten Update entries, the oldest of each version are joined under one name. */
function foldOldUpdaters(managers: Manager[]): Manager[] {
  const updaters = managers.filter(({ operation }) => operation === 'Update').sort(compareManagers);
  let excess = updaters.length - maxUpdaters;
  const kept = new Set(managers);
  const oldestByVersion = new Map<string, Manager>();
  for (const updater of updaters) {
    if (excess <= 0) break;
    const oldest = oldestByVersion.get(updater.apiVersion);
    if (!oldest) {
      oldestByVersion.set(updater.apiVersion, updater);
      continue;
    }
    const id = { ...updater, manager: 'ancient-changes', subresource: '' };
    const into = [...kept].find((other) => other !== updater && isSameManager(other, id)) ?? oldest;
    kept.delete(into);
    kept.delete(updater);
    kept.add({ ...id, fields: into.fields.union(updater.fields) });
    excess--;
  }
  return [...kept];
}
