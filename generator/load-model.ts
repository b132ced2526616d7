import type { WarningHandler } from '../src/schema/openapi/api-model.js';
import { SourceError } from './errors.js';
import type { GenerateOptions } from './options.js';
import { filterModel, inGroups } from './sources/filter.js';
import type { ClusterModel } from './sources/load-cluster.js';

async function fromCluster(options: GenerateOptions, warn: WarningHandler): Promise<ClusterModel> {
  const { openSession } = await import('../src/client/open-session.js');
  const { loadCluster } = await import('./sources/load-cluster.js');
  const session = await openSession({ ...options.cluster, fieldManager: 'kube-apply' });
  try {
    const model = await loadCluster(session, { groups: options.groups, warn });
    const wanted = model.unavailable.filter((apiVersion) => inGroups(apiVersion, options));
    if (options.groups?.length && wanted.length) {
      throw new SourceError(`the cluster: cannot generate ${wanted.join(', ')} while unavailable`);
    }
    return model;
  } finally {
    await session.close();
  }
}

async function fromSources(
  sources: readonly string[],
  warn: WarningHandler,
): Promise<ClusterModel> {
  // An empty list, as from a pattern that matched nothing, must not fall back on some cluster.
  if (sources.length === 0) throw new SourceError('the list of sources is empty');
  const { loadSources } = await import('./sources/load-sources.js');
  return { ...(await loadSources(sources, { warn })), unavailable: [] };
}

/** The kinds and types that a run is to emit. */
export async function loadModel(
  options: GenerateOptions,
  warn: WarningHandler,
): Promise<ClusterModel> {
  const { sources, cluster } = options;
  if (sources && cluster) throw new TypeError('Give either `sources` or `cluster`, not both.');
  const model = await (sources ? fromSources(sources, warn) : fromCluster(options, warn));
  return { ...filterModel(model, options), unavailable: model.unavailable };
}
