import { readdirSync } from 'node:fs';
import { isObject } from '../../src/internal/json.js';
import { type DynamicResource, modulePath } from '../../src/schema/resource.js';
import type { Schema } from '../../src/schema/schema.js';

/** Holds a folder of generated modules for each bundled version, in the source and in `dist`. */
const generatedFolder = new URL('../../generated/', import.meta.url);

/** `.ts` when the program runs from its source, `.js` when it is built. */
const extension = import.meta.url.slice(import.meta.url.lastIndexOf('.'));

/** The Kubernetes versions that come with the package, oldest first: `1.32`, `1.33` and so on. */
export const bundledVersions: readonly string[] = readdirSync(generatedFolder)
  .flatMap((name) => /^v(1\.\d+)$/.exec(name)?.[1] ?? [])
  .sort((left, right) => Number(left.slice(2)) - Number(right.slice(2)));

/** The minor version that text such as `1.34` or `v1.34.2` names, whether or not it is bundled. */
export function minorVersionOf(text: string): string | undefined {
  return /^v?(\d+\.\d+)(?:\.\d+)?$/.exec(text)?.[1];
}

/** The bundled version that text such as `1.34` or `v1.34.2` names. */
export function bundledVersionOf(text: string): string | undefined {
  return bundledVersions.find((version) => version === minorVersionOf(text));
}

const listings = new Map<string, readonly string[]>();

/** The API versions of a bundled Kubernetes version, such as `v1` and `apps/v1`. */
export function bundledApiVersions(kubernetesVersion: string): readonly string[] {
  const tree = new URL(`v${kubernetesVersion}/`, generatedFolder);
  const listing =
    listings.get(kubernetesVersion) ??
    readdirSync(tree, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith(extension))
      .map((path) =>
        path
          .slice(0, -extension.length)
          .replace('\\', '/')
          .replace(/^core\//, ''),
      )
      .sort();
  listings.set(kubernetesVersion, listing);
  return listing;
}

/** An `apiVersion` may come from a manifest, so it only ever selects among the names on disk. */
async function exportsOf(
  kubernetesVersion: string,
  apiVersion: string,
): Promise<[string, unknown][]> {
  if (!bundledApiVersions(kubernetesVersion).includes(apiVersion)) return [];
  const url = new URL(
    `v${kubernetesVersion}/${modulePath(apiVersion)}${extension}`,
    generatedFolder,
  );
  return Object.entries((await import(url.href)) as object);
}

function isResource(value: unknown): value is DynamicResource {
  return isObject(value) && typeof value.kind === 'string' && typeof value.plural === 'string';
}

/** The kinds of one `apiVersion` in a bundled Kubernetes version. */
export async function bundledKinds(
  kubernetesVersion: string,
  apiVersion: string,
): Promise<DynamicResource[]> {
  return (await exportsOf(kubernetesVersion, apiVersion))
    .map(([, value]) => value)
    .filter(isResource);
}

/** The names of a bundled version's nested types, which descriptors do not hold, by their `fields`. */
export async function bundledTypeNames(kubernetesVersion: string): Promise<Map<unknown, string>> {
  const modules = bundledApiVersions(kubernetesVersion).map((apiVersion) =>
    exportsOf(kubernetesVersion, apiVersion),
  );
  const names = new Map<unknown, string>();
  for (const [name, value] of (await Promise.all(modules)).flat()) {
    const { schema } = value as { schema?: Schema | (() => Schema) };
    if (typeof schema === 'function')
      names.set(schema().fields, name.replace(/^Apply(?:Embedded)?/, ''));
  }
  return names;
}
