import { formatJson } from '../internal/exact-json.js';
import { equalJson, isList, type JsonObject } from '../internal/json.js';
import { formatYaml } from '../manifest/format-yaml.js';
import { parseDocuments } from '../manifest/parse-documents.js';
import { readText, sourceName } from '../manifest/read-documents.js';
import { patchObject } from '../patch/patch-object.js';
import { identityOf } from './findings.js';
import { kindLookup } from './kind-lookup.js';
import { printData, printNote } from './output.js';
import type { ObjectName, PatchFlags } from './patch-command.js';
import { formOf, objectLabel, readPatchBody } from './patch-input.js';
import { selectDocument } from './patch-select.js';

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
  const write = (flags.output ?? format) === 'json' ? formatJson : formatYaml;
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
