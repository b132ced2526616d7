import { readdir } from 'node:fs/promises';
import { isObject } from '../internal/json.js';
import { type DynamicResource, modulePath, splitApiVersion } from '../schema/resource.js';
import { generatedFolder } from './schema-flags.js';

/** `.ts` when the program runs from its source, `.js` when it is built. */
const extension = import.meta.url.slice(import.meta.url.lastIndexOf('.'));

function isResource(value: unknown): value is DynamicResource {
  return isObject(value) && typeof value.kind === 'string' && typeof value.plural === 'string';
}

/**
 * The kinds of one `apiVersion` in a bundled Kubernetes version. The `apiVersion` comes from a
 * manifest, so it only ever selects among the names that are on disk.
 */
export async function bundledKinds(
  kubernetesVersion: string,
  apiVersion: string,
): Promise<DynamicResource[]> {
  const { group, version } = splitApiVersion(modulePath(apiVersion));
  const tree = new URL(`v${kubernetesVersion}/`, generatedFolder);
  const groups = await readdir(tree, { withFileTypes: true });
  if (!groups.some((entry) => entry.isDirectory() && entry.name === group)) return [];
  const folder = new URL(`${group}/`, tree);
  const file = version + extension;
  if (!/^v\w+$/.test(version) || !(await readdir(folder)).includes(file)) return [];
  const exported = (await import(new URL(file, folder).href)) as Record<string, unknown>;
  return Object.values(exported)
    .filter(isResource)
    .filter((resource) => resource.apiVersion === apiVersion);
}
