/**
 * What a change can break. `objects`: stored objects or manifests may be refused, lose a field or
 * mean something else. `code`: a program may no longer compile or work. `ownership`: apply divides
 * the field among its managers in another way, with no error.
 */
export type Breakage = 'objects' | 'code' | 'ownership';

/** What a change is to. `endpoint` is a kind's scope, plural, verbs and subresources. */
export type ChangeAspect =
  | 'kind'
  | 'version'
  | 'endpoint'
  | 'field'
  | 'type'
  | 'enum'
  | 'default'
  | 'required'
  | 'bound'
  | 'rule'
  | 'merge';

/** A field of a kind. */
export interface ChangeLocation {
  readonly apiVersion: string;
  readonly kind: string;
  /** Such as `spec.containers[].image`, with `*` for a map's values. Empty for the kind itself. */
  readonly path: string;
}

/** One difference, apart from where it is. */
export interface Difference {
  readonly aspect: ChangeAspect;
  readonly change: 'added' | 'removed' | 'deprecated' | 'changed';
  /** Such as `maximum changed from 10 to 5`. */
  readonly message: string;
  /** Empty if the change is compatible. */
  readonly breaks: readonly Breakage[];
}

/** One difference between two APIs. */
export interface ApiChange extends Difference {
  /** Whether `breaks` names anything. */
  readonly breaking: boolean;
  /** The named type that changed, such as `Container`. The types in a CRD have no names. */
  readonly type?: string;
  /** Where it shows, the shortest path first. A change to a shared type has several locations. */
  readonly locations: readonly [ChangeLocation, ...ChangeLocation[]];
}

/** The difference of a setting that each side may lack. The two are given as text. */
export function settingChange(
  aspect: ChangeAspect,
  name: string,
  [before, after]: readonly (string | undefined)[],
  breaks: readonly Breakage[],
): Difference[] {
  if (before === after) return [];
  if (before === undefined)
    return [{ aspect, change: 'added', message: `${name} ${after ?? ''} added`, breaks }];
  if (after === undefined)
    return [{ aspect, change: 'removed', message: `${name} ${before} removed`, breaks }];
  return [
    { aspect, change: 'changed', message: `${name} changed from ${before} to ${after}`, breaks },
  ];
}

/** The members that only the first of two lists has. */
export function missingFrom<Member>(list: Iterable<Member>, other: Iterable<Member>): Member[] {
  const held = new Set(other);
  return [...list].filter((member) => !held.has(member));
}
