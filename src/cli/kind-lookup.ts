import { kindResolver, UnknownKindError } from '../client/discovery.js';
import type { Session } from '../client/session.js';
import type { DynamicResource } from '../schema/resource.js';
import { loadSources } from '../sources/load-sources.js';
import { nearestName } from '../validate/nearest-name.js';
import { bundledKinds } from './bundled-kinds.js';
import { printWarning } from './output.js';
import { newestVersion, type SchemaFlags } from './schema-flags.js';

/** Finds a kind, or rejects with an `UnknownKindError` that says what to do. */
export type KindLookup = (apiVersion: string, kind: string) => Promise<DynamicResource>;

/** Looks in the `--schema` sources, then in the cluster or else the bundled Kubernetes version. */
export async function kindLookup(flags: SchemaFlags, session?: Session): Promise<KindLookup> {
  const { schema = [], kubernetesVersion = newestVersion } = flags;
  const given = schema.length ? (await loadSources(schema, { warn: printWarning })).resources : [];
  const bundled = new Map<string, Promise<DynamicResource[]>>();

  return async (apiVersion, kind) => {
    const inVersion = given.filter((resource) => resource.apiVersion === apiVersion);
    const own = inVersion.find((resource) => resource.kind === kind);
    if (own) return own;
    if (session) return kindResolver(session).byKind(apiVersion, kind);

    const loading = bundled.get(apiVersion) ?? bundledKinds(kubernetesVersion, apiVersion);
    bundled.set(apiVersion, loading);
    const known = [...inVersion, ...(await loading)];
    const found = known.find((resource) => resource.kind === kind);
    if (found) return found;
    const nearest = nearestName(
      kind,
      known.map((resource) => resource.kind),
    );
    const hint = nearest
      ? `did you mean "${nearest}"?`
      : 'if it is a custom kind, give its CRD to --schema';
    throw new UnknownKindError(
      `no schema for ${apiVersion} ${kind} in Kubernetes ${kubernetesVersion}; ${hint}`,
    );
  };
}
