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
import type { Member } from './plan.js';
import { byCollection, inParallel } from './stages.js';
import type { BatchOptions } from './types.js';

/** From this many objects of one collection on, a list is cheaper than reading each. */
const listFrom = 8;

/** The apply may succeed all the same: it needs no right to read, and may mend a broken version. */
const unreadable = absentOn(403, 404, 405, 500);

/**
 * The members' objects as they are now, where they exist and can be read. A list is cut off at about
 * twice the number that is wanted, so that the work never depends on what else a namespace holds.
 */
export async function readLive(
  session: Session,
  members: readonly Member[],
  options: BatchOptions,
): Promise<Map<Member, KubeObject>> {
  const { signal } = options;
  const live = new Map<Member, KubeObject>();
  const unknown: Member[][] = [];
  await inParallel(byCollection([...new Set(members)]), options, async (group) => {
    const { resource, namespace } = group[0].target;
    const missing = new Map(group.map((member) => [member.target.name, member]));
    const list = async (): Promise<boolean> => {
      const budget = 2 * group.length;
      const pageSize = Math.min(budget, 500);
      let count = 0;
      for await (const { items } of listPages(session, resource, { namespace, signal, pageSize })) {
        for (const item of items) {
          const member = missing.get(item.metadata.name);
          if (member) live.set(member, item);
          missing.delete(item.metadata.name);
        }
        count += items.length;
        if (missing.size === 0 || count >= budget) return false;
      }
      return true;
    };
    const isWorthListing = group.length >= listFrom && resource.verbs.includes('list');
    const sawAll = isWorthListing && (await list().catch(absentOn(403, 404, 410, 500)));
    if (!sawAll) unknown.push([...missing.values()]);
  });
  await inParallel(unknown.flat(), options, async (member) => {
    if (!member.target.resource.verbs.includes('get')) return;
    const object = await findObject(session, member.target, { signal }).catch(unreadable);
    if (object) live.set(member, object);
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
