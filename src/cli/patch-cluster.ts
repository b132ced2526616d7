import type { Client } from '../connect.js';
import { equalJson, isList, isObject, type JsonObject } from '../internal/json.js';
import { maxOperations } from '../patch/json/operation.js';
import { apiRoot, type DynamicResource, type KubeObject } from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import { isDryRun, withClient } from './cluster-flags.js';
import { formatterFor, objectLabel, print, printData, printNote } from './output.js';
import { formOf, type ObjectName, type PatchFlags, readPatchBody } from './patch-input.js';

const pinnedAttempts = 5;

/** The same patch, failing with a 409 unless the object is still at the given version. */
function pinned(body: unknown, { metadata: { resourceVersion } }: KubeObject): unknown {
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

/** What a patch is sent to. `client.patch` refuses a subresource that the kind lacks. */
async function readTarget(
  client: Client,
  resource: DynamicResource,
  name: string,
  subresource: string | undefined,
): Promise<KubeObject> {
  if (subresource === undefined || !resource.subresources.includes(subresource)) {
    return client.get(resource, { name });
  }
  const place = resource.scope === 'Cluster' ? [] : ['namespaces', client.namespace];
  const steps = [...place, resource.plural, name, subresource].map(encodeURIComponent);
  const path = `/${apiRoot(resource.apiVersion)}/${steps.join('/')}`;
  return (await client.request({ path })).body as KubeObject;
}

/**
 * Ties a patch to a read, so that another's write is not reported as this one. An object that keeps
 * changing gets the patch as it is in the end.
 */
async function readAndPatch(
  body: unknown,
  read: () => Promise<KubeObject>,
  send: (body: unknown) => Promise<unknown>,
): Promise<{ before: KubeObject; after: unknown }> {
  for (let attempt = 1; ; attempt++) {
    const before = await read();
    const isPinned = attempt <= pinnedAttempts;
    try {
      return { before, after: await send(isPinned ? pinned(body, before) : body) };
    } catch (error) {
      if (!(isPinned && error instanceof ApiError && error.reason === 'Conflict')) throw error;
    }
  }
}

/** Patches one object in a cluster, and says whether that changed it. */
export async function patchInCluster({ kind, name }: ObjectName, flags: PatchFlags): Promise<void> {
  const body = await readPatchBody(flags);
  const dryRun = isDryRun(flags);
  await withClient(flags, async (client) => {
    const resource = await client.resource(kind);
    const form = formOf(body, resource, flags);
    const options = { dryRun, mergeKeys: flags.mergeKey, subresource: flags.subresource as never };
    const { before, after } = await readAndPatch(
      body,
      () => readTarget(client, resource, name, flags.subresource),
      (patch) => client.patch(resource, { name }, { [form]: patch } as never, options),
    );

    // A Scale comes back from a patch with managed fields that a read does not show.
    const content = (object: unknown): unknown =>
      flags.subresource === 'scale' ? (object as JsonObject).spec : object;
    const outcome = equalJson(content(before), content(after)) ? 'unchanged' : 'configured';
    const line = `${objectLabel(resource, name)} ${outcome}${dryRun ? ' (server dry run)' : ''}`;
    if (!flags.output) {
      print(line);
      return;
    }
    printData((await formatterFor(flags.output))(after));
    printNote(line);
  });
}
