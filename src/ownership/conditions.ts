import { isList, isObject, type JsonObject } from '../internal/json.js';
import { compareValues } from '../merge/compare.js';
import { readManagers } from '../merge/managers.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema } from '../schema/schema.js';
import { type Time, toTime } from '../schema/time.js';
import { assertValid } from '../validate/validate.js';
import { formatOwnedPath } from './owners.js';
import { isStoredForm } from './stored-form.js';

/** The `status.conditions` of an object. */
export function conditionsOf(live: object | undefined): JsonObject[] {
  const status = (live as JsonObject | undefined)?.status;
  return isObject(status) && isList(status.conditions) ? status.conditions.filter(isObject) : [];
}

/**
 * A condition with its `lastTransitionTime`: the one that the object has while the condition's status
 * is unchanged, and otherwise `now`. It returns the one condition rather than the whole list, since
 * applying the list would claim the conditions of other controllers.
 *
 * @example
 * ```ts
 * const ready = conditionFor(live, { type: 'Ready', status: 'True', reason: 'Running' });
 * await client.applyStatus(ApplyStatefulSet('db').withStatus({ conditions: [ready] }));
 * ```
 */
export function conditionFor<const Condition extends { type: string; status: string }>(
  live: object | undefined,
  condition: Condition,
  now: Date = new Date(),
): Omit<Condition, 'lastTransitionTime'> & { lastTransitionTime: Time } {
  const previous = conditionsOf(live).find(({ type }) => type === condition.type);
  const kept = previous?.status === condition.status ? previous.lastTransitionTime : undefined;
  return { ...condition, lastTransitionTime: typeof kept === 'string' ? kept : toTime(now) };
}

interface ConditionEdit {
  /** The whole list, with the condition put in. */
  readonly conditions: JsonObject[];
  /** The fields of other managers that this changes. */
  readonly conflicts: { manager: string; path: string }[];
}

/** Go writes an unset time as null, and leaves out an empty text. */
function withoutBlanks({ custom }: Resource, condition: JsonObject): JsonObject {
  const isKept = ([, value]: [string, unknown]): boolean =>
    custom ? value !== undefined : Boolean(value);
  return Object.fromEntries(Object.entries(condition).filter(isKept));
}

/** What it takes for a manager to set one condition, or `undefined` if the object has it already. */
export function editCondition(
  resource: Resource,
  live: KubeObject,
  condition: { type: string; status: string },
  manager: string,
): ConditionEdit | undefined {
  const status = entrySchema(resource.schema, 'status') ?? anySchema;
  const schema = itemSchema(entrySchema(status, 'conditions') ?? anySchema);
  const next = entrySchema(schema, 'lastTransitionTime')
    ? conditionFor(live, condition)
    : condition;
  const { name, namespace } = live.metadata;
  assertValid(resource, { metadata: { name, namespace }, status: { conditions: [next] } });

  const before = conditionsOf(live);
  const index = before.findIndex(({ type }) => type === condition.type);
  const put = (item: JsonObject): JsonObject[] =>
    index < 0 ? [...before, item] : before.with(index, item);
  const sent = withoutBlanks(resource, next);
  const stored = index < 0 ? undefined : withoutBlanks(resource, before[index] ?? {});
  if (isStoredForm(resource, { path: ['status'], schema, sent, stored })) return undefined;

  const { added, modified, removed } = compareValues(
    resource.schema,
    { status: { conditions: stored ? put(stored) : before } },
    { status: { conditions: put(sent) } },
  );
  const changed = added.union(modified).union(removed);
  const conflicts = readManagers(live.metadata.managedFields)
    .filter((other) => other.manager !== manager)
    .flatMap((other) =>
      other.fields
        .intersection(changed)
        .paths()
        .map((path) => ({ manager: other.manager, path: formatOwnedPath(resource.schema, path) })),
    );
  return { conditions: put(next), conflicts };
}
