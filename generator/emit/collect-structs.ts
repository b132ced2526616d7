import { extendPath } from '../../src/fieldpath/path.js';
import type { ApiModel } from '../../src/schema/openapi/api-model.js';
import { modulePath } from '../../src/schema/resource.js';
import { type Definition, requiredKeys, type Schema } from '../../src/schema/schema.js';
import { type Scope, structArguments } from './descriptor.js';
import { fieldsOf, type Site, type Struct, type StructLookup } from './struct.js';
import { identifier, pascalCase, singular } from './words.js';

type Origin = Pick<Struct, 'schema' | 'module' | 'resource' | 'embeds' | 'given'>;

/** Every object type that a model needs. */
export interface Structs {
  readonly all: readonly Struct[];
  readonly structOf: StructLookup;
}

function safeModule(apiVersion: string): string {
  const path = modulePath(apiVersion);
  if (/^\w[\w.-]*\/\w[\w.-]*$/.test(path)) return path;
  throw new Error(`${JSON.stringify(apiVersion)} is not a valid API group and version`);
}

function fieldSite({ path, words }: Site, name: string): Site {
  return { path: extendPath(path, name), words: [...words, pascalCase(name) || 'Field'] };
}

function itemSite({ path, words }: Site, step: string): Site {
  return { path: path + step, words: words.with(-1, singular(words.at(-1) ?? '')) };
}

class Collector implements Scope {
  readonly all: Struct[] = [];
  readonly omitsValidations = true;
  readonly #kinds = new Map<string, Struct>();
  readonly #named = new Map<string, Struct>();
  readonly #unnamed = new Map<Schema, Struct>();
  readonly #shapes = new Map<string, Struct>();
  readonly #numbers = new Map<Struct, number>();
  /** Kinds and named types wait here, since a chain of references may be longer than the stack. */
  readonly #unvisited = new Map<Struct, string>();

  readonly structOf: StructLookup = (schema) =>
    schema.definition ? this.#named.get(schema.definition.id) : this.#unnamed.get(schema);

  // Shapes are compared by their descriptors, in which nested types have numbers for names.
  qualify(struct: Struct): string {
    return `#${this.#numbers.get(struct) ?? ''}`;
  }

  usePattern(): void {
    // Comparing shapes imports nothing.
  }

  #add(origin: Origin): Struct {
    const { description } = origin.schema;
    const blank = { description, name: '', builder: '', sites: [], aliases: [] };
    const struct: Struct = { ...origin, ...blank, keys: new Set(), setters: new Map() };
    this.#numbers.set(struct, this.all.push(struct));
    return struct;
  }

  collect({ resources, definitions }: ApiModel): void {
    const kinds = resources
      .toSorted((a, b) => Number(a.custom) - Number(b.custom) || (a.kind < b.kind ? -1 : 1))
      .map((resource) => {
        const { apiVersion, kind, schema } = resource;
        const given = identifier(pascalCase(kind));
        const struct = this.#add({ schema, module: safeModule(apiVersion), resource, given });
        if (schema.definition) this.#kinds.set(schema.definition.id, struct);
        return struct;
      });
    // Built-in kinds go first, so that a cluster's own ObjectMeta wins over the library's.
    for (const kind of kinds) {
      this.#unvisited.set(kind, kind.resource?.kind ?? '');
      this.#visitRoots();
    }
    for (const definition of definitions) {
      if (!this.#kinds.has(definition.id)) this.#addNamed(definition);
    }
    this.#visitRoots();
  }

  #visitRoots(): void {
    for (const [{ schema, module, given = '' }, path] of this.#unvisited) {
      this.#visitInside(schema, module, { path, words: [given] });
    }
    this.#unvisited.clear();
  }

  #addNamed({ id, apiVersion, schema }: Definition): void {
    if (this.#named.has(id)) return;
    const embeds = this.#kinds.get(id);
    const name = identifier(pascalCase(id.slice(id.lastIndexOf('.') + 1)));
    const origin = embeds ? { embeds, given: `Embedded${name}` } : { given: name };
    const struct = this.#add({ schema, module: safeModule(apiVersion), ...origin });
    this.#named.set(id, struct);
    this.#unvisited.set(struct, id);
  }

  /** @param site Absent within a combinator, whose branches are rules and get no types. */
  #visitInside(schema: Schema, module: string, site?: Site): void {
    const { items, values, allOf = [], anyOf = [], oneOf = [], not } = schema;
    for (const [name, field] of fieldsOf(schema)) {
      // Most fields are scalars, which need no site.
      const isNested = field.fields ?? field.items ?? field.values;
      this.#visit(field, module, isNested && site && fieldSite(site, name));
    }
    if (values) this.#visit(values, module, site && itemSite(site, '.*'));
    if (items) this.#visit(items, module, site && itemSite(site, '[]'), requiredKeys(schema));
    const others = [...allOf, ...anyOf, ...oneOf, ...(schema.alternatives?.() ?? [])];
    for (const other of not ? [...others, not] : others) this.#visit(other, module);
  }

  #visit(schema: Schema, module: string, site?: Site, keys: readonly string[] = []): void {
    if (schema.definition) this.#addNamed(schema.definition);
    else {
      this.#visitInside(schema, module, site);
      if (site && schema.type === 'object' && schema.fields)
        this.#share(schema, module, site, keys);
    }
    for (const key of keys) this.structOf(schema)?.keys.add(key);
  }

  /** Gives an unnamed type the struct that all types of its shape in the module share. */
  #share(schema: Schema, module: string, site: Site, keys: readonly string[]): void {
    const docs = fieldsOf(schema).map(([, field]) => field.description);
    const shape = [module, keys, structArguments(schema, this), ...docs].join('\0');
    const struct = this.#shapes.get(shape) ?? this.#add({ schema, module });
    this.#shapes.set(shape, struct);
    this.#unnamed.set(schema, struct);
    struct.sites.push(site);
    if (struct.description !== schema.description) struct.description = undefined;
  }
}

/** Finds the object types of a model's kinds and definitions, and of all that they refer to. */
export function collectStructs(model: ApiModel): Structs {
  const collector = new Collector();
  collector.collect(model);
  return collector;
}
