import { bundledApiVersions, bundledKinds } from '../../generator/sources/bundled.js';
import type { Client } from '../index.js';
import { isObject } from '../internal/json.js';
import { nearestName } from '../internal/nearest-name.js';
import { type DynamicResource, splitApiVersion } from '../schema/resource.js';
import { UnknownKindError } from '../transport/errors.js';
import { printWarning } from './output.js';
import { newestVersion, type SchemaFlags } from './schema-flags.js';

export type Identity = Record<'apiVersion' | 'kind' | 'namespace' | 'name', string | undefined>;

/** What a document says that it is, as far as it says so in strings. */
export function identityOf(value: unknown): Identity {
  const text = (entry: unknown): string | undefined =>
    typeof entry === 'string' && entry !== '' ? entry : undefined;
  const { apiVersion, kind, metadata } = isObject(value) ? value : {};
  const { namespace, name } = isObject(metadata) ? metadata : {};
  return {
    apiVersion: text(apiVersion),
    kind: text(kind),
    namespace: text(namespace),
    name: text(name),
  };
}

/** Finds a kind, or rejects with an `UnknownKindError` that says what to do. */
export type KindLookup = (apiVersion: string, kind: string) => Promise<DynamicResource>;

async function sourceKinds(sources: readonly string[]): Promise<readonly DynamicResource[]> {
  if (sources.length === 0) return [];
  const { loadSources } = await import('../../generator/sources/load-sources.js');
  return (await loadSources(sources, { warn: printWarning })).resources;
}

/**
 * The stable built-in kinds, among which may be one whose `apiVersion` was mistaken or has been
 * removed. Loading them takes time, so there are none for what is plainly a custom group.
 */
async function stableKinds(kubernetesVersion: string, wanted: string): Promise<DynamicResource[]> {
  const bundled = bundledApiVersions(kubernetesVersion);
  const { group } = splitApiVersion(wanted);
  if (group.includes('.') && !bundled.some((one) => one.startsWith(`${group}/`))) return [];
  const apiVersions = bundled
    .filter((one) => /^v\d+$/.test(splitApiVersion(one).version))
    .reverse();
  return (
    await Promise.all(apiVersions.map((each) => bundledKinds(kubernetesVersion, each)))
  ).flat();
}

/**
 * Looks in the `--schema` sources, then among the kinds that the input itself defines, and then in
 * the cluster or, without a client, the bundled Kubernetes version.
 */
export async function kindLookup(
  { schema = [], kubernetesVersion = newestVersion }: SchemaFlags,
  client?: Client,
  defined: readonly DynamicResource[] = [],
): Promise<KindLookup> {
  const given = [...(await sourceKinds(schema)), ...defined];

  const hintFor = async (
    apiVersion: string,
    kind: string,
    known: DynamicResource[],
  ): Promise<string> => {
    const nearest = nearestName(
      kind,
      known.map((resource) => resource.kind),
    );
    if (nearest) return `did you mean "${nearest}"?`;
    const others = [...given, ...(await stableKinds(kubernetesVersion, apiVersion))];
    const home = others.find((resource) => resource.kind === kind);
    return home
      ? `did you mean the one in "${home.apiVersion}"?`
      : 'check the apiVersion, or give its CRD to --schema';
  };

  const find: KindLookup = async (apiVersion, kind) => {
    const known = given.filter((resource) => resource.apiVersion === apiVersion);
    const named = (): DynamicResource | undefined => known.find((one) => one.kind === kind);
    if (!named()) {
      if (client) return client.resource(apiVersion, kind);
      known.push(...(await bundledKinds(kubernetesVersion, apiVersion)));
    }
    const found = named();
    if (found) return found;
    const hint = await hintFor(apiVersion, kind, known);
    const wanted = `${JSON.stringify(kind)} in ${JSON.stringify(apiVersion)}`;
    throw new UnknownKindError(
      `Kubernetes ${kubernetesVersion} has no schema for ${wanted}; ${hint}`,
    );
  };

  // Failures are kept too: finding that a cluster lacks a kind takes several requests.
  const answers = new Map<string, Promise<DynamicResource>>();
  return (apiVersion, kind) => {
    const key = JSON.stringify([apiVersion, kind]);
    const answer = answers.get(key) ?? find(apiVersion, kind);
    answers.set(key, answer);
    return answer;
  };
}
