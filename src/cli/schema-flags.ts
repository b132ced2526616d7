import { type Command, InvalidArgumentError } from 'commander';
import { bundledVersionOf, bundledVersions } from '../../generator/sources/bundled.js';

/** The flags that say where schemas come from when no cluster is asked. */
export interface SchemaFlags {
  readonly kubernetesVersion?: string | undefined;
  readonly schema?: readonly string[] | undefined;
}

export const newestVersion: string = bundledVersions.at(-1) ?? '';

/** Parses a flag that may be given several times. */
export function repeatable(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function parseVersion(text: string): string {
  const version = bundledVersionOf(text);
  if (version) return version;
  throw new InvalidArgumentError(
    `Bundled are ${bundledVersions.join(', ')}; for another, give its OpenAPI document to --schema.`,
  );
}

/** Declares `--kubernetes-version` and `--schema`. `kindLookup` acts on them. */
export function addSchemaFlags(command: Command): Command {
  return command
    .option(
      '--kubernetes-version <version>',
      `the bundled built-in kinds: ${bundledVersions.join(', ')} (default: ${newestVersion})`,
      parseVersion,
    )
    .option(
      '--schema <source>',
      'a file, folder or URL with CRDs or OpenAPI documents; repeatable',
      repeatable,
    );
}
