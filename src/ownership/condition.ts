import { isList, isObject, type JsonObject } from '../internal/json.js';
import { type Time, toTime } from '../schema/time.js';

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
