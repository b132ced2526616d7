import { patchTarget } from '../client/patch.js';
import { type LiveObject, readThenWrite } from '../client/read.js';
import { formatJson } from '../internal/exact-json.js';
import { equalJson, isList, type JsonObject } from '../internal/json.js';
import { formatYaml } from '../manifest/format-yaml.js';
import { maxOperations } from '../patch/json/operation.js';
import { isDryRun, withSession } from './cluster-flags.js';
import { print, printData, printNote } from './output.js';
import type { ObjectName, PatchFlags } from './patch-command.js';
import { formOf, objectLabel, readPatchBody } from './patch-input.js';

/** The same patch, failing with a 409 unless the object is still at the given version. */
function pinned(body: unknown, { metadata: { resourceVersion } }: LiveObject): unknown {
  if (!isList(body)) {
    const patch = body as JsonObject;
    return { ...patch, metadata: { resourceVersion, ...(patch.metadata as object) } };
  }
  const pin = { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion };
  return body.length < maxOperations ? [pin, ...body] : body;
}

/** Patches one object in a cluster, and says whether that changed it. */
export async function patchInCluster({ kind, name }: ObjectName, flags: PatchFlags): Promise<void> {
  const body = await readPatchBody(flags);
  const dryRun = isDryRun(flags);
  await withSession(flags, async (session) => {
    const resource = await session.kinds.byName(kind);
    const target = session.target(resource, 'patch', { name }, flags.subresource);
    const patch = { [formOf(body, resource, flags)]: body };

    // Each patch is tied to the last read, so that another's write is never reported as this one.
    let before: LiveObject | undefined;
    const send = session.request.bind(session);
    session.request = async (call) => {
      const isPatch = call.method === 'PATCH';
      const response = await send(
        isPatch && before ? { ...call, body: pinned(call.body, before) } : call,
      );
      if (!isPatch) before = response.body as LiveObject;
      return response;
    };
    const write = (): unknown =>
      patchTarget(session, target, patch, { dryRun, mergeKeys: flags.mergeKey });
    const after = await readThenWrite(session, target, () => write);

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
