import { type LiveObject, readThenWrite } from '../client/read.js';
import { type Session, sessionOf } from '../client/session.js';
import { formatJson } from '../internal/exact-json.js';
import { equalJson, isList, isObject, type JsonObject } from '../internal/json.js';
import { formatYaml } from '../manifest/format-yaml.js';
import { maxOperations } from '../patch/json/operation.js';
import { isDryRun, withClient } from './cluster-flags.js';
import { objectLabel, print, printData, printNote } from './output.js';
import { formOf, type ObjectName, type PatchFlags, readPatchBody } from './patch-input.js';

/** The same patch, failing with a 409 unless the object is still at the given version. */
function pinned(body: unknown, { metadata: { resourceVersion } }: LiveObject): unknown {
  if (isObject(body)) {
    const { metadata = {} } = body;
    return isObject(metadata) ? { ...body, metadata: { resourceVersion, ...metadata } } : body;
  }
  if (!isList(body) || body.length >= maxOperations) return body;
  const path = '/metadata/resourceVersion';
  const isPinned = body.some((operation) => isObject(operation) && operation.path === path);
  // It goes last, so that messages count the operations as they were given.
  return isPinned ? body : [...body, { op: 'add', path, value: resourceVersion }];
}

/** Patches one object in a cluster, and says whether that changed it. */
export async function patchInCluster({ kind, name }: ObjectName, flags: PatchFlags): Promise<void> {
  const body = await readPatchBody(flags);
  const dryRun = isDryRun(flags);
  await withClient(flags, async (client) => {
    const resource = await client.resource(kind);
    const form = formOf(body, resource, flags);
    const options = { dryRun, mergeKeys: flags.mergeKey, subresource: flags.subresource as never };

    // The patch is tied to a read, so that another's write is never reported as this one.
    const session = sessionOf(client) as Session;
    const target = session.target(resource, 'patch', { name }, flags.subresource);
    let before: LiveObject | undefined;
    const after = await readThenWrite(session, target, (live) => {
      before = live;
      return () =>
        client.patch(resource, { name }, { [form]: pinned(body, live) } as never, options);
    });

    // A Scale comes back from a patch with managed fields that a read does not show.
    const content = (object: unknown): unknown =>
      flags.subresource === 'scale' ? (object as JsonObject).spec : object;
    const outcome = equalJson(content(before), content(after)) ? 'unchanged' : 'configured';
    const line = `${objectLabel(resource, name)} ${outcome}${dryRun ? ' (server dry run)' : ''}`;
    if (!flags.output) {
      print(line);
      return;
    }
    printData(flags.output === 'json' ? formatJson(after) : formatYaml(after));
    printNote(line);
  });
}
