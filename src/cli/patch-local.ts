import { matchKinds } from '../client/discovery/kind-names.js';
import { equalJson, isList, type JsonObject } from '../internal/json.js';
import { type ManifestDocument, parseDocuments } from '../manifest/parse-documents.js';
import { readText, sourceName } from '../manifest/read-documents.js';
import { patchObject } from '../patch/patch-object.js';
import { type Identity, identityOf, kindLookup } from './kind-lookup.js';
import { formatterFor, objectLabel, printData, printNote } from './output.js';
import { formOf, type ObjectName, type PatchFlags, readPatchBody } from './patch-input.js';

/** The common short names, which otherwise only a cluster knows. */
const shortNames = new Map(
  Object.entries({
    ConfigMap: ['cm'],
    CronJob: ['cj'],
    CustomResourceDefinition: ['crd', 'crds'],
    DaemonSet: ['ds'],
    Deployment: ['deploy'],
    HorizontalPodAutoscaler: ['hpa'],
    Ingress: ['ing'],
    Namespace: ['ns'],
    NetworkPolicy: ['netpol'],
    PersistentVolume: ['pv'],
    PersistentVolumeClaim: ['pvc'],
    Pod: ['po'],
    PodDisruptionBudget: ['pdb'],
    ReplicaSet: ['rs'],
    Service: ['svc'],
    ServiceAccount: ['sa'],
    StatefulSet: ['sts'],
  }),
);

/** Whether `Deployment`, `deployments.apps`, `deploy` or the like names a document's kind. */
function namesKind(text: string, { apiVersion = '', kind = '' }: Identity): boolean {
  const singular = kind.toLowerCase();
  const plurals = [`${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')];
  const guesses = plurals.map((name) => ({
    apiVersion,
    kind,
    name,
    shortNames: shortNames.get(kind) ?? [],
  }));
  return matchKinds(text, guesses).length > 0;
}

function describe({ kind = '?', name = '?', namespace }: Identity): string {
  return `${kind}/${name}${namespace === undefined ? '' : ` in ${namespace}`}`;
}

/** The one document that the command line names, or else the patch's own kind and name. */
function selectDocument(
  documents: readonly ManifestDocument[],
  object: ObjectName | undefined,
  namespace: string | undefined,
  patch: unknown,
): ManifestDocument {
  const inPatch = identityOf(object ? undefined : patch);
  const wantedNamespace = namespace ?? inPatch.namespace;
  const identified = documents.map((document) => ({ document, id: identityOf(document.value) }));
  const named = identified.filter(({ id }) =>
    object
      ? id.name === object.name && namesKind(object.kind, id)
      : (['apiVersion', 'kind', 'name'] as const).every(
          (part) => inPatch[part] === undefined || inPatch[part] === id[part],
        ),
  );
  const inNamespace = named.filter(({ id }) => id.namespace === wantedNamespace);
  // A document without a namespace can go into any.
  const anywhere = named.filter(({ id }) => id.namespace === undefined);
  const matches =
    wantedNamespace === undefined ? named : inNamespace.length > 0 ? inNamespace : anywhere;
  const [match, another] = matches;
  if (match && !another) return match.document;

  const shown = (match ? matches : identified).map(({ id }) => describe(id));
  const list = shown.slice(0, 10).join(', ') + (shown.length > 10 ? ', ...' : '');
  throw new Error(
    match
      ? `the patch matches several documents (${list}); name one with KIND/NAME and -n`
      : `the patch matches no document; the file holds ${list || 'none'}`,
  );
}

/** A document with the value at a path exchanged, as for an item of a `List`. */
function replaceAt(root: unknown, path: readonly (string | number)[], value: unknown): unknown {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const changed = replaceAt((root as JsonObject)[step], rest, value);
  return isList(root) ? root.with(Number(step), changed) : { ...(root as object), [step]: changed };
}

/** Prints a file with one of its objects patched. The other documents stay as they are written. */
export async function patchFile(
  filename: string,
  object: ObjectName | undefined,
  flags: PatchFlags,
): Promise<void> {
  const body = await readPatchBody(flags);
  const documents = parseDocuments(await readText(filename), sourceName(filename));
  const chosen = selectDocument(documents, object, flags.namespace, body);
  const { apiVersion, kind, name = '' } = identityOf(chosen.value);
  if (!apiVersion || !kind)
    throw new Error(`${chosen.source}: the object needs apiVersion and kind`);
  const resource = await (await kindLookup(flags))(apiVersion, kind);
  const patch = { [formOf(body, resource, flags)]: body };
  const patched = patchObject(resource, chosen.value as JsonObject, patch as never, {
    mergeKeys: flags.mergeKey,
    allowUnknownFields: flags.allowUnknownFields,
  });

  const isUnchanged = equalJson(patched, chosen.value);
  const { text, range, format, root, path } = chosen.origin;
  const write = await formatterFor(flags.output ?? format);
  if (flags.output) {
    const values = documents.map((each) => (each === chosen ? patched : each.value));
    printData(values.map((value) => write(value)).join(flags.output === 'yaml' ? '---\n' : ''));
  } else if (isUnchanged) printData(text);
  else {
    // A document may start on the line of its `---`.
    const head = text.slice(0, range.start).replace(/(?<=[^\n])$/, '\n');
    printData(head + write(replaceAt(root, path, patched)) + text.slice(range.end));
  }
  printNote(`${objectLabel(resource, name)} ${isUnchanged ? 'unchanged' : 'configured'}`);
}
