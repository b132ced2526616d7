import { extendPath } from '../../src/fieldpath/path.js';
import { lazy } from '../../src/internal/lazy.js';
import type { DynamicResource } from '../../src/schema/resource.js';
import { anySchema, itemSchema, type Schema } from '../../src/schema/schema.js';
import { isDeprecated } from '../emit/docs.js';
import { identityFields, isDefaulted } from '../emit/struct.js';
import { type ApiChange, type ChangeLocation, type Difference, missingFrom } from './api-change.js';
import { holderChanges, type Pair, typeChange, unmatched, valueChanges } from './value-changes.js';

type Collected = Omit<ApiChange, 'locations'> & {
  locations: [ChangeLocation, ...ChangeLocation[]];
};

/** An object type. Types with one name and the same fields count as one, and share their changes. */
interface ObjectType {
  readonly name: string | undefined;
  /** By the path within the type and the message. */
  readonly changes: Map<string, Collected>;
}

/** Where a value is: in its kind, and in the nearest object type that holds it. */
interface Position {
  readonly resource: DynamicResource;
  readonly path: string;
  readonly holder: () => ObjectType;
  readonly pathInHolder: string;
  /** Inside an `allOf`, a schema only adds rules: it has no type, and declares no field. */
  readonly inBranch: boolean;
}

function below(position: Position, step: string): Position {
  return { ...position, path: position.path + step, pathInHolder: position.pathInHolder + step };
}

function atField(position: Position, name: string): Position {
  const step = extendPath('', name);
  return below(position, position.path === '' ? step.replace(/^\./, '') : step);
}

/** Whether two schemas have identical entries. Most scalar fields do, and need no closer look. */
function isPlainlySame(before: Schema, after: Schema): boolean {
  let rule: keyof Schema;
  for (rule in before) if (before[rule] !== after[rule]) return false;
  for (rule in after) if (before[rule] === undefined) return false;
  return true;
}

function addedField(before: Schema, field: Schema, isRequired: boolean): Difference {
  const added = { aspect: 'field', change: 'added' } as const;
  if (isRequired && !isDefaulted(field)) {
    return { ...added, message: 'required field added', breaks: ['objects', 'code'] };
  }
  if ((before.open ?? before.values) && field.type !== 'any') {
    return { ...added, message: 'field added, where any value was kept', breaks: ['objects'] };
  }
  return { ...added, message: 'field added', breaks: [] };
}

/** Walks the schemas of kinds side by side, and gathers each change once with all its locations. */
export class ChangeCollector {
  readonly changes: Collected[] = [];
  readonly #types = new Map<string, ObjectType>();
  readonly #nameOf: (schema: Schema) => string | undefined;
  /** A queue, so that a type is first reached by its shortest path, and depth costs no stack. */
  #queue: [Pair, Position][] = [];

  /** @param nameOf The name of a type, if it has one. */
  constructor(nameOf: (schema: Schema) => string | undefined) {
    this.#nameOf = nameOf;
  }

  /** Records a change to a kind itself. */
  addToKind({ apiVersion, kind }: DynamicResource, difference: Difference): void {
    const breaking = difference.breaks.length > 0;
    this.changes.push({ ...difference, breaking, locations: [{ apiVersion, kind, path: '' }] });
  }

  compareSchemas(before: DynamicResource, resource: DynamicResource): void {
    const root: Pair = [before.schema, resource.schema];
    const holder = lazy(() =>
      this.#objectType(root, resource.custom ? undefined : resource.kind, resource.kind),
    );
    // Named types are recursive, and each has one `fields` function.
    const compared = new Map<unknown, Set<unknown>>();
    this.#queue = [[root, { resource, path: '', holder, pathInHolder: '', inBranch: false }]];
    for (const [pair, outer] of this.#queue) {
      const [old, current] = pair;
      if (old === current) continue;
      if (!outer.inBranch) {
        const retyped = typeChange(pair);
        this.#add(outer, retyped.length > 0 ? retyped : holderChanges(pair));
        if (retyped.length > 0) continue;
      }
      const position = pair === root ? outer : this.#enter(pair, outer);
      const changes = valueChanges(pair, resource.custom);
      this.#add(
        position,
        outer.inBranch ? changes.filter(({ aspect }) => aspect !== 'merge') : changes,
      );
      if (current.fields) {
        const partners = compared.get(current.fields) ?? new Set();
        if (partners.has(old.fields)) continue;
        compared.set(current.fields, partners.add(old.fields));
      }
      this.#compareFields(pair, position);
      this.#queueParts(pair, position);
    }
  }

  #enter(pair: Pair, position: Position): Position {
    const [before, after] = pair;
    if (position.inBranch || !(before.fields ?? after.fields)) return position;
    const holder = lazy(() => this.#objectType(pair, this.#nameOf(after) ?? this.#nameOf(before)));
    return { ...position, holder, pathInHolder: '' };
  }

  #objectType(pair: Pair, name: string | undefined, label = name): ObjectType {
    const key = JSON.stringify([
      label,
      ...pair.map(({ fields }) => [...(fields?.().keys() ?? [])].sort()),
    ]);
    const type = this.#types.get(key) ?? { name, changes: new Map() };
    this.#types.set(key, type);
    return type;
  }

  #add(
    { resource, path, holder, pathInHolder }: Position,
    differences: readonly Difference[],
  ): void {
    for (const difference of differences) {
      const { name, changes } = holder();
      const location = { apiVersion: resource.apiVersion, kind: resource.kind, path };
      const key = `${pathInHolder.replace(/^\./, '')}\0${difference.message}\0${difference.breaks.join()}`;
      if (changes.get(key)?.locations.push(location)) continue;
      const breaking = difference.breaks.length > 0;
      const change: Collected = {
        ...difference,
        breaking,
        ...(name && { type: name }),
        locations: [location],
      };
      changes.set(key, change);
      this.changes.push(change);
    }
  }

  #compareFields(pair: Pair, position: Position): void {
    const [before, after] = pair;
    const [old, current] = [before.fields?.(), after.fields?.()];
    if (!old && !current && !before.required && !after.required) return;
    const implied = position.path === '' ? identityFields : [];
    const demanded = new Set(
      missingFrom(after.required ?? [], [...implied, ...(before.required ?? [])]),
    );
    const released = new Set(missingFrom(before.required ?? [], after.required ?? []));
    for (const name of new Set([
      ...(old?.keys() ?? []),
      ...(current?.keys() ?? []),
      ...demanded,
      ...released,
    ])) {
      const [was, now] = [old?.get(name), current?.get(name)];
      const isRequiredAlike = !demanded.has(name) && !released.has(name);
      if (was && now && isRequiredAlike && isPlainlySame(was, now)) continue;
      const at = atField(position, name);
      if (!position.inBranch && now && !was) {
        this.#add(at, [addedField(before, now, demanded.has(name))]);
      } else if (!position.inBranch && was && !now) {
        const breaks = after.open ? (['code'] as const) : (['objects', 'code'] as const);
        this.#add(at, [{ aspect: 'field', change: 'removed', message: 'field removed', breaks }]);
      } else {
        if (now && was && isDeprecated(now) && !isDeprecated(was)) {
          this.#add(at, [
            { aspect: 'field', change: 'deprecated', message: 'field deprecated', breaks: [] },
          ]);
        }
        if (demanded.has(name)) {
          const breaks = now && isDefaulted(now) ? [] : (['objects', 'code'] as const);
          this.#add(at, [{ aspect: 'required', change: 'added', message: 'now required', breaks }]);
        } else if (released.has(name)) {
          this.#add(at, [
            { aspect: 'required', change: 'removed', message: 'no longer required', breaks: [] },
          ]);
        }
        this.#queue.push([[was ?? anySchema, now ?? anySchema], at]);
      }
    }
  }

  #queueParts([before, after]: Pair, position: Position): void {
    if (before.items ?? after.items) {
      this.#queue.push([[itemSchema(before), itemSchema(after)], below(position, '[]')]);
    }
    // Values that come or go are a change of what the object keeps, unless it kept anything.
    if ((before.values && (after.values ?? after.open)) ?? (after.values && before.open)) {
      this.#queue.push([
        [before.values ?? anySchema, after.values ?? anySchema],
        below(position, '.*'),
      ]);
    }
    if (!before.allOf && !after.allOf) return;
    const [lost, gained] = [
      unmatched(before.allOf, after.allOf),
      unmatched(after.allOf, before.allOf),
    ];
    for (let index = 0; index < Math.max(lost.length, gained.length); index++) {
      this.#queue.push([
        [lost[index] ?? anySchema, gained[index] ?? anySchema],
        { ...position, inBranch: true },
      ]);
    }
  }
}
