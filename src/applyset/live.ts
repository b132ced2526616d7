import { absentOn } from '../client/discovery/served-apis.js';
import {
  findObject,
  listAll,
  listPages,
  type ObjectList,
  type PageOptions,
} from '../client/read.js';
import type { Session } from '../client/session.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import { byCollection, inParallel, objectKey, type ObjectTarget } from './stages.js';
import type { BatchOptions } from './types.js';

/** From this many objects of one collection on, a list is cheaper than reading each. */
const listFrom = 8;

/** The apply may succeed all the same: it needs no right to read, and may mend a broken version. */
const unreadable = absentOn(403, 404, 405, 500);

/** Each object may be readable all the same, as while the server's cache of the kind starts. */
function unlistable(error: unknown): false {
  if (error instanceof ApiError) return false;
  throw error;
}

/**
 * Objects as they are now, by `objectKey`, where they exist and can be read. A list is cut off at
 * about twice the number that is wanted, so that the work never depends on what else a namespace holds.
 */
export async function readLive(
  session: Session,
  targets: readonly ObjectTarget[],
  options: BatchOptions,
): Promise<Map<string, KubeObject>> {
  const { signal } = options;
  const live = new Map<string, KubeObject>();
  const unknown: ObjectTarget[][] = [];
  await inParallel(byCollection(targets.map((target) => ({ target }))), options, async (group) => {
    const { resource, namespace } = group[0].target;
    const missing = new Map(group.map(({ target }) => [target.name, target]));
    const list = async (): Promise<boolean> => {
      const budget = 2 * group.length;
      const pageSize = Math.min(budget, 500);
      let count = 0;
      for await (const { items } of listPages(session, resource, { namespace, signal, pageSize })) {
        for (const item of items) {
          const target = missing.get(item.metadata.name);
          if (target) live.set(objectKey(target), item);
          missing.delete(item.metadata.name);
        }
        count += items.length;
        if (missing.size === 0 || count >= budget) return false;
      }
      return true;
    };
    const isWorthListing = group.length >= listFrom && resource.verbs.includes('list');
    const sawAll = isWorthListing && (await list().catch(unlistable));
    if (!sawAll) unknown.push([...missing.values()]);
  });
  await inParallel(unknown.flat(), options, async (target) => {
    if (!target.resource.verbs.includes('get')) return;
    const object = await findObject(session, target, { signal }).catch(unreadable);
    if (object) live.set(objectKey(target), object);
  });
  return live;
}

/** Lists objects without their contents. A kind that is no longer served has none. */
export async function listMetadata(
  session: Session,
  resource: Resource,
  options: PageOptions,
): Promise<ObjectList<KubeObject>> {
  const accept =
    'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
  const list = await listAll(session, resource, { ...options, accept }).catch(absentOn(404));
  const { apiVersion, kind } = resource;
  const items = list?.items.map(({ metadata }) => ({ apiVersion, kind, metadata })) ?? [];
  return { items, resourceVersion: list?.resourceVersion ?? '' };
}
