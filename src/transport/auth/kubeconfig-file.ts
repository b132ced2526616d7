import { isList, isObject, type JsonObject } from '../../internal/json.js';
import { CredentialsError } from '../errors.js';
import { readCredentialBytes } from './endpoint.js';

export type Section = 'cluster' | 'context' | 'user';

export interface KubeconfigFile {
  readonly path: string;
  readonly text: string;
  readonly content: JsonObject;
  /** Later YAML documents, which kubectl passes over too. */
  readonly hasMoreDocuments: boolean;
}

/** Reads one kubeconfig. Its errors never quote the text. */
export async function parseKubeconfig(bytes: Buffer, path: string): Promise<KubeconfigFile> {
  let text = bytes.toString();
  let values: unknown[];
  try {
    values = [JSON.parse(text)];
  } catch {
    const { decodeText, parseValues } = await import('../../manifest/parse-documents.js');
    try {
      text = decodeText(bytes, path);
      values = parseValues(text, path).map(({ value }) => value);
    } catch (error) {
      throw new CredentialsError(`Cannot read the kubeconfig ${(error as Error).message}`);
    }
  }
  const content = values[0] ?? {};
  if (!isObject(content) || (content.kind || 'Config') !== 'Config') {
    throw new CredentialsError(`${path} is not a kubeconfig.`);
  }
  return { path, text, content, hasMoreDocuments: values.length > 1 };
}

export async function readKubeconfig(path: string): Promise<KubeconfigFile> {
  return parseKubeconfig(await readCredentialBytes(path, 'kubeconfig'), path);
}

/** A file's clusters, contexts or users, by name. */
export function entriesOf(
  { path, content }: Pick<KubeconfigFile, 'path' | 'content'>,
  section: Section,
): Map<unknown, JsonObject> {
  const entries = content[`${section}s`] ?? [];
  if (!isList(entries)) {
    throw new CredentialsError(`In the kubeconfig ${path}, ${section}s must be a list.`);
  }
  const byName = new Map<unknown, JsonObject>();
  for (const { name, [section]: settings } of entries.filter(isObject)) {
    if (byName.has(name)) {
      const quoted = JSON.stringify(name ?? '');
      throw new CredentialsError(
        `The kubeconfig ${path} has a duplicate ${section} name ${quoted}.`,
      );
    }
    byName.set(name, isObject(settings) ? settings : {});
  }
  return byName;
}
