import type { WarningHandler } from '../../src/schema/openapi/api-model.js';
import { sortedObject } from './names.js';
import { holdsDefaults, type Site, type Struct } from './struct.js';
import { identifier, numbered } from './words.js';

interface Candidate {
  readonly name: string;
  /** Lower is better. */
  readonly rank: number;
  readonly site: Site;
}

/**
 * The names that a site suggests: each end of its path, alone or after the kind. A kind's own
 * fields keep the kind, since `WidgetSpec` says more than `Spec`.
 */
function candidatesOf(site: Site): Candidate[] {
  const [root = '', ...steps] = site.words;
  return steps.flatMap((_, index) => {
    const end = steps.slice(index).join('');
    const length = steps.length - index;
    const prefixed = { name: root + end, rank: length + 1.5, site };
    const alone = { name: end, rank: length, site };
    return identifier(end) === end ? [prefixed, alone] : [prefixed];
  });
}

/** Each unnamed type's candidates that no other type shares, best first. */
function uniqueCandidates(structs: readonly Struct[]): Map<Struct, Candidate[]> {
  const candidates = new Map(structs.map((struct) => [struct, struct.sites.flatMap(candidatesOf)]));
  const users = new Map<string, { struct: Struct | undefined; count: number }>();
  for (const [struct, own] of candidates) {
    for (const { name } of own) {
      const user = users.get(name) ?? { struct, count: 0 };
      users.set(name, {
        struct: user.struct === struct ? struct : undefined,
        count: user.count + 1,
      });
    }
  }
  const count = ({ name }: Candidate): number => users.get(name)?.count ?? 0;
  for (const [struct, own] of candidates) {
    const unique = own.filter(
      ({ name, rank, site }) => users.get(name)?.struct && (rank > 1 || site.words.length > 2),
    );
    unique.sort((a, b) => a.rank - b.rank || count(b) - count(a) || a.name.length - b.name.length);
    candidates.set(struct, unique);
  }
  return candidates;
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
      throw new Error(`the names file holds ${JSON.stringify(name)}, which cannot name a type`);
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
  for (const [struct, candidates] of uniqueCandidates(structs)) {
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
