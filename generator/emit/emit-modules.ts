import type { ApiModel, WarningHandler } from '../../src/schema/openapi/api-model.js';
import type { OutputFile } from '../output-folder.js';
import { collectStructs } from './collect-structs.js';
import { nameSetters } from './name-setters.js';
import { nameTypes } from './name-types.js';
import { type ModuleNames, type Names, sortedObject } from './names.js';
import { moduleOutline } from './module-outline.js';
import { moduleFile } from './print-module.js';
import type { Struct } from './struct.js';

/** How to emit. */
export interface EmitOptions {
  /** The names that an earlier run chose. */
  readonly names?: Names | undefined;
  readonly importExtension: '.js' | '.ts' | '';
  readonly warn: WarningHandler;
  /** Called before each module is emitted. */
  readonly onModule?: ((path: string, done: number, total: number) => void) | undefined;
}

/** Generated modules by relative path, and the names to pass to the next run. */
export interface Emitted {
  readonly files: Map<string, OutputFile>;
  readonly names: Names;
}

function nameModule(
  structs: Struct[],
  recorded: ModuleNames | undefined,
  warn: WarningHandler,
): ModuleNames {
  const types = nameTypes(structs, recorded?.types ?? {}, warn);
  const setters = new Map(Object.entries(recorded?.setters ?? {}));
  for (const struct of structs) {
    const chosen = nameSetters(struct, setters.get(struct.name));
    if (Object.keys(chosen).length > 0) setters.set(struct.name, chosen);
  }
  return setters.size > 0 ? { types, setters: sortedObject(setters) } : { types };
}

/** Emits one module for each API of a model's kinds and definitions, and of all that they refer to. */
export function emitModules(model: ApiModel, options: EmitOptions): Emitted {
  const { all, structOf } = collectStructs(model);
  const modules = new Map<string, Struct[]>();
  for (const struct of all) {
    if (!modules.get(struct.module)?.push(struct)) modules.set(struct.module, [struct]);
  }

  const names = new Map(Object.entries(options.names ?? {}));
  for (const [module, structs] of modules) {
    const chosen = nameModule(structs, names.get(module), options.warn);
    if (chosen.setters ?? Object.keys(chosen.types).length > 0) names.set(module, chosen);
  }

  const files = new Map<string, OutputFile>();
  for (const [module, structs] of Object.entries(sortedObject(modules))) {
    options.onModule?.(`${module}.ts`, files.size, modules.size);
    files.set(
      `${module}.ts`,
      moduleFile(moduleOutline(module, structs, structOf, options.importExtension)),
    );
  }
  return { files, names: sortedObject(names) };
}
