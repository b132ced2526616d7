import type { WarningHandler } from '../../src/schema/openapi/api-model.js';
import { GenerateError } from '../errors.js';
import { sortedObject } from './names.js';
import { holdsDefaults, type Site, type Struct } from './struct.js';
import { identifier, numbered } from './words.js';

/** A name that sites suggest. */
interface Suggestion {
  readonly name: string;
  /** The one type whose sites suggest it, or `undefined` if those of several do. */
  struct: Struct | undefined;
  count: number;
  /** The best rank that a site gives it, where lower is better, and the first site that does. */
  rank: number;
  site: Site;
  /** When that site suggested it, which settles ties. */
  order: number;
}

/**
 * For each unnamed type, the names that its sites suggest and no other type's do, best first. A site
 * suggests each end of its path, alone or after the kind. A kind's own fields keep the kind, since
 * `WidgetSpec` says more than `Spec`.
 */
function uniqueSuggestions(structs: readonly Struct[]): Map<Struct, Suggestion[]> {
  const suggestions = new Map<string, Suggestion>();
  let order = 0;
  const suggest = (name: string, rank: number, struct: Struct, site: Site): void => {
    const known = suggestions.get(name);
    order++;
    if (!known) suggestions.set(name, { name, struct, count: 1, rank, site, order });
    else if (known.struct !== struct) known.struct = undefined;
    else {
      known.count++;
      if (rank < known.rank) Object.assign(known, { rank, site, order });
    }
  };
  for (const struct of structs) {
    for (const site of struct.sites) {
      const [root = '', ...steps] = site.words;
      let end = steps.join('');
      steps.forEach((step, index) => {
        const length = steps.length - index;
        suggest(root + end, length + 1.5, struct, site);
        if (identifier(end) === end)
          suggest(end, steps.length > 1 ? length : Infinity, struct, site);
        end = end.slice(step.length);
      });
    }
  }

  const unique = new Map(structs.map((struct): [Struct, Suggestion[]] => [struct, []]));
  for (const suggestion of suggestions.values()) {
    if (suggestion.struct && suggestion.rank < Infinity)
      unique.get(suggestion.struct)?.push(suggestion);
  }
  for (const own of unique.values()) {
    own.sort(
      (a, b) =>
        a.rank - b.rank || b.count - a.count || a.name.length - b.name.length || a.order - b.order,
    );
  }
  return unique;
}

/**
 * Names the types of one module. A recorded name stays with whatever type is at its recorded path,
 * and is never given to another, even once that path is gone.
 *
 * @returns The names to record.
 */
export function nameTypes(
  structs: readonly Struct[],
  recorded: Readonly<Record<string, string>>,
  warn: WarningHandler,
): Record<string, string> {
  const record = new Map(Object.entries(recorded));
  const taken = new Set<string>();
  const isFree = (name: string): boolean => !taken.has(name) && !taken.has(`Apply${name}`);
  const take = (name: string): string => {
    taken.add(name).add(`Apply${name}`);
    return name;
  };
  const takeBuilder = (name: string): string => {
    const builder = numbered(`${name}Builder`, (candidate) => !taken.has(candidate));
    taken.add(builder);
    return builder;
  };

  const byPath = new Map(
    structs.flatMap((struct) => struct.sites.map(({ path }) => [path, struct])),
  );
  for (const name of record.keys()) {
    if (
      !/^[\p{ID_Start}_]\p{ID_Continue}*$/u.test(name) ||
      /^\p{Ll}/u.test(name) ||
      !isFree(name)
    ) {
      throw new GenerateError(
        `the names file holds ${JSON.stringify(name)}, which cannot name a type`,
      );
    }
    take(name);
  }
  for (const [name, path] of record) {
    const [struct, builder] = [byPath.get(path), takeBuilder(name)];
    if (struct?.name) struct.aliases.push({ name, builder });
    else if (struct) Object.assign(struct, { name, builder });
  }

  const named = structs.filter(({ given }) => given);
  for (const struct of named) {
    const { given = '', module } = struct;
    struct.name = take(numbered(given, isFree));
    if (struct.name !== given)
      warn(`${module}: ${given} is named ${struct.name}, as its name is taken`);
  }
  for (const struct of named) struct.builder = takeBuilder(struct.name);

  const isWhollyFree = (name: string): boolean => isFree(name) && !taken.has(`${name}Builder`);
  const reached = new Map<string, number>();
  const isComplete = structs.every(({ name }) => name);
  for (const [struct, candidates] of isComplete ? [] : uniqueSuggestions(structs)) {
    const [first] = struct.sites;
    if (struct.name || !first) continue;
    const best = candidates.find(({ name }) => isWhollyFree(name));
    struct.name = take(best?.name ?? numbered(first.words.join(''), isWhollyFree, reached));
    struct.builder = takeBuilder(struct.name);
    record.set(struct.name, (best?.site ?? first).path);
  }
  // These come last, so that they take no name that a type had before they existed.
  for (const struct of structs.filter(({ schema }) => holdsDefaults(schema))) {
    struct.stored = numbered(`Stored${struct.name}`, (name) => !taken.has(name));
    taken.add(struct.stored);
  }
  return sortedObject(record);
}
