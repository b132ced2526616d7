import { readdirSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';

/** The flags that say where schemas come from when no cluster is asked. */
export interface SchemaFlags {
  readonly kubernetesVersion?: string | undefined;
  readonly schema?: readonly string[] | undefined;
}

/** Holds a folder of generated modules for each bundled version, in the source and in `dist`. */
export const generatedFolder: URL = new URL('../../generated/', import.meta.url);

const bundledVersions = readdirSync(generatedFolder)
  .flatMap((name) => /^v(1\.\d+)$/.exec(name)?.[1] ?? [])
  .sort((left, right) => Number(left.slice(2)) - Number(right.slice(2)));
export const newestVersion: string = bundledVersions.at(-1) ?? '';

/** Parses a flag that may be given several times. */
export function repeatable(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function parseVersion(text: string): string {
  const minor = /^v?(\d+\.\d+)(?:\.\d+)?$/.exec(text)?.[1];
  if (minor !== undefined && bundledVersions.includes(minor)) return minor;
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
